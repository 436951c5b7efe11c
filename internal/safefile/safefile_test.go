package safefile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"checkpoint/internal/safefile"
	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

func TestWriteMakesPrivateFolders(t *testing.T) {
	for _, durability := range []safefile.Durability{safefile.Atomic, safefile.Synced} {
		top := filepath.Join(sandbox.Dir(t), "a")
		path := filepath.Join(top, "b", "file")
		if err := safefile.Write(path, []byte("whole"), durability); err != nil {
			t.Fatal(err)
		}
		if data, _ := os.ReadFile(path); string(data) != "whole" {
			t.Errorf("got %q", data)
		}
		for name, want := range map[string]os.FileMode{top: 0o700, filepath.Dir(path): 0o700, path: 0o600} {
			if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want && runtime.GOOS != "windows" {
				t.Errorf("%s: %v, %v", name, info, err)
			}
		}
	}
}

func TestFailedStreamLeavesTheOldFileAlone(t *testing.T) {
	path, full := filepath.Join(sandbox.Dir(t), "file"), errors.New("full")
	if err := safefile.Write(path, []byte("old"), safefile.Atomic); err != nil {
		t.Fatal(err)
	}
	err := safefile.Stream(path, safefile.FileMode, safefile.Synced, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return full
	})
	data, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, full) || string(data) != "old" || len(entries) != 1 {
		t.Errorf("got %v, %q and %v", err, data, entries)
	}
}
