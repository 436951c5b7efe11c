package rig

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"checkpoint/internal/sandbox"
)

// Binary returns the path of the binary under test.
func Binary(t testing.TB) string {
	t.Helper()
	if err := readSources(); err != nil {
		t.Fatal(err)
	}
	return sandbox.Binary(t)
}

// readSources keeps `go test` from reusing a result after the product has changed.
// It notices what the test process reads, but not what the build does.
var readSources = sync.OnceValue(func() error {
	module, err := sandbox.Go("list", "-m", "-f", "{{.Dir}}").Output()
	for _, dir := range []string{"cmd", "internal", "plugin"} {
		if err == nil {
			err = filepath.WalkDir(filepath.Join(strings.TrimSpace(string(module)), dir),
				func(_ string, _ fs.DirEntry, err error) error { return err })
		}
	}
	return err
})
