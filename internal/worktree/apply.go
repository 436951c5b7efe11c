package worktree

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"checkpoint/internal/safefile"
	"checkpoint/internal/store"
)

const stagedSuffixLength = 16

// Edit changes one path from what a snapshot of the present says is there.
type Edit struct {
	Path     string
	From, To store.Entry
}

// Applier changes files. It stages every new file before it replaces or deletes any, never writes through a
// link, and looks at each file again just before it goes.
type Applier struct {
	Store    *store.Store
	Progress Progress
	// Rescue is called for a path that no longer matches Edit.From. It saves what is there now and returns
	// that, or an error to have the path left alone.
	Rescue func(Edit) (store.Entry, error)
	// Displaced, if set, returns where to copy a file that is about to go, or nil.
	Displaced func(Edit) io.WriteCloser
}

// Failure is an edit that was not made.
type Failure struct {
	Edit
	Err error
}

// ErrNotEmpty is the failure of a folder that was to go, and holds something that was not.
var ErrNotEmpty = errors.New("the folder holds other files")

type application struct {
	Applier
	edits    []Edit
	staged   []string // by edit
	failed   []error  // by edit
	unlocked *unlockedFolders
	dirs     *folders
	created  []string
}

// Apply makes the edits and returns those that failed. If it returns an error, it has changed no file.
func (a Applier) Apply(ctx context.Context, edits []Edit) ([]Failure, error) {
	edits = slices.SortedFunc(slices.Values(edits), func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	run := &application{Applier: a, edits: edits, staged: make([]string, len(edits)), failed: make([]error, len(edits)), unlocked: &unlockedFolders{}}
	run.dirs = &folders{unlocked: run.unlocked}
	defer run.dirs.close()

	run.makeFreeFolders()
	err := run.stageAll(ctx)
	if err == nil {
		run.commit()
	}
	for _, staged := range run.staged {
		if staged != "" {
			_ = run.dirs.in(staged, (*os.Root).Remove) // one that stays is swept by the next scan
		}
	}
	if err != nil {
		for _, dir := range slices.Backward(run.created) {
			_ = run.dirs.in(dir, (*os.Root).Remove)
		}
		run.unlocked.relock()
		return nil, err
	}
	run.unlocked.relock()
	run.setFolderModes()

	var failures []Failure
	for i, err := range run.failed {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // its path is that of a staged file
		}
		if err != nil {
			failures = append(failures, Failure{edits[i], err})
		}
	}
	return failures, nil
}

// makeFreeFolders makes the folders that displace nothing, so that most files are staged where they will stay.
func (a *application) makeFreeFolders() {
	for _, edit := range a.edits {
		if edit.To.Kind == store.Dir && edit.From.Kind == store.Absent && a.makeFolder(edit) == nil {
			a.created = append(a.created, edit.Path)
		}
	}
}

// makeFolder comes as near to the final mode as filling the folder allows, in case we are killed before setting it.
func (a *application) makeFolder(edit Edit) error {
	return a.dirs.in(edit.Path, func(dir *os.Root, name string) error { return dir.Mkdir(name, fileMode(edit.To.Mode).Perm()|0o700) })
}

func (a *application) stageAll(ctx context.Context) error {
	var total int64
	var done, next atomic.Int64
	for _, edit := range a.edits {
		if edit.To.HasContent() {
			total += edit.To.Size
		}
	}
	count := func(n int) {
		if sum := done.Add(int64(n)); a.Progress != nil {
			a.Progress(sum, total)
		}
	}
	const run = 64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), 4, len(a.edits)/run+1) {
		group.Go(func() error {
			dirs := &folders{unlocked: a.unlocked}
			defer dirs.close()
			for start := int(next.Add(run)) - run; start < len(a.edits); start = int(next.Add(run)) - run {
				for i := start; i < min(start+run, len(a.edits)) && ctx.Err() == nil; i++ {
					if !a.edits[i].To.HasContent() {
						continue
					}
					if a.failed[i] = a.stage(ctx, dirs, i, count); stopsEverything(a.failed[i]) {
						return fmt.Errorf("cannot write %s: %w", a.edits[i].Path, a.failed[i])
					}
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func stopsEverything(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) ||
		errors.Is(err, store.ErrDamaged) || errors.Is(err, context.Canceled)
}

// stage writes an edit's new content under a temporary name, in the nearest real folder to where it belongs.
func (a *application) stage(ctx context.Context, dirs *folders, i int, count func(int)) error {
	edit := a.edits[i]
	parent := path.Dir(edit.Path)
	for _, err := dirs.open(parent); err != nil && parent != path.Dir(parent); _, err = dirs.open(parent) {
		if !isGone(err) && !errors.Is(err, errNotAFolder) {
			return err
		}
		parent = path.Dir(parent)
	}
	a.staged[i] = join(parent, safefile.StagedPrefix+rand.Text()[:stagedSuffixLength])
	return dirs.in(a.staged[i], func(dir *os.Root, name string) error {
		if edit.To.Kind == store.Symlink {
			target, err := a.Store.Read(edit.To.ID)
			if err != nil {
				return err
			}
			return dir.Symlink(string(target), name)
		}
		file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		err = a.Store.Copy(&countingWriter{ctx, file, count}, edit.To.ID)
		if err == nil {
			err = file.Chmod(fileMode(edit.To.Mode))
		}
		return errors.Join(err, file.Close())
	})
}

type countingWriter struct {
	ctx   context.Context
	file  io.Writer
	count func(int)
}

func (c *countingWriter) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	c.count(len(data))
	return c.file.Write(data)
}

// commit removes what is to go, deepest first, then puts in what is to come, parents first.
// In that order a rename that changes only case works where the file system ignores case.
func (a *application) commit() {
	for i, edit := range slices.Backward(a.edits) {
		replaced := edit.From.HasContent() && edit.To.HasContent() || edit.From.Kind == edit.To.Kind
		if a.failed[i] == nil && edit.From.Kind != store.Absent && !replaced {
			if a.failed[i] = a.remove(edit); a.failed[i] == nil {
				a.edits[i].From = store.Entry{}
			}
		}
	}
	for i, edit := range a.edits {
		switch {
		case a.failed[i] != nil:
		case edit.To.Kind == store.Dir:
			if _, err := a.dirs.open(edit.Path); err != nil {
				a.failed[i] = a.makeFolder(edit)
			}
		case edit.To.HasContent():
			if a.failed[i] = a.replace(edit, a.staged[i]); a.failed[i] == nil {
				a.staged[i] = ""
			}
		}
	}
}

func (a *application) remove(edit Edit) error {
	if edit.From.Kind == store.Dir {
		a.dirs.close()
		err := a.dirs.in(edit.Path, func(dir *os.Root, name string) error {
			if info, err := dir.Lstat(name); err != nil || !info.IsDir() {
				return errors.Join(err, errNotAFolder)
			}
			return dir.Remove(name)
		})
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case errors.Is(err, fs.ErrExist):
			return ErrNotEmpty
		}
		return err
	}
	if err := a.recheck(edit); err != nil {
		return err
	}
	if err := a.dirs.in(edit.Path, (*os.Root).Remove); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (a *application) replace(edit Edit, staged string) error {
	if _, err := a.dirs.open(path.Dir(edit.Path)); err != nil {
		return err
	}
	if err := a.recheck(edit); err != nil {
		return err
	}
	return a.dirs.in(edit.Path, func(dir *os.Root, name string) error {
		if path.Dir(staged) != path.Dir(edit.Path) {
			return os.Rename(staged, edit.Path)
		}
		return dir.Rename(path.Base(staged), name)
	})
}

// recheck makes sure that whatever is at the edit's path right now has been saved.
func (a *application) recheck(edit Edit) error {
	for range 3 {
		same, err := a.matches(edit)
		if same || err != nil {
			return err
		}
		if edit.From, err = a.Rescue(edit); err != nil {
			return err
		}
		if !edit.From.HasContent() && edit.From.Kind != store.Absent {
			return errors.New("something else took its place meanwhile")
		}
	}
	return errors.New("another process keeps changing it")
}

// matches reads the file, and so also makes its plain copy.
func (a *application) matches(edit Edit) (bool, error) {
	before, err := lstat(edit.Path)
	switch {
	case isGone(err):
		return true, nil // nothing is there to lose
	case err != nil:
		return false, err
	case before.isLink():
		target, err := os.Readlink(edit.Path)
		return edit.From.Kind == store.Symlink && store.Sum([]byte(target)) == edit.From.ID, err
	case !before.isFile() || edit.From.Kind != store.File || before.size != edit.From.Size || before.mode != edit.From.Mode:
		return false, nil
	}
	h, err := openFile(edit.Path)
	if err != nil {
		return false, err
	}
	defer h.Close()
	sum := sha256.New()
	var sink io.Writer = sum
	if a.Displaced != nil {
		if plain := a.Displaced(edit); plain != nil {
			defer plain.Close()
			sink = io.MultiWriter(sum, plain)
		}
	}
	buffer := copyBuffers.Get().(*[]byte)
	defer copyBuffers.Put(buffer)
	if _, err := io.CopyBuffer(sink, h, *buffer); err != nil {
		return false, err
	}
	after, err := lstat(edit.Path)
	return err == nil && after == before && store.ID(sum.Sum(nil)) == edit.From.ID, nil
}

var copyBuffers = sync.Pool{New: func() any { return new(make([]byte, 128<<10)) }}

// setFolderModes comes last and goes deepest first, since a mode may shut us out.
func (a *application) setFolderModes() {
	for i, edit := range slices.Backward(a.edits) {
		if edit.To.Kind != store.Dir || a.failed[i] != nil {
			continue
		}
		dir, err := a.dirs.open(edit.Path)
		if err == nil {
			err = dir.Chmod(".", fileMode(edit.To.Mode))
		}
		a.failed[i] = err
	}
}
