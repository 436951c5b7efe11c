package timeline

import (
	"slices"

	"checkpoint/internal/store"
	"checkpoint/internal/worktree"
)

// altersFiles reports whether both sides of a delta are known and differ on disk.
func altersFiles(d store.Delta) bool {
	return d.Old.Kind != store.Skipped && d.New.Kind != store.Skipped && !d.Old.Same(d.New)
}

// crossesGap reports whether a delta is between a path that should have been saved and was not, and a known state.
func crossesGap(d store.Delta) bool {
	isGap := func(e, other store.Entry) bool {
		return e.Kind == store.Skipped && other.Kind != store.Skipped && (e.Reason.IsGap() || e.Reason == store.Special && other.HasContent())
	}
	return isGap(d.Old, d.New) || isGap(d.New, d.Old)
}

// listChanges names what deltas did, for people. A folder is named only if nothing in it is.
// The deltas are in the order of a walk, and their paths are as steps name them.
func listChanges(deltas []store.Delta) []store.Change {
	var changes []store.Change
	type content struct {
		id   store.ID
		kind store.Kind
	}
	deleted, added := map[content][]int{}, map[int]content{}
	for i, d := range deltas {
		was, now := d.Old, d.New
		if hasChild := i+1 < len(deltas) && store.Within(deltas[i+1].Path, d.Path); hasChild && was.Kind != now.Kind {
			if was.Kind == store.Dir {
				was = store.Entry{}
			} else if now.Kind == store.Dir {
				now = store.Entry{}
			}
		}
		change := store.Change{Path: d.Path, Kind: store.Modified, Flags: (was.Flags | now.Flags) & (store.Ignored | store.Folder)}
		switch {
		case was.Kind == store.Absent && now.Kind == store.Absent:
			continue
		case was.Kind == store.Absent:
			if change.Kind = store.Added; now.HasContent() && now.Size > 0 {
				added[len(changes)] = content{now.ID, now.Kind}
			}
		case now.Kind == store.Absent:
			if change.Kind = store.Deleted; was.HasContent() {
				key := content{was.ID, was.Kind}
				deleted[key] = append(deleted[key], len(changes))
			}
		}
		if !was.HasContent() && !now.HasContent() && (was.Kind == store.Dir || now.Kind == store.Dir) {
			change.Flags |= store.Folder
		}
		changes = append(changes, change)
	}
	for to := range changes {
		if key, ok := added[to]; ok && len(deleted[key]) > 0 {
			from := deleted[key][0]
			deleted[key] = deleted[key][1:]
			changes[to].Other, changes[from].Other = changes[from].Path, changes[to].Path
		}
	}
	return changes
}

// capturedDeltas compares two captured trees. The paths that it returns are as steps name them.
func (h *History) capturedDeltas(before, after store.ID) ([]store.Delta, error) {
	deltas, err := h.Store.Diff(before, after)
	for i := range deltas {
		deltas[i].Path = h.locate(worktree.CapturedPath(deltas[i].Path))
	}
	return deltas, err
}

// addCaptured adds the changes to captured paths, which know better than a snapshot that left them out.
func addCaptured(changes []store.Change, captured []store.Delta) []store.Change {
	captured = slices.DeleteFunc(slices.Clone(captured), func(d store.Delta) bool { return !altersFiles(d) && !crossesGap(d) })
	if len(captured) == 0 {
		return changes
	}
	known := make(map[string]bool, len(captured))
	for _, d := range captured {
		known[d.Path] = true
	}
	return append(slices.DeleteFunc(changes, func(c store.Change) bool { return known[c.Path] }), listChanges(captured)...)
}

// findCaptured returns what a captured tree holds at an absolute path, and whether it speaks for that path at all.
func findCaptured(finder *store.Finder, targets []store.Path, abs string) (store.Entry, bool, error) {
	for _, target := range targets {
		if store.Within(abs, string(target)) {
			entry, err := finder.Find(worktree.CapturedName(string(target), abs))
			return entry, true, err
		}
	}
	return store.Entry{}, false, nil
}

func toPaths(paths []string) []store.Path {
	var converted []store.Path
	for _, path := range paths {
		converted = append(converted, store.Path(path))
	}
	return converted
}

func fromPaths(paths []store.Path) []string {
	var converted []string
	for _, path := range paths {
		converted = append(converted, string(path))
	}
	return converted
}

func withinAny[P ~string](path string, dirs []P) bool {
	return slices.ContainsFunc(dirs, func(dir P) bool { return store.Within(path, string(dir)) })
}
