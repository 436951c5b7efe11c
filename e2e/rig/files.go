package rig

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Path resolves a name against the project. An absolute one stays as it is.
func (l *Lab) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(l.Project, name)
}

// Write writes a file, and the folders above it.
func (l *Lab) Write(name, text string) {
	l.t.Helper()
	l.must(os.MkdirAll(filepath.Dir(l.Path(name)), 0o755))
	l.must(os.WriteFile(l.Path(name), []byte(text), 0o644))
}

// Read returns a file's text.
func (l *Lab) Read(name string) string {
	l.t.Helper()
	data, err := os.ReadFile(l.Path(name))
	l.must(err)
	return string(data)
}

// Exists reports whether anything has that name.
func (l *Lab) Exists(name string) bool {
	_, err := os.Lstat(l.Path(name))
	return err == nil
}

// Tree describes everything in a folder, .git included: for each path, its mode and its text or target.
func (l *Lab) Tree(dir string) map[string]string {
	l.t.Helper()
	files := os.DirFS(l.Path(dir))
	tree := map[string]string{}
	l.must(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var holds string
		switch {
		case info.Mode().IsRegular():
			holds = l.Read(filepath.Join(dir, name))
		case info.Mode()&fs.ModeSymlink != 0:
			holds, err = fs.ReadLink(files, name)
		}
		tree[name] = fmt.Sprint(info.Mode(), " ", holds)
		return err
	}))
	return tree
}

// SettingsPath returns the path of the person's Claude Code settings.
func (l *Lab) SettingsPath() string { return filepath.Join(l.ClaudeDir, "settings.json") }

// Settings returns the person's Claude Code settings.
func (l *Lab) Settings() map[string]any {
	l.t.Helper()
	settings := map[string]any{}
	if l.Exists(l.SettingsPath()) {
		l.must(json.Unmarshal([]byte(l.Read(l.SettingsPath())), &settings))
	}
	return settings
}

// SetSettings replaces some top-level keys of the person's Claude Code settings.
func (l *Lab) SetSettings(changes map[string]any) {
	l.t.Helper()
	settings := l.Settings()
	maps.Copy(settings, changes)
	l.writeJSON(l.SettingsPath(), settings)
}

// Transcript returns the path of a session's transcript.
func (l *Lab) Transcript(session string) string {
	l.t.Helper()
	found, err := fs.Glob(os.DirFS(l.ClaudeDir), "projects/*/"+session+".jsonl")
	if err != nil || len(found) != 1 {
		l.t.Fatalf("session %s has the transcripts %q (%v)", session, found, err)
	}
	return filepath.Join(l.ClaudeDir, found[0])
}

func (l *Lab) writeJSON(path string, value any) {
	l.t.Helper()
	data, err := json.MarshalIndent(value, "", "  ")
	l.must(err)
	l.Write(path, string(data))
}
