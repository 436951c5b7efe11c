package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"checkpoint/internal/problem"
	"checkpoint/internal/proc"
	"checkpoint/internal/scrub"
)

// launchWait bounds the whole exchange with a new supervisor.
const launchWait = 20 * time.Second

// A start is three messages over pipes, so the unscrubbed command never touches the disk. The supervisor
// sends its proc.ID; the starter stores the record and sends an order; the supervisor answers with a receipt.
type (
	order struct {
		Version int      `json:"version"`
		Command string   `json:"command"`
		Argv    []string `json:"argv"`
		Dir     string   `json:"dir"`
		Env     [][]byte `json:"env"` // values need not be UTF-8
		Limits  limits   `json:"limits"`
	}
	receipt struct {
		Error string `json:"error"`
	}
)

func (m *Manager) startOwn(r record, spec Spec) (record, error) {
	f := m.folder(r.ID)
	request := order{Version: formatVersion, Command: spec.Command, Argv: spec.Argv, Dir: spec.Dir, Limits: m.limits}
	for _, entry := range spec.Env {
		request.Env = append(request.Env, []byte(entry))
	}
	err := launch(f, &r, request, spec.Env)
	if err == nil {
		r, err = f.read()
	} else {
		_, stopErr := proc.StopTree(r.Supervisor, 0)
		err = errors.Join(err, stopErr, f.remove(r.Project))
	}
	if err != nil {
		return record{}, problem.New("job %q could not start: %s", spec.Name, scrub.Head(err.Error(), maxRemarkChars)).
			Hint("put that right and start it again")
	}
	return r, nil
}

func launch(f folder, r *record, request order, env []string) error {
	orders, replies, err := spawn(f, env)
	if err != nil {
		return fmt.Errorf("cannot run its supervisor: %w", err)
	}
	hangUp := func() { _, _ = orders.Close(), replies.Close() }
	defer hangUp()
	defer time.AfterFunc(launchWait, hangUp).Stop()

	messages := json.NewDecoder(replies)
	if err := messages.Decode(&r.Supervisor); err != nil {
		return fmt.Errorf("its supervisor did not report: %w", err)
	}
	if err := f.create(*r); err != nil {
		return err
	}
	var answer receipt
	if err = json.NewEncoder(orders).Encode(request); err == nil {
		err = messages.Decode(&answer)
	}
	if err != nil {
		return fmt.Errorf("its supervisor did not answer: %w", err)
	}
	if answer.Error != "" {
		return errors.New(answer.Error)
	}
	return nil
}

// spawn starts a supervisor through a short-lived relay. It is then no descendant of ours, and
// survives even a caller whose whole process tree is killed.
func spawn(f folder, env []string) (io.WriteCloser, io.ReadCloser, error) {
	theirIn, orders, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer theirIn.Close()
	replies, theirOut, err := os.Pipe()
	if err != nil {
		_ = orders.Close()
		return nil, nil, err
	}
	defer theirOut.Close()
	relay, err := startSelf(theirIn, theirOut, env, relayStage, f)
	if err != nil {
		_, _ = orders.Close(), replies.Close()
		return nil, nil, err
	}
	_ = relay.Wait() // its failure shows as a supervisor that does not report
	return orders, replies, nil
}

func startSelf(in, out *os.File, env []string, stage string, f folder) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, SuperviseCommand, stage, string(f))
	cmd.Stdin, cmd.Stdout, cmd.Env = in, out, env
	proc.Detach(cmd)
	return cmd, cmd.Start()
}
