package worktree

import (
	"context"
	"errors"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"checkpoint/internal/store"
)

// CaptureLimit is how much one targeted capture reads.
const CaptureLimit = 1 << 30

// A captured tree has one entry for each captured path that existed, named by the whole path.
var (
	escapePath   = [...]string{"%", "%25", "/", "%2F"}
	unescapePath = [...]string{"%25", "%", "%2F", "/"}
)

// CapturedName returns the path, in a captured tree, of abs, which is at or below the captured path target.
func CapturedName(target, abs string) string {
	return strings.NewReplacer(escapePath[:]...).Replace(target) + abs[len(target):]
}

// CapturedPath is the inverse of [CapturedName].
func CapturedPath(name string) string {
	target, rest, deeper := strings.Cut(name, "/")
	if target = strings.NewReplacer(unescapePath[:]...).Replace(target); deeper {
		return join(target, rest)
	}
	return target
}

// Outermost returns the paths sorted, less those that lie below another.
func Outermost(paths []string) []string {
	set := make(map[string]bool, len(paths))
	for _, p := range paths {
		set[p] = true
	}
	var outer []string
	for p := range set {
		below := false
		for up := p; up != path.Dir(up) && !below; up = path.Dir(up) {
			below = set[path.Dir(up)]
		}
		if !below {
			outer = append(outer, p)
		}
	}
	slices.Sort(outer)
	return outer
}

// Captured is the result of a targeted capture.
type Captured struct {
	Tree  store.ID
	Paths []string // those that Tree speaks for: one that it lacks did not exist
	Gaps  []Gap    // what exists at or below the targets and could not be saved, derived and excluded paths aside
}

// Capture saves paths that the project's snapshot does not cover, none of which is below another.
// It stops at [CaptureLimit], at room bytes stored, or when ctx ends, and reports the rest as gaps.
// If wholeProject is false the project has no snapshot, so its folder is captured like any other.
func Capture(ctx context.Context, s *store.Store, coverage Coverage, targets []string, room int64, wholeProject bool) (Captured, error) {
	c := capture{store: s, rules: coverage.load(), scopes: map[string]*scope{}, allowance: CaptureLimit, room: room, wholeProject: wholeProject}
	var entries []store.Entry
	for _, target := range targets {
		entry, err := c.one(ctx, target)
		if errors.Is(err, store.ErrNoRoom) || err != nil && ctx.Err() != nil {
			if _, err := lstat(target); !isGone(err) {
				c.Gaps = append(c.Gaps, Gap{Path: target, Reason: store.NoRoom, Size: c.lastSize})
			}
			continue
		}
		if err != nil {
			return Captured{}, err
		}
		if entry.Kind == store.Skipped {
			continue
		}
		if c.Paths = append(c.Paths, target); entry.Kind != store.Absent {
			entry.Name = CapturedName(target, target)
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	err := s.Write(func(batch *store.Batch) (err error) {
		c.Tree, err = batch.PutTree(entries, store.ID{})
		return err
	})
	return c.Captured, err
}

type capture struct {
	Captured
	store        *store.Store
	rules        *rules
	scopes       map[string]*scope // by folder; nil for one that is left out
	allowance    int64
	room         int64
	wholeProject bool
	lastSize     int64 // of the newest target, if it was measured
}

func (c *capture) one(ctx context.Context, target string) (store.Entry, error) {
	leftOut := store.Entry{Kind: store.Skipped}
	c.lastSize = 0
	parent := filepath.ToSlash(filepath.Dir(target))
	if parent == target {
		return leftOut, store.ErrNoRoom
	}
	in := c.scopeOf(parent)
	if in == nil {
		return leftOut, nil
	}
	rules := *c.rules
	w := newWalker(ctx, &rules)
	if w.capturing = true; !c.wholeProject && store.Within(rules.Root, target) {
		rules.Root = ""
	}
	at := place{path: parent, fresh: true}
	entry := listed{name: path.Base(target)}
	entry.status, entry.err = lstat(target)
	n, _ := w.update(nil, entry, at.child(entry.name), in, true)
	if n == nil {
		// It will be created: as a file, for all we know.
		if c.rules.judge(in, target, false)&excluded != 0 {
			return leftOut, nil
		}
		return store.Entry{}, nil
	}
	if err := ctx.Err(); err != nil {
		return leftOut, err
	}

	holder := &node{folder: &folder{children: []*node{n}}}
	r := &reader{ctx: ctx, walker: w, writer: c.store.NewWriter()}
	r.gather(holder.folder, at)
	if c.lastSize = r.total; r.total > c.allowance {
		return leftOut, store.ErrNoRoom
	}
	c.allowance -= r.total
	err := r.readAll(Room{Small: c.room, Large: c.room, Hopeless: math.MaxInt64})
	if c.room -= r.writer.Written(); err != nil {
		return leftOut, err
	}
	if n.Kind == store.Absent {
		return store.Entry{}, nil
	}
	err = r.writer.With(func(batch *store.Batch) error {
		if n.folder == nil {
			return nil
		}
		return encode(batch, n)
	})
	for _, gap := range appendGaps(nil, n, target) {
		if gap.Reason.IsGap() {
			c.Gaps = append(c.Gaps, gap)
		}
	}
	return n.Entry, err
}

// Classifier judges paths by the ignore rules as they are now, whether or not the paths exist.
// It is not safe for concurrent use.
type Classifier struct{ capture capture }

// Classifier returns a Classifier.
func (c Coverage) Classifier() *Classifier {
	return &Classifier{capture{rules: c.load(), scopes: map[string]*scope{}}}
}

// Classify reports whether git ignores a file, and whether snapshots leave it out as derived or excluded.
// One that is left out counts as ignored.
func (c *Classifier) Classify(file string) (ignored, leftOut bool) {
	in := c.capture.scopeOf(filepath.ToSlash(filepath.Dir(file)))
	if in == nil {
		return true, true
	}
	verdict := c.capture.rules.judge(in, file, false)
	return in.ignored || in.raw || verdict&(matched|excluded) != 0, verdict&excluded != 0
}

// scopeOf returns the scope inside a folder, or nil if it or a folder above it is never saved.
func (c *capture) scopeOf(dir string) *scope {
	if known, ok := c.scopes[dir]; ok {
		return known
	}
	has := func(name string) bool {
		_, err := lstat(join(dir, name))
		return err == nil
	}
	n := &node{Entry: store.Entry{Name: path.Base(dir)}}
	parent := filepath.ToSlash(filepath.Dir(dir))
	var inner *scope
	if dir == c.rules.Root || parent == dir {
		inner = c.rules.enter(nil, dir, n, has)
	} else if outer := c.scopeOf(parent); outer != nil && !isSystemFolder(dir) {
		if n.marks = c.rules.judge(outer, dir, true); outer.ignored || n.is(matched) {
			n.Flags = store.Ignored
		}
		if c.rules.reasonToSkip(n, dir, true) == 0 && (n.is(kept) || !hasDerivedMarker(has)) {
			inner = c.rules.enter(outer, dir, n, has)
		}
	}
	c.scopes[dir] = inner
	return inner
}
