package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"checkpoint/internal/problem"
	"checkpoint/internal/project"
)

const (
	day = 24 * time.Hour
	// keepFor is how long a job and its log stay after its end.
	keepFor = 14 * day
	// releaseAfter is how long a gateway job must have been unknown before it can be forgotten without force.
	releaseAfter = 7 * day
	// litterAge is far longer than a start takes between making a folder and its record.
	litterAge = time.Hour
)

// Removal is what was removed, or in a dry run would be.
type Removal struct {
	Removed []Job `json:"removed"`
	Kept    []Job `json:"kept"`  // asked for, but they may still run
	Bytes   int64 `json:"bytes"` // of the removed
}

// Prune removes the jobs that ended, or were found gone, over 14 days before now. A gateway job
// whose outcome is unknown stays until the gateway reports its end or it is forgotten.
func (m *Manager) Prune(now time.Time, dryRun bool) (Removal, error) {
	records, err := m.records(Filter{})
	if err != nil {
		return Removal{}, err
	}
	expiry := now.Add(-keepFor)
	removal, err := m.remove(keep(records, func(r record) bool { return !r.MayRun && r.lastSeen().Before(expiry) }), dryRun)
	if !dryRun {
		m.sweep(now, expiry)
	}
	return removal, err
}

// Remove removes the matching jobs that are over, whatever their age: one task's to forget it, or all to purge.
func (m *Manager) Remove(filter Filter, dryRun bool) (Removal, error) {
	records, err := m.records(filter)
	if err != nil {
		return Removal{}, err
	}
	removal, err := m.remove(keep(records, func(r record) bool { return !r.MayRun }), dryRun)
	removal.Kept = jobsOf(keep(records, mayRun))
	return removal, err
}

func (m *Manager) remove(records []record, dryRun bool) (removal Removal, failures error) {
	removal.Removed, removal.Kept = []Job{}, []Job{}
	for _, r := range records {
		size := m.Size(r.ID)
		if !dryRun {
			if err := m.folder(r.ID).remove(r.Project); err != nil {
				failures = errors.Join(failures, fmt.Errorf("cannot remove job %s: %w", r.ID, err))
				continue
			}
		}
		removal.Removed, removal.Bytes = append(removal.Removed, r.Job), removal.Bytes+size
	}
	return removal, failures
}

// Size returns the bytes that a job's record and log take.
func (m *Manager) Size(id string) int64 { return project.DiskUse(m.Folder(id)) }

// sweep removes what interrupted starts and removals left, and the marks of ends that nobody asks about any more.
func (m *Manager) sweep(now, expiry time.Time) {
	entries, _ := os.ReadDir(m.dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !strings.HasPrefix(entry.Name(), idPrefix) || now.Sub(info.ModTime()) < litterAge {
			continue
		}
		if _, err := os.Lstat(m.folder(entry.Name()).path(recordFile)); errors.Is(err, fs.ErrNotExist) {
			_ = os.RemoveAll(string(m.folder(entry.Name())))
		}
	}
	activities, _ := os.ReadDir(filepath.Join(m.dir, activityDir))
	for _, entry := range activities {
		activity(filepath.Join(m.dir, activityDir, entry.Name())).dropEndsBefore(expiry)
	}
}

// Forget removes one job's record and log. It refuses a job that runs, and without force one whose
// outcome has been unknown for under 7 days and that may still run. Ref is as for [Manager.Find].
func (m *Manager) Forget(ctx context.Context, ref string, within Filter, force bool) (Job, error) {
	r, err := m.find(ctx, ref, within)
	if err != nil {
		return Job{}, err
	}
	switch outOfReach := r.State == Unknown && (r.Gateway || r.damaged); {
	case !r.MayRun:
	case !outOfReach:
		return r.Job, problem.New("job %q still has processes: %s", r.Name, r.Status()).Hint("stop it first: checkpoint stop %s", r.ID)
	case !force && !r.releasable():
		return r.Job, problem.New("job %q may still run: %s", r.Name, r.Status()).
			Hint("it can be forgotten after 7 days unknown, or now with --force if you know that it is over")
	}
	return r.Job, m.folder(r.ID).remove(r.Project)
}

func (r record) releasable() bool {
	return !r.UnknownSince.IsZero() && time.Since(r.UnknownSince) >= releaseAfter
}

// Trouble is a job that will not come right by itself.
type Trouble struct {
	Job  Job    `json:"job"`
	Next string `json:"next"` // what to do about it
}

// Stuck returns the jobs that doctor should name: those that may run but are unknown or waiting,
// and suspended ones, for which the caller should check that their task is still paused.
func (m *Manager) Stuck(ctx context.Context) ([]Trouble, error) {
	records, err := m.records(Filter{})
	var stuck []Trouble
	for _, r := range keep(m.observe(ctx, records), mayRun) {
		var next string
		switch {
		case r.damaged:
			next = "update checkpoint, or drop the record: checkpoint forget-job --force " + r.ID
		case r.State == Suspended:
			next = "resume its task, or end it: checkpoint stop " + r.ID
		case r.State == Waiting:
			next = "answer it in the gateway, or end it: /check:stop " + r.ID
		case r.State != Unknown || r.UnknownSince.IsZero(): // the latter is unknown only to this caller
			continue
		case !r.Gateway:
			next = "let it run, or end it: checkpoint stop " + r.ID
		case r.releasable():
			next = "release it: checkpoint forget-job " + r.ID
		default:
			next = "start the gateway again, or if you know that the job is over: checkpoint forget-job --force " + r.ID
		}
		stuck = append(stuck, Trouble{r.Job, next})
	}
	return stuck, err
}
