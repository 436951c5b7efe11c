package shell_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"checkpoint/internal/sandbox"
	"checkpoint/internal/shell"
)

// scene makes a small tree, and returns the context of a command that runs in its project, p.
func scene(t testing.TB) shell.Context {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the scene needs links and POSIX paths")
	}
	root := sandbox.Dir(t)
	for _, name := range []string{
		"p/a", "p/b", "p/x.log", "p/y.log", "p/.hidden.log", "p/two words", "p/dir/a", "p/dir/c.log", "p/dir/deep/d",
		"home/notes", "out/file", "out/data/e",
	} {
		write(t, filepath.Join(root, name), "text of "+name+"\n")
	}
	must(t, os.Mkdir(filepath.Join(root, "p/empty"), 0o755))
	must(t, os.Symlink("../out/file", filepath.Join(root, "p/link")))
	must(t, os.Symlink(filepath.Join(root, "out/data"), filepath.Join(root, "p/dirlink")))
	return shell.Context{
		Dir:  filepath.Join(root, "p"),
		Home: filepath.Join(root, "home"),
		Vars: map[string]string{"OUT": filepath.Join(root, "out"), "PAIR": "a b"},
	}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// describe gives targets as "delete a, overwrite ../out/...", sorted by path. Dots mark a partial one.
func describe(targets []shell.Target, in shell.Context) string {
	targets = slices.SortedFunc(slices.Values(targets), func(a, b shell.Target) int { return strings.Compare(a.Path, b.Path) })
	var parts []string
	for _, target := range targets {
		path, _ := filepath.Rel(in.Dir, target.Path)
		if target.Partial {
			path += "/..."
		}
		parts = append(parts, target.Action.String()+" "+path)
	}
	return strings.Join(parts, ", ")
}
