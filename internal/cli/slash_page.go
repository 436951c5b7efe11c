package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"checkpoint/internal/proc"
	"checkpoint/internal/terminal"
)

// openPage starts `checkpoint ui` so that it outlives the hook, and says where the page is.
func openPage(ctx context.Context, process Process) string {
	url, pid, err := startPage(ctx, process)
	if err != nil {
		return "checkpoint: the page could not be started: " + terminal.EscapeLines(err.Error()) + "\nRun `checkpoint ui` in a terminal."
	}
	return fmt.Sprintf("The timeline page is at %s\nIts server (pid %d) stops an hour or two after the last page is closed.", terminal.Escape(url), pid)
}

func startPage(ctx context.Context, process Process) (url string, pid int, err error) {
	executable, err := os.Executable()
	if err != nil {
		return "", 0, err
	}
	// A pipe would kill the server at its first word after the hook has gone.
	output, err := os.CreateTemp("", "checkpoint-ui-")
	if err != nil {
		return "", 0, err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	cmd := exec.Command(executable, process.Args...) //nolint:noctx // it must outlive the context
	cmd.Dir, cmd.Stdout, cmd.Stderr = process.Dir, output, output
	// What is done on the page is the person's doing, not the session's; and the client's keys are not needed.
	cmd.Env = slices.DeleteFunc(slices.Clone(process.Env), func(entry string) bool {
		return strings.HasPrefix(entry, "ANTHROPIC_") || strings.HasPrefix(entry, "CLAUDE_CODE_") || strings.HasPrefix(entry, "CLAUDE_SESSION_ID=")
	})
	proc.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return "", 0, err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		var ended bool
		select {
		case <-time.After(10 * time.Millisecond):
		case <-exited:
			ended = true
		case <-ctx.Done():
			return "", 0, errors.Join(errors.New("it gave no address in time"), cmd.Process.Kill())
		}
		said, _ := os.ReadFile(output.Name()) // tried again, or reported as silence
		for line := range strings.Lines(string(said)) {
			if strings.HasPrefix(line, "http://") && strings.HasSuffix(line, "\n") {
				return strings.TrimSpace(line), cmd.Process.Pid, nil
			}
		}
		if ended {
			return "", 0, errors.New(strings.TrimSpace(strings.TrimPrefix(string(said), "checkpoint: ")))
		}
	}
}
