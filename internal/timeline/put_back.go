package timeline

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"checkpoint/internal/problem"
	"checkpoint/internal/store"
	"checkpoint/internal/worktree"
)

// PutBackRequest asks for one path to be made as some other history has it.
type PutBackRequest struct {
	// File's Path is as steps name it, so it may be outside the project. Its Kind is File or Absent.
	File    ImportedFile
	Summary string
	Finish  string // the command that does the same again
	Session string
	Force   bool
	DryRun  bool
}

// PutBack is a restore of one file whose content comes from elsewhere. It is a step like any other restore.
func (t *Timeline) PutBack(ctx context.Context, request PutBackRequest, progress worktree.Progress) (Reversed, error) {
	report, err := t.putBack(ctx, request, progress)
	if errors.Is(err, store.ErrNoRoom) {
		err = t.noRoom()
	}
	return report, explain(err)
}

func (t *Timeline) putBack(ctx context.Context, request PutBackRequest, progress worktree.Progress) (Reversed, error) {
	name := request.File.Path
	abs := t.abs(name)
	present, err := t.record(ctx, observation{look: Thorough, progress: progress, beforeReversal: true, settles: everyCall})
	if err != nil {
		return Reversed{}, err
	}
	p := t.newPlan(request.Summary, request.Force, request.DryRun)
	is, err := t.presentOf(ctx, p, present, name)
	if err != nil {
		return Reversed{}, err
	}
	const printIt = "print the version instead, and put it in place yourself"
	switch is.Kind {
	case store.Skipped:
		return Reversed{}, problem.New("nothing was changed: %s cannot be saved first: %s", name, is.Reason).Hint(printIt)
	case store.Dir:
		return Reversed{}, problem.New("nothing was changed: %s is a folder now", name).Hint(printIt)
	case store.Symlink:
		return Reversed{}, problem.New("nothing was changed: %s is a symbolic link now", name).Hint(printIt)
	default:
	}
	if above := nearestExisting(filepath.Dir(abs)); above != nil && !above.IsDir() {
		return Reversed{}, problem.New("nothing was changed: %s, on the way to %s, is not a folder now", above.Name(), name).Hint(printIt)
	}
	was, target, err := t.storeForeign(ctx, request.File)
	if err != nil {
		return Reversed{}, err
	}
	if was.Kind == store.File && is.Kind == store.File {
		was.Mode = is.Mode // the other history knows contents only
	}
	p.edit(abs, is, was)
	p.addMissingFolders(func(string) uint16 { return 0o755 })
	return t.carryOut(ctx, p, present, reversal{progress: progress, overwrites: true, Reversal: store.Reversal{
		Kind: store.RestoreStep, Session: request.Session, Target: target, Finish: request.Finish,
	}})
}

func nearestExisting(path string) os.FileInfo {
	info, err := os.Lstat(path)
	if err != nil && path != filepath.Dir(path) {
		return nearestExisting(filepath.Dir(path))
	}
	return info
}

// presentOf returns what a path is now. If the snapshot does not cover it, it is captured for the plan.
func (t *Timeline) presentOf(ctx context.Context, p *plan, present *draft, name string) (store.Entry, error) {
	abs := t.abs(name)
	if _, leftOut := t.coverage().Classifier().Classify(abs); !leftOut && !t.Project.Broad && !filepath.IsAbs(name) {
		if is, err := t.Store.Finder(present.head.Snapshot).Find(name); err != nil || is.Kind != store.Skipped {
			return is, err
		}
	}
	var err error
	p.captured = []string{abs}
	if p.capture, err = t.recapture(ctx, p.captured, true); err != nil {
		return store.Entry{}, err
	}
	return t.Store.Finder(p.capture).Find(worktree.CapturedName(abs, abs))
}

// storeForeign returns a file's entry, and a tree that keeps its content from being collected.
func (t *Timeline) storeForeign(ctx context.Context, file ImportedFile) (entry store.Entry, tree store.ID, err error) {
	if file.Kind == store.Absent {
		return entry, tree, nil
	}
	room, err := t.room(true)
	if err != nil {
		return entry, tree, err
	}
	entry = store.Entry{Kind: store.File, Mode: file.Mode & 0o777}
	writer := t.Store.NewWriter()
	writer.Limit(room.Large)
	err = writer.With(func(batch *store.Batch) (err error) {
		var fault error
		if entry.ID, entry.Size, fault, err = importContent(ctx, batch, file); fault != nil || err != nil {
			return errors.Join(fault, err)
		}
		tree, err = batch.Patch(store.ID{}, map[string]store.Entry{"content": entry})
		return err
	})
	return entry, tree, err
}
