package app

import (
	"context"

	"checkpoint/internal/job"
)

func (a *App) jobsOfProject() job.Filter { return job.Filter{Project: a.Project.Root} }

// Jobs returns the project's jobs, or those of every project, oldest first. The list is never nil.
func (a *App) Jobs(ctx context.Context, everyProject bool) ([]job.Job, error) {
	filter := a.jobsOfProject()
	if everyProject {
		filter = job.Filter{}
	}
	return job.NewManager(a.Settings).List(ctx, filter)
}

// JobOutput returns a job and the last lines of its output, scrubbed; 0 lines is the default number.
// ref is a job's id, or the name of one of the project's.
func (a *App) JobOutput(ctx context.Context, ref string, lines int) (job.Output, error) {
	return job.NewManager(a.Settings).Tail(ctx, ref, a.jobsOfProject(), lines)
}
