package app

import (
	"context"

	"checkpoint/internal/timeline"
	"checkpoint/internal/worktree"
)

var opAddRules = define("add-rules", func(_ context.Context, t *timeline.Timeline, patterns []string, _ worktree.Progress) (bool, error) {
	return true, t.AddRules(patterns)
})

// Coverage is what a project's snapshots leave out.
type Coverage struct {
	Rules     []string        `json:"rules"`
	RulesFile string          `json:"rules_file"`
	Skipped   []timeline.Skip `json:"skipped"`
}

// Ignore adds the rules that are given, if any, and returns what is now left out.
func (a *App) Ignore(ctx context.Context, patterns []string) (Coverage, error) {
	if a.Project.Broad {
		return Coverage{}, timeline.TooBroad(a.Project.Root)
	}
	if len(patterns) > 0 {
		if _, err := opAddRules.call(ctx, a, patterns); err != nil {
			return Coverage{}, err
		}
	}
	// Before the first snapshot, looking must not store the very files that the person means to leave out.
	var out recordedNow
	var err error
	if started, _ := read(a, func(h *timeline.History) (bool, error) { return h.Started(), nil }); started && a.Settings.Snapshots {
		out, err = a.record(ctx, Request{}, recordRequest{Skipped: true})
	} else {
		out.Skipped, err = timeline.WouldSkip(ctx, a.Project, a.Settings)
	}
	if err != nil && len(patterns) == 0 {
		return Coverage{}, err
	} else if err != nil {
		a.warn("the rules were added, but no snapshot could be taken with them: " + err.Error())
	}
	rules, err := timeline.Rules(a.Project)
	return Coverage{rules, a.Project.RulesPath(), append([]timeline.Skip{}, out.Skipped...)}, err
}
