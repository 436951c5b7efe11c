package app

import (
	"context"
	"time"

	"checkpoint/internal/problem"
	"checkpoint/internal/project"
	"checkpoint/internal/timeline"
	"checkpoint/internal/worktree"
)

var opRestore = define("restore", func(ctx context.Context, t *timeline.Timeline, in timeline.RestoreRequest, progress worktree.Progress) (timeline.Reversed, error) {
	return t.Restore(ctx, in, progress)
})

var opUndo = define("undo", func(ctx context.Context, t *timeline.Timeline, in timeline.UndoRequest, progress worktree.Progress) (timeline.Reversed, error) {
	return t.Undo(ctx, in, progress)
})

// RestoreRequest is a restore as a caller asks for it.
type RestoreRequest struct {
	Ref    string
	Paths  []string // absolute, or relative to the caller's folder
	Into   string   // a new or empty folder to copy into, leaving the project alone
	Force  bool
	DryRun bool
}

// Restore makes files exactly as they were. The result may be a partial one: see [timeline.Reversed.Err].
func (a *App) Restore(ctx context.Context, in RestoreRequest) (timeline.Reversed, error) {
	ref, err := timeline.ParseRef(in.Ref, time.Now())
	if err != nil {
		return timeline.Reversed{}, err
	}
	request := timeline.RestoreRequest{Ref: ref, Paths: a.pathNames(in.Paths), Force: in.Force, DryRun: in.DryRun, Session: a.Settings.Session}
	if in.Into == "" {
		return withChangeList(opRestore.callOnHistory(ctx, a, request))
	}
	into := project.Resolve(a.Abs(in.Into))
	if project.Contains(project.Resolve(a.Settings.Home), into) {
		return timeline.Reversed{}, problem.New("%s is inside the state folder", into).Hint("choose a folder of your own")
	}
	return withChangeList(read(a, func(h *timeline.History) (timeline.Reversed, error) {
		moments, err := a.resolve(ctx, h, in.Ref)
		if err != nil {
			return timeline.Reversed{}, err
		}
		return h.Extract(ctx, moments[0], request, into, a.Progress)
	}))
}

// Undo takes back steps and keeps all other work. If it is refused for a conflict, the report lists the lines.
// The result may be a partial one: see [timeline.Reversed.Err].
func (a *App) Undo(ctx context.Context, request timeline.UndoRequest) (timeline.Reversed, error) {
	request.Caller = a.Settings.Session
	return withChangeList(opUndo.callOnHistory(ctx, a, request))
}

// withChangeList keeps the list of changes from being null in JSON.
func withChangeList(report timeline.Reversed, err error) (timeline.Reversed, error) {
	if report.Changes == nil {
		report.Changes = []timeline.Change{}
	}
	return report, err
}
