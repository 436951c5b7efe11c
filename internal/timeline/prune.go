package timeline

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"checkpoint/internal/project"
	"checkpoint/internal/safefile"
	"checkpoint/internal/store"
)

// Pruned is what a prune removed, or would remove.
type Pruned struct {
	Project     string `json:"project"`
	Steps       int    `json:"steps"`
	Checkpoints int    `json:"checkpoints"`
	Artifacts   int    `json:"artifacts"`
	Objects     int    `json:"objects"`
	Freed       int64  `json:"freed_bytes"` // an estimate in a dry run
	Size        int64  `json:"size_bytes"`
	// Expired means that the project's folder is gone and nothing of its history is to be kept.
	Expired bool `json:"expired,omitempty"`
}

// eviction says how far to cut the history back.
type eviction struct {
	// target returns the size to get under, given the size of what is never evicted.
	target  func(pinned int64) int64
	expired time.Time // whatever is older goes in any case
	keep    []store.ID
	head    *store.Head // a draft's, to keep in step with the stored one
	dryRun  bool
}

// PruneOptions narrow or sharpen a prune.
type PruneOptions struct {
	DryRun bool
	// Free asks for this many bytes to be freed for the sake of other projects.
	Free int64
	// IfDue does nothing unless something has expired or the budget is nearly used up.
	IfDue bool
	// BudgetOnly leaves retention to the daily sweep.
	BudgetOnly bool
}

// Prune applies retention and the budget, and returns the space to the file system.
func (t *Timeline) Prune(ctx context.Context, options PruneOptions) (Pruned, error) {
	t.usage.measured = time.Time{}
	s, err := t.space()
	if err != nil {
		return Pruned{}, explain(err)
	}
	plan := eviction{dryRun: options.DryRun}
	target := int64(math.MaxInt64)
	if s.Doubt == "" {
		if s.Keep > 0 && !options.BudgetOnly {
			plan.expired = time.Now().Add(-s.Keep)
		}
		// The total is the sweep's business: it knows whose history is oldest.
		if own := min(s.MaxSize, s.used+s.free); s.used > own-own/8 {
			target = own * 7 / 10
		}
		if options.Free > 0 {
			target = min(target, s.used-options.Free)
		}
	}
	plan.target = func(int64) int64 { return target }
	expired, err := t.hasExpired(plan.expired)
	if err != nil {
		return Pruned{}, explain(err)
	}
	if oldest, err := t.Oldest(); options.IfDue && target == math.MaxInt64 && (oldest.IsZero() || oldest.After(plan.expired)) {
		return Pruned{Project: t.Project.Root, Size: s.used, Expired: expired}, explain(err)
	}
	pruned, err := t.evict(ctx, plan)
	pruned.Expired = expired
	return pruned, explain(err)
}

// hasExpired reports whether the project has vanished and its history has run out.
func (t *Timeline) hasExpired(before time.Time) (bool, error) {
	if before.IsZero() || !t.Project.Vanished() {
		return false, nil
	}
	return store.Get(t.Store, func(tx store.Tx) (bool, error) {
		head, err := tx.Head()
		if err != nil {
			return false, err
		}
		checkpoints, err := tx.Checkpoints()
		kept := slices.ContainsFunc(checkpoints, func(c store.Checkpoint) bool {
			return c.Kind != store.Quicksave && (c.Kind.Pinned() || c.Task != "" || c.Time.After(before))
		})
		return head.Seen.Before(before) && !kept, err
	})
}

// Oldest returns the time of the oldest thing that retention could remove, or zero if there is none.
func (h *History) Oldest() (time.Time, error) {
	var times []time.Time
	if sets := h.artifactSets(); len(sets) > 0 {
		times = append(times, sets[0].time)
	}
	err := h.Store.View(func(tx store.Tx) error {
		steps, err := tx.Steps(store.StepQuery{OldestFirst: true, Limit: 1, Brief: true})
		if err != nil {
			return err
		}
		for _, step := range steps {
			times = append(times, step.Time)
		}
		checkpoints, err := tx.Checkpoints()
		for _, c := range checkpoints {
			if !c.Kind.Pinned() && c.Task == "" {
				times = append(times, c.Time)
			}
		}
		return err
	})
	if len(times) == 0 {
		return time.Time{}, err
	}
	return slices.MinFunc(times, time.Time.Compare), err
}

// holdings is everything that keeps objects alive.
type holdings struct {
	pinned      []store.ID
	steps       []store.Step       // evictable, newest first
	checkpoints []store.Checkpoint // evictable, newest first
}

func loadHoldings(tx store.Tx) (h holdings, err error) {
	head, err := tx.Head()
	if err != nil {
		return h, err
	}
	h.pinned = append(h.pinned, head.Snapshot)
	if head.Reversal != nil {
		h.pinned = append(h.pinned, head.Reversal.Target, head.Reversal.Capture)
	}
	calls, err := tx.Calls()
	if err != nil {
		return h, err
	}
	for _, call := range calls {
		h.pinned = append(h.pinned, call.Capture)
	}
	checkpoints, err := tx.Checkpoints()
	if err != nil {
		return h, err
	}
	for _, c := range slices.Backward(checkpoints) {
		if c.Kind.Pinned() {
			h.pinned = append(h.pinned, c.Snapshot)
		} else {
			h.checkpoints = append(h.checkpoints, c)
		}
	}
	if h.steps, err = tx.Steps(store.StepQuery{Brief: true}); err != nil {
		return h, err
	}
	floor, err := currentTurnFloor(tx, h.steps)
	for ; len(h.steps) > 0 && h.steps[0].Number > floor; h.steps = h.steps[1:] {
		h.pinned = append(h.pinned, treesOf(h.steps[0])...)
	}
	return h, err
}

func treesOf(s store.Step) []store.ID {
	return []store.ID{s.After, s.Before, s.CapturedBefore, s.CapturedAfter}
}

// currentTurnFloor returns the number above which steps belong to a current turn: one that is under way,
// or the last of the live session that changed files most recently.
func currentTurnFloor(tx store.Tx, newestFirst []store.Step) (int64, error) {
	const abandonedAfter = 24 * time.Hour
	sessions, err := tx.Sessions()
	floor, latest := int64(math.MaxInt64), ""
	if i := slices.IndexFunc(newestFirst, func(s store.Step) bool { return s.Kind == store.ToolStep }); i >= 0 {
		latest = newestFirst[i].Session
	}
	for _, s := range sessions {
		if isLive(s) && time.Since(s.Active) < abandonedAfter && (!s.Stopped || s.ID == latest) {
			floor = min(floor, s.TurnAfter)
		}
	}
	return floor, err
}

// evict keeps the newest history that fits, deletes the rest and collects what that frees.
func (t *Timeline) evict(ctx context.Context, plan eviction) (Pruned, error) {
	sizeBefore := project.DiskUse(t.Project.Dir)
	held, err := store.Get(t.Store, loadHoldings)
	if err != nil {
		return Pruned{}, err
	}
	marker, err := t.Store.NewMarker()
	if err != nil {
		return Pruned{}, err
	}
	if err := marker.Mark(ctx, append(held.pinned, plan.keep...)...); err != nil {
		return Pruned{}, err
	}
	target := plan.target(marker.Bytes() + fileSize(t.indexPath()))
	doomed, keptBytes, err := held.cut(ctx, marker, target-fileSize(t.indexPath()), plan.expired)
	if err != nil {
		return Pruned{}, err
	}
	pruned := Pruned{Project: t.Project.Root, Steps: len(doomed.steps), Checkpoints: len(doomed.checkpoints)}

	// Artifacts are copies of what the store holds, so they are the first to go.
	for _, set := range slices.Backward(t.artifactSets()) {
		size := project.DiskUse(set.dir)
		if keptBytes+size <= target && set.time.After(plan.expired) {
			keptBytes += size
			continue
		}
		if pruned.Artifacts++; !plan.dryRun {
			if err := os.RemoveAll(set.dir); err != nil {
				return pruned, err
			}
		}
	}
	if plan.dryRun {
		pruned.Size = min(sizeBefore, keptBytes+fileSize(t.indexPath()))
		pruned.Freed = sizeBefore - pruned.Size
		return pruned, nil
	}
	if err := t.Store.Update(safefile.Atomic, func(tx store.Tx) error { return doomed.remove(tx, plan) }); err != nil {
		return pruned, err
	}
	pruned.Objects, err = t.collect(ctx, store.Thrifty, plan.keep...)
	pruned.Size = project.DiskUse(t.Project.Dir)
	pruned.Freed = max(sizeBefore-pruned.Size, 0)
	return pruned, err
}

// cut returns the holdings that do not fit, and the size of those that do.
func (h holdings) cut(ctx context.Context, marker *store.Marker, target int64, expired time.Time) (doomed holdings, kept int64, err error) {
	const stepCost = 400 // a step's own row
	kept = marker.Bytes()
	var rows int64
	steps, checkpoints := h.steps, h.checkpoints
	for len(steps) > 0 || len(checkpoints) > 0 {
		takeCheckpoint := len(steps) == 0 || len(checkpoints) > 0 && checkpoints[0].Time.After(steps[0].Time)
		switch {
		case !takeCheckpoint && steps[0].Time.Before(expired):
			doomed.steps, steps = steps, nil
			continue
		case takeCheckpoint && checkpoints[0].Time.Before(expired) && checkpoints[0].Task == "": // a task's go with it
			doomed.checkpoints, checkpoints = append(doomed.checkpoints, checkpoints[0]), checkpoints[1:]
			continue
		case takeCheckpoint:
			err = marker.Mark(ctx, checkpoints[0].Snapshot)
		default:
			err, rows = marker.Mark(ctx, treesOf(steps[0])...), rows+stepCost
		}
		if err != nil {
			return doomed, 0, err
		}
		// What adds nothing is kept even past the target: evicting it would free nothing.
		if size := marker.Bytes() + rows; size > target && size > kept+stepCost {
			doomed.steps, doomed.checkpoints = append(doomed.steps, steps...), append(doomed.checkpoints, checkpoints...)
			break
		}
		if kept = marker.Bytes() + rows; takeCheckpoint {
			checkpoints = checkpoints[1:]
		} else {
			steps = steps[1:]
		}
	}
	return doomed, kept, nil
}

func (h holdings) remove(tx store.Tx, plan eviction) error {
	for _, c := range h.checkpoints {
		if err := tx.DeleteCheckpoint(c.ID); err != nil {
			return err
		}
	}
	sessions, err := tx.Sessions()
	if err != nil {
		return err
	}
	for _, s := range sessions {
		if s.Active.Before(plan.expired) && !isLive(s) {
			if err := tx.DeleteSession(s.ID); err != nil {
				return err
			}
		}
	}
	if len(h.steps) == 0 {
		return nil
	}
	head, err := tx.Head()
	if err != nil {
		return err
	}
	if head.Began = h.steps[0].Time; plan.head != nil {
		plan.head.Began = head.Began
	}
	return errors.Join(tx.SetHead(head), tx.DeleteStepsThrough(h.steps[0].Number))
}

// collect deletes the objects that nothing needs, and our own leftovers.
func (t *Timeline) collect(ctx context.Context, thoroughness store.Thoroughness, keep ...store.ID) (int, error) {
	t.usage.measured, t.usage.hopelessSince = time.Time{}, time.Time{}
	entries, _ := os.ReadDir(t.Project.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), safefile.StagedPrefix) {
			_ = os.Remove(filepath.Join(t.Project.Dir, entry.Name())) // it would only take space
		}
	}
	deleted, err := t.Store.Collect(ctx, thoroughness, keep...)
	if deleted > 0 {
		_ = t.scanner.SaveIndex() // the one on disk may name a snapshot that has just gone
	}
	return deleted, explain(err)
}
