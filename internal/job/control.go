package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"checkpoint/internal/problem"
	"checkpoint/internal/proc"
)

const (
	pollEvery = 25 * time.Millisecond
	// supervisorWait is how long a stop waits for the outcome to be recorded.
	supervisorWait = 3 * time.Second
)

// controls are what can be done to a job's processes, wherever they run.
type controls interface {
	suspend(context.Context) error
	resume(context.Context) error
	interrupt(context.Context) error // may return before the job has ended
	stop(context.Context) error
}

func (m *Manager) controls(discover discovery, r record) controls {
	if r.Gateway {
		return gatewayJob{m, discover, r}
	}
	return ownJob{m, r}
}

// ownJob controls a job by signals to its processes.
type ownJob struct {
	m      *Manager
	record record
}

func (o ownJob) tree() (*proc.Tree, error) {
	switch {
	case o.record.Supervisor.Alive():
		return processesBelow(o.record.Supervisor), nil
	case o.m.folder(o.record.ID).supervised():
		return nil, problem.New("its processes cannot be seen from here").Hint("do this in the container or on the machine where it started")
	}
	return proc.TreeOf(o.record.Process).Without(servesOthers), nil
}

// recorderCommand is the first argument of a project's recorder.
const recorderCommand = "serve-recorder"

// servesOthers recognises a recorder, or another job's supervisor, that a job happened to start.
func servesOthers(args []string) bool {
	return len(args) == 3 && args[1] == recorderCommand || len(args) == 4 && args[1] == SuperviseCommand
}

// processesBelow returns the processes of a supervisor's job.
func processesBelow(supervisor proc.ID) *proc.Tree {
	return proc.Below(supervisor).Without(servesOthers)
}

// awaitStart waits for a command that its supervisor is only now starting, since a signal would miss it.
func (o ownJob) awaitStart() error {
	for deadline := time.Now().Add(supervisorWait); time.Now().Before(deadline); time.Sleep(pollEvery) {
		if r, err := o.m.folder(o.record.ID).read(); err != nil || r.State != Starting {
			return err
		}
	}
	return errors.New("it is still starting")
}

func (o ownJob) suspend(context.Context) error {
	tree, err := o.tree()
	if err == nil {
		err = o.awaitStart()
	}
	if err != nil {
		return err
	}
	// Recorded first, so that a resume continues the job even if we die in between.
	if err := o.move(Running, Suspended); err != nil {
		return err
	}
	if _, err = tree.Suspend(); err != nil {
		err = errors.Join(err, tree.Continue(), o.move(Suspended, Running))
	}
	return err
}

func (o ownJob) resume(context.Context) error {
	tree, err := o.tree()
	if err == nil {
		err = tree.Without(nil).Continue() // a recorder may have been frozen just before it became one
	}
	if err != nil {
		return err
	}
	return o.move(Suspended, Running)
}

func (o ownJob) move(from, to State) error {
	_, err := o.m.folder(o.record.ID).update(func(r *record) {
		if r.State == from {
			r.State = to
		}
		r.Frozen = to == Suspended
	})
	return err
}

func (o ownJob) interrupt(ctx context.Context) error {
	if o.record.Supervisor.Interrupt() != nil {
		return o.stop(ctx) // there is no supervisor to see it through, or no such signal
	}
	return o.move(Suspended, Running) // the supervisor continues it, so that it gets the signal
}

func (o ownJob) stop(context.Context) error {
	tree, err := o.tree()
	if err != nil {
		return err
	}
	// The supervisor writes the outcome and leaves. While it stays, it may only now be starting the command.
	for deadline := time.Now().Add(o.m.limits.StopGrace + supervisorWait); ; time.Sleep(pollEvery) {
		if _, err := tree.Stop(o.m.limits.StopGrace); err != nil {
			return err
		}
		if !o.record.Supervisor.Alive() || time.Now().After(deadline) {
			return nil
		}
	}
}

// Stop ends a job with all its processes, by TERM and after 3 s by KILL, and returns it as it then stands.
// A job that is over already is returned as it is, with stopped false. Ref is as for [Manager.Find].
func (m *Manager) Stop(ctx context.Context, ref string, within Filter, reason string) (job Job, stopped bool, err error) {
	r, err := m.find(ctx, ref, within)
	if err != nil || !r.MayRun {
		return r.Job, false, err
	}
	discover := m.discovery()
	if err = m.endJob(ctx, r, cmp.Or(remark(reason), "on request"), m.controls(discover, r).stop); err != nil {
		err = fmt.Errorf("job %q could not be stopped: %w", r.Name, err)
	}
	return m.reread(ctx, discover, r).Job, err == nil, err
}

// endJob notes the reason first, so that whoever sees the end knows that it was meant.
func (m *Manager) endJob(ctx context.Context, r record, reason string, end func(context.Context) error) error {
	if r.damaged {
		return errors.New(r.Note)
	}
	setReason := func(reason string) {
		m.note(r, func(r *record) {
			if !r.State.Ended() {
				r.StopReason = reason
			}
		})
	}
	setReason(reason)
	err := end(ctx)
	if err != nil {
		setReason(r.StopReason)
	}
	return err
}

func (m *Manager) reread(ctx context.Context, discover discovery, r record) record {
	if current, err := m.folder(r.ID).read(); err == nil {
		r = current
	}
	if r.Gateway && r.MayRun {
		return m.observeGateway(ctx, discover, r)
	}
	return m.observeOwn(r)
}
