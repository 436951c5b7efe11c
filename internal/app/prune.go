package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"checkpoint/internal/config"
	"checkpoint/internal/job"
	"checkpoint/internal/problem"
	"checkpoint/internal/project"
	"checkpoint/internal/safefile"
	"checkpoint/internal/timeline"
)

// opPrune is named apart from its definition, because a Host that runs out of room sends it to the others.
var (
	opPrune = operation[timeline.PruneOptions, timeline.Pruned]{"prune"}
	_       = defineOnHost(opPrune.name, pruneProject)
)

func pruneProject(ctx context.Context, s served, options timeline.PruneOptions) (pruned timeline.Pruned, err error) {
	err = s.withTimeline(ctx, func(t *timeline.Timeline) error {
		if options.IfDue {
			var done context.CancelFunc
			ctx, done = s.host.yielding(ctx)
			defer done()
		}
		if pruned, err = t.Prune(ctx, options); err != nil || !pruned.Expired {
			return err
		}
		if pruned.Freed, pruned.Size = pruned.Freed+pruned.Size, 0; options.DryRun {
			return nil
		}
		return s.host.wipe()
	})
	return pruned, err
}

// PruneReport is what retention and the budgets removed, or would remove.
type PruneReport struct {
	DryRun   bool              `json:"dry_run"`
	Projects []timeline.Pruned `json:"projects"`
	Tasks    []ErasedTask      `json:"tasks"`
	// Sessions counts the records of sessions that go without a task.
	Sessions      int       `json:"sessions"`
	Conversations int       `json:"conversations"`
	Jobs          []job.Job `json:"jobs"`
	// Leftovers counts old fault markers and the like, and files that were never finished.
	Leftovers int   `json:"leftovers"`
	Freed     int64 `json:"freed_bytes"`
}

// Prune applies retention and the budgets to every project, task and job.
func (a *App) Prune(ctx context.Context, dryRun bool) (PruneReport, error) {
	if doubt := a.Settings.EffectiveLimits().Doubt; doubt != "" {
		return PruneReport{}, problem.New("nothing was pruned: %s", doubt).Hint("correct it and run this again")
	}
	return a.sweep(ctx, Request{}, timeline.PruneOptions{DryRun: dryRun})
}

func (a *App) sweep(ctx context.Context, request Request, options timeline.PruneOptions) (PruneReport, error) {
	report := PruneReport{DryRun: options.DryRun, Projects: []timeline.Pruned{}, Tasks: []ErasedTask{}, Jobs: []job.Job{}}
	all, err := project.All(a.Settings)
	faults := []error{err}
	limits := a.Settings.EffectiveLimits()
	var expiredCheckpoints map[string]int
	if limits.Doubt == "" {
		expiredCheckpoints, err = a.expire(ctx, request, limits, &report)
		faults = append(faults, err)
	}
	var total int64
	for _, p := range all {
		if !p.HasHistory() {
			continue
		}
		pruned, err := opPrune.send(ctx, a.In(p), request, options)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", p.Root, err))
			continue
		}
		pruned.Checkpoints += expiredCheckpoints[p.Root]
		report.Projects, total = append(report.Projects, pruned), total+pruned.Size
	}
	beside, err := a.fitLogsAndCopies(ctx, limits, total, &report)
	faults = append(faults, err)
	if excess := overTotal(limits, total+beside); excess > 0 {
		for _, more := range a.freeOldest(ctx, timeline.PruneOptions{Free: excess, DryRun: options.DryRun}, project.Project{}) {
			if i := slices.IndexFunc(report.Projects, func(p timeline.Pruned) bool { return p.Project == more.Project }); i >= 0 {
				report.Projects[i] = combinePruned(report.Projects[i], more, options.DryRun)
			}
		}
	}
	for _, pruned := range report.Projects {
		report.Freed += pruned.Freed
	}
	if limits.Doubt == "" {
		faults = append(faults, a.pruneLeftovers(limits, &report))
	}
	return report, errors.Join(faults...)
}

// overTotal returns how much to free when all projects together are near their budget, or 0.
func overTotal(limits config.Limits, total int64) int64 {
	if limits.Doubt != "" || total <= limits.MaxTotalSize-limits.MaxTotalSize/8 {
		return 0
	}
	return total - limits.MaxTotalSize*8/10
}

// combinePruned adds a second pass to a first. In a dry run the second has found all that the first did.
func combinePruned(first, second timeline.Pruned, dryRun bool) timeline.Pruned {
	if !dryRun {
		second.Steps, second.Checkpoints, second.Artifacts = first.Steps+second.Steps, first.Checkpoints+second.Checkpoints, first.Artifacts+second.Artifacts
		second.Objects, second.Freed = first.Objects+second.Objects, first.Freed+second.Freed
	}
	return second
}

// freeOldest frees options.Free bytes, starting with the project whose history reaches furthest back.
func (a *App) freeOldest(ctx context.Context, options timeline.PruneOptions, except project.Project) (results []timeline.Pruned) {
	all, _ := project.All(a.Settings) // with no list there is nothing to evict, and the budget then refuses
	oldest := map[project.Project]time.Time{}
	all = slices.DeleteFunc(all, func(p project.Project) bool {
		if p.Dir != except.Dir {
			oldest[p], _ = read(a.In(p), (*timeline.History).Oldest)
		}
		return oldest[p].IsZero()
	})
	slices.SortFunc(all, func(x, y project.Project) int { return oldest[x].Compare(oldest[y]) })
	for _, p := range all {
		// Two full projects may be asking each other, so neither waits long.
		const patience = 2 * time.Second
		if pruned, err := opPrune.send(ctx, a.In(p), Request{Patience: patience}, options); err == nil {
			results, options.Free = append(results, pruned), options.Free-pruned.Freed
		}
		if options.Free <= 0 {
			break
		}
	}
	return results
}

// keepWithinLimits is the upkeep that follows a save. Its faults are for `prune` to report.
func (a *App) keepWithinLimits(ctx context.Context) {
	quiet := *a
	quiet.Progress = nil
	if !quiet.SweepIfDue(ctx) {
		if limit := a.Settings.EffectiveLimits().MaxSize; project.DiskUse(a.Project.Dir) > limit {
			_, _ = opPrune.send(ctx, &quiet, Request{Patience: time.Second}, timeline.PruneOptions{IfDue: true})
		}
	}
}

// SweepIfDue prunes every project if that has not been done for a day, and reports whether it did.
// It gives way to anyone who is waiting. Its faults are for `prune` to report.
func (a *App) SweepIfDue(ctx context.Context) bool {
	marker := a.sweepMarker()
	info, err := os.Stat(marker)
	if err == nil && time.Since(info.ModTime()).Abs() < 24*time.Hour {
		return false
	}
	if _, err := os.Stat(a.Settings.Home); err != nil || safefile.Write(marker, nil, safefile.Atomic) != nil {
		return false
	}
	_, _ = a.sweep(ctx, Request{Patience: time.Second}, timeline.PruneOptions{IfDue: true})
	return true
}

func (a *App) sweepMarker() string { return filepath.Join(a.Settings.Home, "last-sweep") }
