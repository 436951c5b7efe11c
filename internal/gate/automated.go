package gate

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"checkpoint/internal/safefile"
)

// automatedFor bounds the wait between a mod's word and the prompt's hook, which is long if the prompt is queued.
const automatedFor = time.Hour

// MarkAutomated says that no person typed the prompt that a session is about to submit.
// A mod knows this and a hook does not. Only a digest of the prompt is kept.
func (g Gate) MarkAutomated(session, prompt string) error {
	marker := g.automated(session, prompt)
	entries, _ := os.ReadDir(filepath.Dir(marker)) // what cannot be swept now is swept next time
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > automatedFor {
			_ = os.Remove(filepath.Join(filepath.Dir(marker), entry.Name()))
		}
	}
	return safefile.Write(marker, nil, safefile.Atomic)
}

// TakeAutomated reports whether a prompt was marked, and removes the mark.
func (g Gate) TakeAutomated(session, prompt string) bool {
	marker := g.automated(session, prompt)
	info, err := os.Lstat(marker)
	if err != nil {
		return false
	}
	_ = os.Remove(marker) // a mark that stays only keeps a pause in place, and expires
	return time.Since(info.ModTime()) <= automatedFor
}

func (g Gate) automated(session, prompt string) string {
	prompt = strings.TrimSpace(prompt)
	prompt = prompt[:min(len(prompt), 4096)] // the hook cuts long prompts
	return filepath.Join(g.dir, "automated", digest(session+"\x00"+prompt))
}

// AutomatedMarks returns the files that [Gate.MarkAutomated] made and nothing has taken.
func (g Gate) AutomatedMarks() (paths []string) {
	dir := filepath.Dir(g.automated("", ""))
	entries, _ := os.ReadDir(dir) // there may be none
	for _, entry := range entries {
		if len(entry.Name()) == len(digest("")) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
