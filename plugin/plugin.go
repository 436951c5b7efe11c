// Package plugin embeds the Claude Code plugin.
//
// Its hooks time out well after the hook's own deadline, because the client lets a call run
// without a word when it kills a hook. SessionEnd has no timeout: a plugin cannot raise that one.
package plugin

import (
	"embed"
	"encoding/json"
	"io/fs"
	"strings"
)

// The names by which Claude Code knows the plugin.
const (
	Name        = "check"
	Marketplace = "checkpoint"
	ID          = Name + "@" + Marketplace
)

// Binary is where the hooks expect the program, relative to the plugin's folder.
const Binary = "bin/checkpoint"

const manifestPath = ".claude-plugin/plugin.json"

// The mod's tests, and the types that the client generates beside the manifest, are left out.
//
//go:embed .claude-plugin/plugin.json hooks
var embedded embed.FS

// Files returns what to install, by slash-separated path, with version stamped into the manifest.
func Files(version string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(embedded, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(entry.Name(), ".test.") {
			return err
		}
		files[path], err = embedded.ReadFile(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	var manifest map[string]any
	if err := json.Unmarshal(files[manifestPath], &manifest); err != nil {
		return nil, err
	}
	if version != "" {
		manifest["version"] = version
	}
	files[manifestPath], err = json.MarshalIndent(manifest, "", "  ")
	return files, err
}
