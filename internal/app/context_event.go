package app

import (
	"context"
	"path/filepath"
	"strings"

	"checkpoint/internal/claude"
)

const dueCopyPrefix = "copy-"

// followConversation does what a checkpoint or a reset left for a later event of the session.
// With nothing to do it costs one failed open.
func (a *App) followConversation(_ context.Context, event claude.Event, _ *claude.Answer) {
	for _, path := range contextFilesIn(a.duePath(event.Session)) {
		if strings.HasPrefix(filepath.Base(path), dueCopyPrefix) {
			completeCopy(path)
		}
	}
}

// completeCopy adds to a copy what the transcript has gained. A fault is met again, and reported, by a reset.
func completeCopy(path string) {
	if link, err := readContextFile[copyLink](path); err == nil {
		if kept, err := link.shelf().Complete(link.Copy); err == nil && !kept.Final {
			return
		}
	}
	removeContextFile(path)
}
