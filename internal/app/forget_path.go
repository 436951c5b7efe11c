package app

import (
	"context"

	"checkpoint/internal/timeline"
	"checkpoint/internal/worktree"
)

type forgetPathRequest struct {
	Name   string
	DryRun bool
}

var opForgetPath = define("forget-path", func(ctx context.Context, t *timeline.Timeline, in forgetPathRequest, _ worktree.Progress) (timeline.Forgotten, error) {
	return t.Forget(ctx, in.Name, in.DryRun)
})

// ForgetPath erases a path from all of the project's history, and excludes it. See [timeline.Forgotten.Err].
func (a *App) ForgetPath(ctx context.Context, path string, dryRun bool) (timeline.Forgotten, error) {
	return opForgetPath.callOnHistory(ctx, a, forgetPathRequest{a.PathName(path), dryRun})
}
