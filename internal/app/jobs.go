package app

import (
	"context"
	"slices"
	"strings"

	"checkpoint/internal/job"
)

// Jobs returns the project's jobs, or those of every project, oldest first. The list is never nil.
func (a *App) Jobs(ctx context.Context, everyProject bool) ([]job.Job, error) {
	filter := job.Filter{Project: a.Project.Root}
	if everyProject {
		filter = job.Filter{}
	}
	return job.NewManager(a.Settings).List(ctx, filter)
}

// OwnJobs returns the jobs of the caller's task or session, and the project's others. With no session, all are its own.
func (a *App) OwnJobs(ctx context.Context) (own, others []job.Job, err error) {
	all, err := job.NewManager(a.Settings).Recorded(job.Filter{})
	if err != nil {
		return nil, nil, err
	}
	filter := a.ownJobsFilter()
	if own, err = job.NewManager(a.Settings).List(ctx, filter); err != nil {
		return nil, nil, err
	}
	return own, slices.DeleteFunc(all, func(j job.Job) bool {
		return j.Project != a.Project.Root || slices.ContainsFunc(own, func(mine job.Job) bool { return mine.ID == j.ID })
	}), nil
}

func (a *App) ownJobsFilter() job.Filter {
	if a.Settings.Session == "" {
		return job.Filter{Project: a.Project.Root}
	}
	if own, err := a.CallerTask(); err == nil {
		return job.Filter{Task: own.ID}
	}
	return job.Filter{Session: a.Settings.Session}
}

// jobScope says where a job's name is looked for: among the caller's own if one has it, else in the project.
func (a *App) jobScope(ref string) job.Filter {
	filter := a.ownJobsFilter()
	own, _ := job.NewManager(a.Settings).Recorded(filter) // the search meets the fault again
	if slices.ContainsFunc(own, func(j job.Job) bool { return j.Name == strings.TrimSpace(ref) }) {
		return filter
	}
	return job.Filter{Project: a.Project.Root}
}

// FindJob returns the job that ref means: an id, or the name of one of the caller's or the project's.
func (a *App) FindJob(ctx context.Context, ref string) (job.Job, error) {
	return job.NewManager(a.Settings).Find(ctx, ref, a.jobScope(ref))
}

// JobOutput returns a job and the last lines of its output, scrubbed; 0 lines is the default number.
// ref is as for [App.FindJob].
func (a *App) JobOutput(ctx context.Context, ref string, lines int) (job.Output, error) {
	return job.NewManager(a.Settings).Tail(ctx, ref, a.jobScope(ref), lines)
}

// StoppedJob is a job after a stop.
type StoppedJob struct {
	job.Job
	Stopped bool `json:"stopped"` // false if it was over already
}

// StopJob ends a job with all its processes. ref is as for [App.FindJob].
func (a *App) StopJob(ctx context.Context, ref, reason string) (result StoppedJob, err error) {
	result.Job, result.Stopped, err = job.NewManager(a.Settings).Stop(ctx, ref, a.jobScope(ref), reason)
	return result, err
}

// ForgetJob removes the record and the log of a job that is over or, with force, out of reach.
func (a *App) ForgetJob(ctx context.Context, ref string, force bool) (job.Job, error) {
	return job.NewManager(a.Settings).Forget(ctx, ref, a.jobScope(ref), force)
}
