package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"checkpoint/internal/config"
	"checkpoint/internal/job"
	"checkpoint/internal/journal"
	"checkpoint/internal/project"
	"checkpoint/internal/store"
	"checkpoint/internal/task"
	"checkpoint/internal/timeline"
)

// expire removes the jobs, tasks and session records that have run out, and counts the tasks' checkpoints by project.
func (a *App) expire(ctx context.Context, request Request, limits config.Limits, report *PruneReport) (checkpoints map[string]int, err error) {
	jobs := job.NewManager(a.Settings)
	removal, jobsErr := jobs.Prune(time.Now(), report.DryRun)
	report.Jobs, report.Freed = append(report.Jobs, removal.Removed...), report.Freed+removal.Bytes
	running, err := jobsThatMayRun(jobs)
	if err != nil {
		return nil, err
	}
	k := a.keeper()
	defer k.Close()
	plan, err := k.PlanPrune(limits, tasksOfJobs(running))
	if err != nil {
		return nil, errors.Join(jobsErr, err)
	}
	// The journal goes last: nothing else would ever remove the checkpoints of a task that it has lost.
	if checkpoints, err = a.deleteCheckpointsOf(ctx, request, k, plan.Tasks, report); err != nil {
		return checkpoints, errors.Join(jobsErr, err)
	}
	copies, err := a.DeleteConversations(nil, idsOfTasks(plan.Tasks), report.DryRun)
	report.Conversations, report.Freed = report.Conversations+copies.Copies, report.Freed+copies.Bytes
	if err == nil && !report.DryRun {
		err = k.Apply(plan)
	}
	if err == nil {
		report.Tasks, report.Sessions = erasedTasks(plan.Tasks), len(plan.Sessions)
	}
	return checkpoints, errors.Join(jobsErr, err)
}

func (a *App) deleteCheckpointsOf(ctx context.Context, request Request, k *task.Keeper, tasks []task.Listed, report *PruneReport) (map[string]int, error) {
	byRoot, faults := footprintsByProject(k, tasks)
	ids, counts := idsOfTasks(tasks), map[string]int{}
	for root := range byRoot {
		there := a.In(project.At(a.Settings, root))
		all, err := there.Checkpoints()
		doomed := slices.DeleteFunc(all, func(c timeline.Checkpoint) bool {
			return c.Kind != store.Context && c.Kind != store.Unnamed || !slices.Contains(ids, c.Task)
		})
		if len(doomed) > 0 && !report.DryRun {
			var deleted timeline.Deleted
			deleted, err = opDelete.send(ctx, there, request, timeline.DeleteRequest{Tasks: ids})
			report.Freed += deleted.Freed
		}
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", root, err))
			continue
		}
		counts[root] = len(doomed)
	}
	return counts, faults
}

// heldBeside is a job or a copy of a conversation, as the total budget sees it.
type heldBeside struct {
	since time.Time
	bytes int64
	job   job.Job
	link  copyLink
}

// fitLogsAndCopies returns how much of the total budget jobs and copies of conversations take. When all is near that
// budget they get a quarter of it, and the oldest go, so that they can never push out all history of the files.
func (a *App) fitLogsAndCopies(ctx context.Context, limits config.Limits, histories int64, report *PruneReport) (int64, error) {
	jobs := job.NewManager(a.Settings)
	all, faults := jobs.Recorded(job.Filter{})
	tasks, err := withKeeper(a, func(k *task.Keeper) ([]task.Listed, error) { return k.List("") })
	if err != nil {
		return 0, nil //nolint:nilerr // expire has reported it
	}
	inUse := idsOfTasks(slices.DeleteFunc(tasks, func(listed task.Listed) bool { return !listed.InUse }))
	var evictable []heldBeside
	var total int64
	count := func(held heldBeside, needed bool) {
		if total += held.bytes; !needed {
			evictable = append(evictable, held)
		}
	}
	for _, j := range all {
		if !slices.ContainsFunc(report.Jobs, func(gone job.Job) bool { return gone.ID == j.ID }) {
			count(heldBeside{since: j.Started, bytes: jobs.Size(j.ID), job: j}, j.MayRun || slices.Contains(inUse, j.Task))
		}
	}
	for _, link := range a.copyLinks() {
		if kept, err := link.shelf().Get(link.Copy); err == nil && !slices.ContainsFunc(report.Tasks, func(gone ErasedTask) bool { return gone.ID == link.Task }) {
			count(heldBeside{since: link.Created, bytes: kept.Bytes, link: link}, slices.Contains(inUse, link.Task))
		}
	}
	share := limits.MaxTotalSize / 4
	if overTotal(limits, histories+total) == 0 {
		return total, faults
	}
	slices.SortFunc(evictable, func(x, y heldBeside) int { return x.since.Compare(y.since) })
	for _, held := range evictable {
		if total <= share {
			break
		}
		if err := a.evictBeside(ctx, jobs, held, report); err != nil {
			faults = errors.Join(faults, err)
			continue
		}
		total, report.Freed = total-held.bytes, report.Freed+held.bytes
	}
	return min(total, share), faults
}

func (a *App) evictBeside(ctx context.Context, jobs *job.Manager, held heldBeside, report *PruneReport) error {
	if held.job.ID == "" {
		copies, err := a.DeleteConversations([]string{held.link.Checkpoint}, nil, report.DryRun)
		report.Conversations += copies.Copies
		return err
	}
	if !report.DryRun {
		if _, err := jobs.Forget(ctx, held.job.ID, job.Filter{}, false); err != nil {
			return err
		}
	}
	report.Jobs = append(report.Jobs, held.job)
	return nil
}

// pruneLeftovers removes the copies whose checkpoint has gone, what sessions that the journal no longer has left
// over a week ago, and staged files that are a day old.
func (a *App) pruneLeftovers(limits config.Limits, report *PruneReport) error {
	const day = 24 * time.Hour
	copies, copiesErr := a.PruneConversations(report.DryRun)
	report.Conversations, report.Freed = report.Conversations+copies.Copies, report.Freed+copies.Bytes

	paths := a.abandonedFiles(day)
	known, err := withKeeper(a, func(k *task.Keeper) (ids []string, err error) {
		err = k.Journal.Read(func(tx *journal.Tx) {
			for _, session := range tx.Sessions() {
				ids = append(ids, session.ID)
			}
		})
		return ids, err
	})
	if err == nil { // otherwise expire has reported it
		paths = append(paths, slices.DeleteFunc(a.filesOfOtherSessions(known), func(path string) bool { return !untouchedFor(path, 7*day) })...)
	}
	if report.Leftovers = len(paths); report.DryRun {
		return copiesErr
	}
	if limits.KeepOpen > 0 {
		project.ForgetSessions(a.Settings, time.Now().Add(-limits.KeepOpen))
	}
	return errors.Join(copiesErr, removeAllOf(paths))
}
