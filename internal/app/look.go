package app

import (
	"context"
	"io"

	"checkpoint/internal/timeline"
)

// Log returns steps, newest first. request.Path is absolute, or relative to the caller's folder.
func (a *App) Log(ctx context.Context, request timeline.LogRequest) ([]timeline.Step, error) {
	a.catchUp(ctx, recordRequest{})
	if request.Path != "" {
		request.Path = a.PathName(request.Path)
	}
	return orNone(read(a, func(h *timeline.History) ([]timeline.Step, error) { return h.Log(request) }))
}

// Checkpoints returns the project's checkpoints, oldest first.
func (a *App) Checkpoints() ([]timeline.Checkpoint, error) {
	return orNone(read(a, (*timeline.History).Checkpoints))
}

// Files returns the files of a REF that match a glob.
func (a *App) Files(ctx context.Context, ref, glob string) ([]timeline.File, error) {
	return read(a, func(h *timeline.History) ([]timeline.File, error) {
		moments, err := a.resolve(ctx, h, ref)
		if err != nil {
			return nil, err
		}
		return h.Files(moments[0], glob)
	})
}

// Show writes a file's exact bytes at a REF.
func (a *App) Show(ctx context.Context, w io.Writer, ref, path string) (timeline.File, error) {
	name := a.PathName(path)
	return read(a, func(h *timeline.History) (timeline.File, error) {
		moments, err := a.resolve(ctx, h, ref)
		if err != nil {
			return timeline.File{}, err
		}
		entry, err := h.FindFile(moments[0], name)
		if err != nil {
			return timeline.File{}, err
		}
		file := timeline.ViewFile(name, entry)
		if file.Stale {
			a.warn(name + " kept changing, so this version may be older than " + ref)
		}
		return file, h.CopyFile(w, name, entry)
	})
}
