package app

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"checkpoint/internal/project"
	"checkpoint/internal/sandbox"
	"checkpoint/internal/worktree"
)

// direct carries requests to a Host in this process, and fails them while down is set.
type direct struct {
	host *Host
	down atomic.Bool
}

func (d *direct) Send(ctx context.Context, _ project.Project, request Request, progress worktree.Progress) ([]byte, error) {
	if d.down.Load() {
		return nil, errors.New("the disk is full")
	}
	return d.host.Serve(ctx, request, progress)
}

func (*direct) Recorder(context.Context, project.Project) int { return 0 }

func (*direct) StopRecorder(context.Context, project.Project) (bool, error) { return false, nil }

// newApp returns a caller in an empty project with a state folder of its own.
func newApp(t *testing.T) (*App, *direct) {
	transport := &direct{}
	a, err := New(sandbox.Env(t), sandbox.Dir(t), transport)
	must(t, err)
	transport.host = NewHost(a.Project, transport, false)
	t.Cleanup(transport.host.Close)
	return a, transport
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
