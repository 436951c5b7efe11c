package job

import "os/exec"

// becomeGuardian has nothing to do: Windows has no hang-up, and nobody adopts an orphan.
func becomeGuardian() {}

// leadGroup has nothing to do: the job is found by its parents.
func leadGroup(*exec.Cmd) {}

func await(cmd *exec.Cmd) (exit *int, signalName string, err error) {
	state, err := cmd.Process.Wait()
	if err != nil {
		return nil, "", err
	}
	return new(state.ExitCode()), "", nil
}
