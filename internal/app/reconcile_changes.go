package app

import (
	"path/filepath"
	"slices"
	"strings"

	"checkpoint/internal/store"
	"checkpoint/internal/task"
	"checkpoint/internal/timeline"
)

// Limits that keep a reconciliation's time from growing with its task.
const (
	// A change from outside is no news once the task has made this many steps on top of it.
	reconcileOwnSteps = 200
	reconcileCompared = 200 // paths
	reconcileDiffs    = 10
	reconcileDiffSize = 256 << 10 // of a file
)

// foreignChange is what others did to one path.
type foreignChange struct {
	task.Change
	ignored       bool
	renamed       bool     // its content may be that of a secret file
	before, after store.ID // snapshots
	// sealed says that the task changed the path before this, so earlier changes are no part of the diff.
	sealed bool
}

// foreignChanges returns the paths that changed after the request's step, unless its task certainly changed them.
func (a *App) foreignChanges(k *task.Keeper, h *timeline.History, request task.Request) ([]task.Change, error) {
	var found []*foreignChange
	err := k.JudgeCalls(request.Task, func(judge func(session, call string) task.Authorship) (err error) {
		found, err = collectForeign(h, request, judge)
		return err
	})
	if err != nil {
		return nil, err
	}
	// A log or a database that keeps changing must not crowd out a source file.
	slices.SortStableFunc(found, func(x, y *foreignChange) int {
		switch {
		case x.ignored == y.ignored:
			return 0
		case y.ignored:
			return -1
		}
		return 1
	})
	secrets := a.Secrets()
	var changes []task.Change
	for i, change := range found {
		if i >= reconcileCompared || change.compare(h, secrets, len(changes) < reconcileDiffs) {
			changes = append(changes, change.Change)
		}
	}
	return changes, nil
}

// collectForeign walks back from the newest step.
func collectForeign(h *timeline.History, request task.Request, judge func(session, call string) task.Authorship) (found []*foreignChange, err error) {
	byPath, own := map[string]*foreignChange{}, 0
	query := store.StepQuery{After: request.Since.Step, Limit: reconcileOwnSteps}
	for own < reconcileOwnSteps || request.Checkpoint != "" {
		steps, err := store.Get(h.Store, func(tx store.Tx) ([]store.Step, error) { return tx.Steps(query) })
		if err != nil || len(steps) == 0 {
			return found, err
		}
		query.Before = steps[len(steps)-1].Number
		for _, step := range steps {
			author := authorOfStep(step, judge)
			if author == task.Ours {
				own++
			}
			for _, change := range step.Changes {
				known := byPath[change.Path]
				switch {
				case change.Flags&store.Folder != 0:
				case known == nil && author != task.Ours:
					byPath[change.Path] = &foreignChange{
						Change:  task.Change{Path: change.Path, Change: change.Kind.String(), Step: step.Number, Uncertain: author == task.Perhaps},
						ignored: change.Flags&store.Ignored != 0, renamed: change.Other != "", before: step.Before, after: step.After,
					}
					found = append(found, byPath[change.Path])
				case known == nil || known.sealed:
				case author == task.Ours:
					known.sealed = true
				default:
					known.renamed = known.renamed || change.Other != ""
					known.before, known.Uncertain = step.Before, known.Uncertain && author == task.Perhaps
				}
			}
		}
	}
	return found, nil
}

func authorOfStep(step store.Step, judge func(session, call string) task.Authorship) task.Authorship {
	author := task.NotOurs
	if step.Kind == store.ToolStep {
		author = judge(step.Session, step.Call)
	}
	if step.Doubt != "" && (author == task.Ours || step.Kind == store.OutsideStep || len(step.Overlapped) > 0) {
		return task.Perhaps
	}
	return author
}

// compare works out the net change, and reports false if the path is back as it was. What cannot be read
// stays listed as its newest step has it.
func (c *foreignChange) compare(h *timeline.History, secrets *Secrets, withDiff bool) bool {
	before, beforeErr := h.Store.Finder(c.before).Find(c.Path)
	after, afterErr := h.Store.Finder(c.after).Find(c.Path)
	switch {
	case beforeErr != nil || afterErr != nil || before.Kind == store.Skipped || after.Kind == store.Skipped:
		return true
	case !before.HasContent() && !after.HasContent():
		return filepath.IsAbs(c.Path) || h.Project.Broad // no snapshot holds a captured path
	case before.Same(after):
		return false
	case !before.HasContent():
		c.Change.Change, before = store.Added.String(), store.Entry{}
	case !after.HasContent():
		c.Change.Change = store.Deleted.String()
		return true
	default:
		c.Change.Change = store.Modified.String()
	}
	diff := timeline.FileDiff{Change: timeline.Change{PathName: timeline.NamePath(c.Path)}, Old: before, New: after}
	if !withDiff || c.ignored || c.renamed || max(before.Size, after.Size) > reconcileDiffSize || secrets.OfDiff(diff) != "" {
		return true
	}
	var patch strings.Builder
	if h.WritePatch(&patch, diff) == nil {
		if _, hunks, isText := strings.Cut(patch.String(), "\n@@"); isText {
			c.Diff = "@@" + hunks
		}
	}
	return true
}
