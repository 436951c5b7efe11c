package watch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"checkpoint/internal/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileBelow(t *testing.T) (top, file string) {
	t.Helper()
	top = sandbox.Dir(t)
	file = filepath.Join(top, "a/b/file")
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, nil, 0o644))
	return top, file
}

func ticksWithin(ticks <-chan struct{}, wait time.Duration) bool {
	select {
	case <-ticks:
		return true
	case <-time.After(wait):
		return false
	}
}

func TestDisplacedIsSilentUntilTheFileGoes(t *testing.T) {
	for name, displace := range map[string]func(top, file string) error{
		"deleted":              func(_, file string) error { return os.Remove(file) },
		"moved":                func(top, file string) error { return os.Rename(file, top+"/elsewhere") },
		"replaced":             func(_, file string) error { return os.Rename(file+"-neighbour", file) },
		"a folder above moved": func(top, _ string) error { return os.Rename(top+"/a", top+"/elsewhere") },
		"all deleted":          func(top, _ string) error { return os.RemoveAll(top) },
	} {
		t.Run(name, func(t *testing.T) {
			top, file := fileBelow(t)
			held, err := os.Open(file) // as a listener holds its socket
			must(t, err)
			defer held.Close()
			ticks := Displaced(t.Context(), file, time.Millisecond)
			if !ticksWithin(ticks, time.Minute) {
				t.Fatal("there was no first tick")
			}
			must(t, os.WriteFile(file+"-neighbour", nil, 0o644))
			if ticksWithin(ticks, 50*time.Millisecond) {
				t.Fatal("it ticked with the file in its place")
			}
			if must(t, displace(top, file)); !ticksWithin(ticks, time.Minute) {
				t.Error("it did not tick")
			}
		})
	}
}

func TestDisplacedKeepsTickingWhereItCannotWatch(t *testing.T) {
	top, _ := fileBelow(t)
	must(t, os.Symlink("a", top+"/link"))
	for _, path := range []string{top + "/link/b/file", top + "/missing"} {
		ticks := Displaced(t.Context(), path, time.Millisecond)
		for n := range 3 {
			if !ticksWithin(ticks, time.Minute) {
				t.Fatalf("%s: it stopped after %d ticks", path, n)
			}
		}
	}
}
