package app

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"checkpoint/internal/claude"
	"checkpoint/internal/conversation"
	"checkpoint/internal/task"
)

// The files in a session's "due" folder.
const (
	dueCopyPrefix = "copy-"   // a copy waits for the transcript to catch up
	dueOffer      = "offer"   // the mod can do the next reset
	dueSwap       = "swap"    // the mod is to do this one
	dueCommand    = "command" // the person has yet to be shown how to finish one
	dueArrival    = "arrival" // this session is a reset's fork, and has had no prompt
)

// followConversation does what a checkpoint or a reset left for a later event of the session.
// With nothing to do it costs one failed open.
func (a *App) followConversation(ctx context.Context, event claude.Event, answer *claude.Answer) {
	if event.Agent != "" && event.Name == claude.PreToolUse &&
		(event.Tool == claude.OwnToolPrefix+"reset_to_checkpoint" || event.Tool == claude.OwnToolPrefix+"checkpoint_context") {
		answer.Decision, answer.Reason = claude.Deny, subagentRefusal
	}
	for _, path := range contextFilesIn(a.duePath(event.Session)) {
		switch name := filepath.Base(path); {
		case strings.HasPrefix(name, dueCopyPrefix):
			completeCopy(path)
		case name == dueCommand && event.Name == claude.PostToolUse:
			if plan, err := readContextFile[resetPlan](path); removeContextFile(path) && err == nil {
				answer.ToPerson = append(answer.ToPerson, "checkpoint: nothing has been reset yet. To finish it, type /resume "+plan.Fork+" and send any message.")
			}
		case name == dueSwap && event.Name == claude.SessionStart && event.Source == "compact":
			if plan, _ := readContextFile[resetPlan](path); plan.Route == ByCut {
				answer.ToAgent = nil // this is the reset itself, and its handoff follows
			}
		case name == dueSwap && event.Name == claude.PreCompact:
			removeContextFile(path) // a cut raises no PreCompact, so the mod died before it
		case name == dueArrival && event.Name == claude.UserPromptSubmit && answer.Block == "":
			a.greetFork(ctx, path, answer)
		}
	}
}

// completeCopy adds to a copy what the transcript has gained. A fault is met again, and reported, by a reset.
func completeCopy(path string) {
	if link, err := readContextFile[copyLink](path); err == nil {
		if kept, err := link.shelf().Complete(link.Copy); err == nil && !kept.Final {
			return
		}
	}
	removeContextFile(path)
}

// greetFork gives a fork's first prompt the handoff if it has none, and else what the person said after it was written.
func (a *App) greetFork(ctx context.Context, path string, answer *claude.Answer) {
	plan, err := readContextFile[resetPlan](path)
	if !removeContextFile(path) || err != nil {
		return
	}
	text, _ := withKeeper(a, func(k *task.Keeper) (string, error) {
		if plan.Written.IsZero() {
			return a.handoff(ctx, k, plan, nil), nil
		}
		late := slices.DeleteFunc(a.instructionsSince(k, plan), func(i conversation.Instruction) bool { return !i.Time.After(plan.Written) })
		return instructionSection("What the person said in the old conversation after the handoff was written", late, claude.MaxContext/2), nil
	})
	if text != "" {
		answer.ToAgent = append(answer.ToAgent, strings.TrimSpace(text))
	}
}
