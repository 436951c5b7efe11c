package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"checkpoint/internal/config"
	"checkpoint/internal/safefile"
)

// SessionNote returns the file that says which project a session is in.
func SessionNote(settings config.Settings, session string) string {
	return sessionPath(settings, session)
}

// SessionNotes returns all such files.
func SessionNotes(settings config.Settings) (paths []string) {
	entries, _ := os.ReadDir(sessionsDir(settings))
	for _, entry := range entries {
		if IsFileName(entry.Name()) {
			paths = append(paths, filepath.Join(sessionsDir(settings), entry.Name()))
		}
	}
	return paths
}

// IsFileName reports whether [FileName] could have made name.
func IsFileName(name string) bool {
	digits := name[strings.LastIndexByte(name, '-')+1:]
	return len(digits) == 16 && strings.Trim(digits, "0123456789abcdef") == ""
}

// Places returns the place of every project in the state folder. One that no longer says whose it is has no Root.
func Places(settings config.Settings) ([]Project, error) {
	places, err := All(settings)
	dir := filepath.Join(settings.Home, "projects")
	entries, _ := os.ReadDir(dir) // All reports the fault
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() && IsFileName(entry.Name()) && !slices.ContainsFunc(places, func(p Project) bool { return p.Dir == path }) {
			places = append(places, Project{Dir: path})
		}
	}
	return places, err
}

// HistoryFiles returns the files and folders that hold the project's history.
func (p Project) HistoryFiles() (paths []string) {
	entries, _ := os.ReadDir(p.Dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "store.db") || name == "index" || name == "artifacts" || strings.HasPrefix(name, safefile.StagedPrefix) {
			paths = append(paths, filepath.Join(p.Dir, name))
		}
	}
	return paths
}

// SetAside returns the files of the project's damaged databases.
func (p Project) SetAside() []string {
	return slices.DeleteFunc(p.HistoryFiles(), func(path string) bool { return !strings.HasPrefix(path, p.StorePath()+".damaged-") })
}

// DeleteHistory deletes all that we wrote for the project, but for the person's ignore rules.
// The caller holds the project's lock, and has closed its database. A recorder then exits by itself.
func (p Project) DeleteHistory() (err error) {
	for _, path := range p.HistoryFiles() {
		err = errors.Join(err, os.RemoveAll(path))
	}
	if err != nil {
		return err
	}
	if !exists(p.RulesPath()) {
		if err := os.Remove(filepath.Join(p.Dir, "root")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// These are empty, and some systems delete no file that is open. The folder stays if it holds anything else.
	for _, name := range []string{"recorder.sock", "recorder.lock", "lock", ""} {
		_ = os.Remove(filepath.Join(p.Dir, name))
	}
	return nil
}
