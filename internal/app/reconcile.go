package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"checkpoint/internal/gitrepo"
	"checkpoint/internal/job"
	"checkpoint/internal/journal"
	"checkpoint/internal/problem"
	"checkpoint/internal/project"
	"checkpoint/internal/store"
	"checkpoint/internal/task"
	"checkpoint/internal/timeline"
)

// Reconciled is a reconciliation with the words in which an agent would get it.
type Reconciled struct {
	task.Reconciliation
	Words string `json:"text"`
}

// Reconcile works out where a task stands, and tells no agent. name is as for [App.findTask].
func (a *App) Reconcile(ctx context.Context, name string) (Reconciled, error) {
	return withKeeper(a, func(k *task.Keeper) (Reconciled, error) {
		found, err := a.findTask(k, name)
		if err != nil {
			return Reconciled{}, err
		}
		r, err := a.reconcile(ctx, k, k.Request(found))
		return Reconciled{r, r.Text()}, err
	})
}

// reconcile gathers the present and compares it with the journal. What cannot be checked is named as such.
func (a *App) reconcile(ctx context.Context, k *task.Keeper, request task.Request) (task.Reconciliation, error) {
	if root := request.Since.Project; root != "" && root != a.Project.Root {
		a = a.In(project.At(a.Settings, root))
	}
	present := task.Present{Latest: request.Since.Step, Git: gitPlace(gitrepo.NewReader(a.Project.Root)), Trackers: a.Settings.Trackers}
	if err := a.presentFiles(ctx, k, request, &present); err != nil {
		present.Warnings = append(present.Warnings, "Not all changes from outside could be checked ("+problem.Text(err)+"). Read a file again before you edit it.")
	}
	a.presentJobs(ctx, request, &present)
	return k.Reconcile(request, present)
}

func gitPlace(reader *gitrepo.Reader) journal.Git {
	state, _ := reader.State() // zero means unknown
	return journal.Git{Branch: state.Branch, Head: state.Head}
}

// presentFiles never waits for a first snapshot: until there is one, the journal's hashes serve.
func (a *App) presentFiles(ctx context.Context, k *task.Keeper, request task.Request, present *task.Present) error {
	if present.NoSnapshots = true; !a.Settings.Snapshots || !a.Project.HasHistory() {
		return nil
	}
	h, err := timeline.OpenHistory(a.Project)
	if err != nil {
		return err
	}
	defer h.Close()
	if !h.Started() {
		return nil
	}
	const recordTime = 10 * time.Second
	limited, cancel := context.WithTimeout(ctx, recordTime)
	defer cancel()
	_, recordErr := a.record(limited, Request{}, recordRequest{Look: timeline.Fresh})
	if errors.Is(recordErr, context.DeadlineExceeded) || errors.Is(recordErr, context.Canceled) {
		recordErr = errors.New("the project was busy")
	}
	latest, err := newestStepOf(h)
	if err != nil {
		return err
	}
	if present.Changes, err = a.foreignChanges(k, h, request); err != nil {
		return err
	}
	present.Latest, present.NoSnapshots = latest, a.Project.Broad && len(present.Changes) == 0
	if recordErr == nil && latest > request.Since.Step {
		_, err = h.Step(request.Since.Step + 1)
		if err != nil {
			return errors.New("the oldest steps are no longer kept")
		}
	}
	return recordErr
}

func newestStepOf(h *timeline.History) (int64, error) {
	return store.Get(h.Store, func(tx store.Tx) (int64, error) {
		_, newest, err := tx.StepRange()
		return newest, err
	})
}

func (a *App) presentJobs(ctx context.Context, request task.Request, present *task.Present) {
	manager := job.NewManager(a.Settings)
	jobs, err := manager.List(ctx, job.Filter{Task: request.Task})
	if err != nil {
		present.Warnings = append(present.Warnings, "The task's jobs could not be listed ("+problem.Text(err)+"). Use job_status before you start one again.")
	}
	for i := len(jobs) - 1; i >= 0; i-- {
		present.Jobs = append(present.Jobs, task.Job{Name: jobs[i].Name, State: jobs[i].Status(), Command: jobs[i].Command, RedoHint: jobs[i].RedoHint})
	}
	if request.Cause == task.AfterCompaction || a.Settings.Session == "" {
		return // nothing was interrupted, or the gateway would not answer us
	}
	hosts, err := manager.Hosts(ctx, request.Task)
	if err != nil {
		present.Warnings = append(present.Warnings, "The hosts that this task used could not be checked: "+problem.Text(err))
	}
	for _, host := range hosts {
		if host.Trouble != "" {
			present.Warnings = append(present.Warnings, fmt.Sprintf("Host %s: %s. Check it before you go on there.", host.Name, host.Trouble))
		}
	}
}
