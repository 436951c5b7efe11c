package app

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"checkpoint/internal/problem"
	"checkpoint/internal/project"
	"checkpoint/internal/safefile"
)

// The folder "context" of the state folder holds small JSON files:
//
//	copies/CHECKPOINT   which copy of the conversation is that checkpoint's
//	due/SESSION/...     what a later event of that session has to do; absent if there is nothing
//	held/SESSION/...    automated prompts that came during a pause
//	resets/TASK         the task's recent resets
//	mods/SESSION        the mod's sign of life
const contextFormat = 1

func (a *App) contextPath(parts ...string) string {
	return filepath.Join(append([]string{a.Settings.Home, "context"}, parts...)...)
}

// contextFileName makes an id that came from outside safe as a file's name.
func contextFileName(id string) string { return project.FileName(id, id) }

func (a *App) duePath(session string, name ...string) string {
	return a.contextPath(append([]string{"due", contextFileName(session)}, name...)...)
}

type contextFile[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func writeContextFile[T any](path string, value T, durability safefile.Durability) error {
	data, err := json.Marshal(contextFile[T]{contextFormat, value})
	if err != nil {
		return err
	}
	// Another process may remove the folder, finding it empty, just after we have made it.
	if err = safefile.Write(path, data, durability); errors.Is(err, fs.ErrNotExist) {
		err = safefile.Write(path, data, durability)
	}
	return err
}

func readContextFile[T any](path string) (T, error) {
	var file contextFile[T]
	data, err := os.ReadFile(path)
	if err != nil {
		return file.Value, err
	}
	if err = json.Unmarshal(data, &file); file.Format > contextFormat {
		err = problem.New("%s was written by a newer version", path).Hint("upgrade checkpoint")
	}
	return file.Value, err
}

// removeContextFile removes a file, and its folder if that leaves it empty. It reports whether this call removed it.
func removeContextFile(path string) bool {
	removed := os.Remove(path) == nil
	_ = os.Remove(filepath.Dir(path)) // fails while it holds anything
	return removed
}

// contextFilesIn returns the paths in a folder, but for files that are still being written.
func contextFilesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // no folder, no files
	var paths []string
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
