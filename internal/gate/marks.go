package gate

import (
	"os"
	"path/filepath"
)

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
