package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"checkpoint/internal/gateway"
	"checkpoint/internal/problem"
	"checkpoint/internal/scrub"
)

const neverConfirmed = "the gateway did not confirm its start"

// handOver asks the gateway for a new job, or again for an unconfirmed one. The key is stored before it is
// sent, so whatever happens to us or to the reply, a later request cannot start the job twice.
func (m *Manager) handOver(ctx context.Context, client *gateway.Client, r record, spec Spec) (_ record, dropped []string, err error) {
	f, again := m.folder(r.ID), r.Gateway
	if !again {
		r.Gateway, r.GatewayKey = true, rand.Text()
		r.OnPause = cmp.Or(r.OnPause, spec.TaskOnPause)
		r.becomeUnknown(neverConfirmed)
		if err := f.create(r); err != nil {
			return record{}, nil, fmt.Errorf("cannot record the job: %w", err)
		}
	}
	launched, err := client.Start(ctx, gateway.Launch{
		Argv: spec.Argv, Command: spec.Command, Dir: spec.Dir, Env: spec.Env,
		Session: spec.Session, Task: r.Task, Key: r.GatewayKey, OnPause: string(r.OnPause),
	})
	if errors.Is(err, gateway.ErrUnanswered) || err != nil && again && !gateway.Rejects(err) {
		return record{}, nil, unconfirmedError(r, err)
	}
	if err != nil {
		_ = f.remove(r.Project) // if it stays, doctor names it
		return record{}, nil, problem.New("job %q was not started: %s", r.Name, shown(err)).
			Hint("while a gateway is serving, jobs run there or nowhere")
	}
	confirmed, err := f.update(func(r *record) {
		r.GatewayID, r.GatewayEpoch = launched.ID, client.Epoch
		if again {
			r.ConfirmingCall = spec.Call
		}
		r.State, r.Note, r.UnknownSince = Starting, "", time.Time{}
		if launched.State == "running" {
			r.State = Running
		}
	})
	if err != nil {
		return record{}, nil, unconfirmedError(r, err)
	}
	if confirmed.State == Starting {
		confirmed = m.observeGateway(ctx, m.discovery(), confirmed)
	}
	return confirmed, launched.Dropped, nil
}

func unconfirmedError(r record, cause error) error {
	return problem.New("job %q (%s) may or may not have started: %s", r.Name, r.ID, shown(cause)).
		Hint("do not run it another way; start it again with the same name and command, which cannot run it twice")
}

// shown makes the gateway's words fit to be stored and shown.
func shown(err error) string { return remark(problem.Text(err)) }

func remark(text string) string { return scrub.Head(plain(text), maxRemarkChars) }

// scrubbed is err with its next step, fit to be shown.
func scrubbed(err error) error {
	if err == nil {
		return nil
	}
	_, next := problem.Describe(err)
	return problem.New("%s", remark(err.Error())).Hint("%s", next)
}

func (m *Manager) observeGateway(ctx context.Context, discover discovery, r record) record {
	if r.unconfirmed() {
		return r
	}
	client, err := discover()
	var seen gateway.Job
	if err == nil {
		seen, err = client.Job(ctx, r.GatewayID)
	}
	refusal, refused := errors.AsType[*gateway.Refusal](err)
	switch {
	case err != nil && (m.contract == "" || ctx.Err() != nil || refused && refusal.OfCaller()):
		// That says nothing about the job, so it is not stored.
		r.State, r.Note = Unknown, fmt.Sprintf("%s when last seen; %s", r.State, shown(err))
		return r
	case refused && refusal.NotFound() && client.Epoch != r.GatewayEpoch:
		err = errors.New("the gateway has restarted and no longer knows it")
	}
	return m.note(r, func(r *record) {
		switch {
		case !r.MayRun:
		case err != nil:
			r.becomeUnknown(shown(err))
		default:
			r.adopt(seen)
		}
	})
}

// adopt takes on the gateway's word.
func (r *record) adopt(seen gateway.Job) {
	unknownSince := r.UnknownSince
	r.Note, r.UnknownSince = "", time.Time{}
	switch seen.State {
	case "starting", "running", "suspended":
		r.State = State(seen.State)
	case "waiting_input":
		r.State, r.Note = Waiting, "for input"
	case "waiting_auth":
		r.State, r.Note = Waiting, "for a login"
	case "exited", "failed", "canceled":
		if seen.State == "canceled" {
			r.StopReason = cmp.Or(r.StopReason, "cancelled in the gateway")
		}
		if seen.Ended.IsZero() || seen.Ended.After(now()) {
			seen.Ended = now()
		}
		r.end(seen.Exit, remark(seen.Signal), seen.Ended.UTC())
		if r.MayRun = false; seen.State == "failed" && r.State == Finished {
			r.State = Failed
		}
	default:
		r.UnknownSince = unknownSince
		r.becomeUnknown(fmt.Sprintf("the gateway reports it as %q", remark(seen.State)))
	}
}

// reach returns the client through which r can be acted on.
func reach(discover discovery, r record) (*gateway.Client, error) {
	if r.unconfirmed() {
		return nil, problem.New(neverConfirmed).Hint("start it again with the same name and command to find it, which cannot run it twice")
	}
	return discover()
}

func tailGateway(ctx context.Context, discover discovery, r record) (text string, cut bool, err error) {
	client, err := reach(discover, r)
	if err == nil {
		text, cut, err = client.Tail(ctx, r.GatewayID)
	}
	return text, cut, scrubbed(err)
}

// gatewayJob controls a job by the gateway's signals.
type gatewayJob struct {
	m        *Manager
	discover discovery
	record   record
}

func (g gatewayJob) signal(ctx context.Context, name string) error {
	client, err := reach(g.discover, g.record)
	if err == nil {
		err = client.Signal(ctx, g.record.GatewayID, name)
	}
	return scrubbed(err)
}

func (g gatewayJob) suspend(ctx context.Context) error { return g.signal(ctx, "STOP") }
func (g gatewayJob) resume(ctx context.Context) error  { return g.signal(ctx, "CONT") }
func (g gatewayJob) stop(ctx context.Context) error    { return g.end(ctx, "TERM", "KILL") }

// interrupt waits, as no process of ours stays behind to insist.
func (g gatewayJob) interrupt(ctx context.Context) error { return g.end(ctx, "INT", "TERM", "KILL") }

// end sends each signal in turn until the job has ended.
func (g gatewayJob) end(ctx context.Context, signals ...string) error {
	for _, name := range signals {
		err := g.signal(ctx, name)
		if err == nil && g.record.State == Suspended {
			err = g.resume(ctx)
		}
		for deadline := time.Now().Add(g.m.limits.StopGrace); time.Now().Before(deadline); time.Sleep(pollEvery) {
			if g.record = g.m.observeGateway(ctx, g.discover, g.record); !g.record.MayRun {
				return nil
			}
			if err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
	}
	return fmt.Errorf("the gateway killed it, but its state is still %s", g.record.State)
}

// Hosts returns the hosts that a task used through the gateway, each with any trouble that speaks against
// resuming there. With no gateway serving there are none.
func (m *Manager) Hosts(ctx context.Context, task string) ([]gateway.Host, error) {
	client, absent := gateway.Discover(m.contract)
	if absent != nil {
		return nil, nil
	}
	hosts, err := client.HostsOf(ctx, task)
	for i, host := range hosts {
		hosts[i].Name, hosts[i].Trouble = remark(host.Name), remark(host.Trouble)
	}
	return hosts, scrubbed(err)
}
