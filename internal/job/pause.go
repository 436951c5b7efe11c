package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"checkpoint/internal/gateway"
)

// Hold names a pause, for both its start and its end.
type Hold struct {
	Filter // the jobs: usually one task's, or with the zero Filter all
	// Caller is the session in which this process runs, if any. With Filter.Task, the gateway is told
	// of its pause even when it has no job of ours.
	Caller string
	ID     string // the same for a pause and its resume; the gateway acts only once on each
	Reason string
	// TaskPolicies returns a task's policies. It may be nil, and is called from the calling goroutine.
	TaskPolicies func(task string) Policies
}

// Outcome is what a pause, a resume or a cancel did to one job.
type Outcome struct {
	Job    Job    `json:"job"` // as it stands afterwards; only the name for a job that the gateway has from elsewhere
	Policy Policy `json:"policy,omitempty"`
	Did    string `json:"did"` // in words, such as "suspended" or "could not be suspended: ..."
	Failed bool   `json:"failed,omitempty"`
}

// action is one thing to do to one job.
type action struct {
	policy Policy
	done   string // a participle: the job was, or could not be, ...
	do     func(context.Context, record, controls) error
}

// Pause applies each job's pause policy, and says what that did to every job that may run.
// It does not wait for our own interrupted jobs to end.
func (m *Manager) Pause(ctx context.Context, hold Hold) ([]Outcome, error) {
	return m.hold(ctx, hold, (*gateway.Client).Pause, func(r record) *action {
		if r.Detached {
			return leaveDetached()
		}
		policy := r.OnPause
		if policy == "" && hold.TaskPolicies != nil {
			policy = hold.TaskPolicies(r.Task).OnPause
		}
		return m.byPolicy(cmp.Or(policy, Continue), "interrupted by a pause")
	})
}

// Resume continues the suspended jobs. Call it also when a paused task is completed.
func (m *Manager) Resume(ctx context.Context, hold Hold) ([]Outcome, error) {
	return m.hold(ctx, hold, (*gateway.Client).Resume, func(r record) *action {
		// A gateway job that cannot be asked about may well be suspended.
		if !r.suspended() && (r.State != Unknown || !r.Gateway || r.OnPause != Suspend) {
			return nil
		}
		return &action{Suspend, "resumed", func(ctx context.Context, _ record, c controls) error { return c.resume(ctx) }}
	})
}

func (r record) suspended() bool { return r.Frozen || r.State == Suspended }

// Cancel applies a cancel policy to a task's jobs: chosen if it is set, else each job's, else the task's.
func (m *Manager) Cancel(ctx context.Context, task string, chosen, taskPolicy Policy) ([]Outcome, error) {
	if err := (Policies{OnCancel: chosen}).Validate(); err != nil || task == "" {
		return nil, err
	}
	records, err := m.live(ctx, Filter{Task: task})
	return m.apply(ctx, records, func(r record) *action {
		if r.Detached {
			return leaveDetached()
		}
		return m.byPolicy(cmp.Or(chosen, r.OnCancel, taskPolicy, Interrupt), "its task was cancelled")
	}), err
}

// StopAll stops every matching job that may run, detached ones too, all at once.
func (m *Manager) StopAll(ctx context.Context, filter Filter, reason string) ([]Outcome, error) {
	records, err := m.live(ctx, filter)
	return m.apply(ctx, records, func(record) *action {
		return &action{"", "stopped", func(ctx context.Context, r record, c controls) error {
			return m.endJob(ctx, r, cmp.Or(remark(reason), "on request"), c.stop)
		}}
	}), err
}

func (m *Manager) live(ctx context.Context, filter Filter) ([]record, error) {
	records, err := m.records(filter)
	return keep(m.observe(ctx, records), func(r record) bool { return r.MayRun && !r.damaged }), err
}

func leaveDetached() *action { return &action{policy: Detach, done: "left running, detached earlier"} }

func (m *Manager) byPolicy(policy Policy, why string) *action {
	switch policy {
	case Suspend:
		return &action{policy, "suspended", func(ctx context.Context, _ record, c controls) error { return c.suspend(ctx) }}
	case Interrupt:
		return &action{policy, "interrupted", func(ctx context.Context, r record, c controls) error {
			return m.endJob(ctx, r, why, c.interrupt)
		}}
	case Detach:
		return &action{policy, "detached", func(ctx context.Context, r record, c controls) error {
			if r.suspended() { // no resume would come for it
				if err := c.resume(ctx); err != nil {
					return err
				}
			}
			_, err := m.folder(r.ID).update(func(r *record) { r.Detached = true })
			return err
		}}
	}
	return &action{policy: Continue, done: "left running"}
}

// apply does what plan says to each job, all at once. A nil action leaves a job out.
func (m *Manager) apply(ctx context.Context, records []record, plan func(record) *action) []Outcome {
	outcomes := make([]Outcome, len(records))
	discover := m.discovery()
	var wg sync.WaitGroup
	for i, r := range records {
		act := plan(r)
		if act == nil {
			continue
		}
		outcomes[i] = Outcome{Job: r.Job, Policy: act.policy, Did: act.done}
		if act.do == nil {
			continue
		}
		wg.Go(func() {
			if err := act.do(ctx, r, m.controls(discover, r)); err != nil {
				outcomes[i].Did, outcomes[i].Failed = fmt.Sprintf("could not be %s: %s", act.done, shown(err)), true
			}
			outcomes[i].Job = m.reread(ctx, discover, r).Job
		})
	}
	wg.Wait()
	return slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Did == "" })
}
