package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"checkpoint/internal/claude"
	"checkpoint/internal/config"
	"checkpoint/internal/gate"
	"checkpoint/internal/job"
	"checkpoint/internal/journal"
	"checkpoint/internal/problem"
	"checkpoint/internal/project"
	"checkpoint/internal/task"
	"checkpoint/internal/terminal"
)

// These parts of an event run in the hook's own process: the gate, because nothing may stand before it, and
// the reconciliation, because the gateway serves only descendants of the client.

const pausedNotice = "checkpoint: paused. Type a message, or /check:resume, to go on."

// heldAnswer refuses a call and ends the turn, so that the agent does not try another.
func heldAnswer(state gate.State) claude.Answer {
	answer := claude.Answer{Decision: claude.Deny, Reason: task.HeldReason(state), EndTurn: pausedNotice}
	if state.Fault != "" {
		answer.EndTurn = "checkpoint: calls are held until the state folder can be read: " + terminal.Escape(state.Fault)
	}
	return answer
}

// HoldBlindly is the answer to an event that could not be handled, or not even read: a paused session's call is held.
func HoldBlindly(env config.Env, event claude.Event) claude.Answer {
	settings, err := config.Load(env)
	if err != nil || event.Name != claude.PreToolUse {
		return claude.Answer{} // with no state folder there is no pause
	}
	g := gate.In(settings.Home)
	state := g.CheckAny()
	if event.Session != "" {
		state = g.Check(event.Session)
	} else if settings.Session != "" {
		state = g.Check(settings.Session)
	}
	if !state.Paused {
		return claude.Answer{}
	}
	return heldAnswer(state)
}

// CommandFolder returns where a session's slash commands act: where the agent is, unless that is outside its project.
func CommandFolder(env config.Env, event claude.Event) string {
	settings, err := config.Load(env)
	if err != nil {
		return event.Cwd
	}
	p, _ := project.Follow(settings, event.Session, event.Cwd, env.Get("CLAUDE_PROJECT_DIR"))
	if found, err := project.Find(settings, event.Cwd); err == nil && found.Root == p.Root {
		return event.Cwd
	}
	return p.Root
}

func (a *App) holds(state gate.State, event claude.Event) bool {
	return state.Paused && !task.AllowedWhilePaused(event, a.Project.Root)
}

// relayPause tells the gateway of a pause that may have come from a terminal, which it does not serve.
// It acts only once on each pause.
func (a *App) relayPause(ctx context.Context) {
	jobs, _ := job.NewManager(a.Settings).Recorded(job.Filter{Project: a.Project.Root}) // the pause itself has reported such a fault
	if !slices.ContainsFunc(jobs, func(j job.Job) bool { return j.Gateway && j.MayRun }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, briefWait)
	defer cancel()
	k := a.keeper()
	defer k.Close()
	session := a.namedSession(k)
	_, _ = a.pauseJobs(ctx, k, []journal.Session{session}, false, false) // status shows each job's state
}

// followTask adds to an answer what the pause and the task call for. before is the gate's state as the event came in.
func (a *App) followTask(ctx context.Context, in eventRequest, before gate.State, reply *eventReply) {
	event, answer := in.Event, &reply.Answer
	now := gate.In(a.Settings.Home).Check(event.Session)
	switch event.Name {
	case claude.PreToolUse:
		if a.holds(now, event) { // the pause came while the snapshot was taken
			held := heldAnswer(now)
			answer.Decision, answer.Reason, answer.EndTurn = held.Decision, held.Reason, held.EndTurn
			a.withdrawCall(ctx, in)
			return
		}
		if reply.Early {
			a.refuseEarlyCall(ctx, in, answer)
		}
	case claude.PostToolUse, claude.PostToolUseFailure:
		if a.holds(now, event) {
			answer.EndTurn = heldAnswer(now).EndTurn
		}
	case claude.PostToolBatch: // the client lets no failed call end the turn, and a command that `now` stops has failed
		if now.Paused && slices.ContainsFunc(event.Batch, func(call claude.BatchCall) bool {
			return claude.Classify(call.Tool) != claude.Editor && !claude.RunsWhilePaused(call.Tool)
		}) {
			answer.EndTurn = heldAnswer(now).EndTurn
		}
	case claude.SessionStart:
		if now.Paused && event.Source != "compact" {
			answer.ToPerson = append(answer.ToPerson, heldAnswer(now).EndTurn)
		}
	case claude.UserPromptSubmit, claude.Stop:
		job.NewManager(a.Settings).Refresh(ctx, a.Project.Root)
		if now.Paused && event.Name == claude.UserPromptSubmit {
			answer.ToAgent = append(answer.ToAgent, "checkpoint: this session is paused, and only the person can resume it. Tool calls are held, so start nothing.")
		}
	}
	lifted := before.Paused && !now.Paused
	if !lifted && reply.Due == nil {
		return
	}
	k := a.keeper()
	defer k.Close()
	// A resume from a terminal could not reach the gateway, so its jobs are asked for again here.
	if lifted || reply.Due.Cause == task.AfterPause {
		session := a.namedSession(k)
		a.tellOfResumedJobs(ctx, k, session, answer)
	}
	if reply.Due != nil {
		a.deliverReconciliation(ctx, k, in, *reply.Due, answer)
	}
}

func (a *App) tellOfResumedJobs(ctx context.Context, k *task.Keeper, session journal.Session, answer *claude.Answer) {
	outcomes, err := a.resumeJobs(ctx, k, session)
	for _, outcome := range outcomes {
		answer.ToPerson = append(answer.ToPerson, terminal.Escape(fmt.Sprintf("checkpoint: job %s: %s", outcome.Job.Name, outcome.Did)))
	}
	if err != nil {
		answer.ToPerson = append(answer.ToPerson, "checkpoint: not every job was resumed: "+terminal.Escape(problem.Text(err)))
	}
}

func (a *App) deliverReconciliation(ctx context.Context, k *task.Keeper, in eventRequest, due task.Request, answer *claude.Answer) {
	limited, cancel := context.WithDeadline(ctx, in.Deadline)
	defer cancel()
	r, err := a.reconcile(limited, k, due)
	if err != nil {
		answer.ToAgent = slices.Insert(answer.ToAgent, 0, "checkpoint: this task was interrupted, and its journal cannot be read. Check the state of things before you repeat anything.")
		answer.ToPerson = append(answer.ToPerson, "checkpoint: the task could not be reconciled: "+terminal.Escape(problem.Text(err)))
		return
	}
	if first, _ := k.Deliver(r); !first { // after a fault it is only given again
		return
	}
	answer.ToAgent = slices.Insert(answer.ToAgent, 0, r.Text())
	if r.Risky() {
		answer.ToPerson = append(answer.ToPerson, "checkpoint: before it goes on, Claude is told of "+terminal.Escape(r.Headline())+".")
	}
	if in.Event.Name == claude.PreToolUse && r.Risky() {
		a.refuseEarlyCall(ctx, in, answer)
	}
}

// refuseEarlyCall is for the calls of a reply during which a risky reconciliation is given. The agent reads it
// with their results, which is too late.
func (a *App) refuseEarlyCall(ctx context.Context, in eventRequest, answer *claude.Answer) {
	if claude.RunsWhilePaused(in.Event.Tool) {
		return
	}
	answer.Decision = claude.Deny
	answer.Reason = "checkpoint: this call has not run, because things changed while the task was stopped. " +
		"Read the reconciliation that comes with these results, then make the call again if it is still right."
	a.withdrawCall(ctx, in)
}

// withdrawCall records that a call which was opened has been refused after all.
func (a *App) withdrawCall(ctx context.Context, in eventRequest) {
	opened := in.Event
	in.Withdrawn = true
	in.Event = claude.Event{
		Name: claude.PostToolBatch, Session: opened.Session, Cwd: opened.Cwd, PromptID: opened.PromptID, Agent: opened.Agent,
		Batch: []claude.BatchCall{{Call: opened.Call, RefusedBy: "hook"}},
	}
	a.sendEvent(ctx, in, time.Now().Add(briefWait))
}
