// Package e2e tests the real binary with the real Claude Code. Only the model is a stand-in: see package rig.
package e2e

import (
	"os"
	"testing"

	"checkpoint/e2e/rig"
	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) {
	rig.Isolate()
	sandbox.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newShop returns a lab whose project is a git repository that holds what git cannot give back:
// an ignored secret, an uncommitted edit and an untracked test.
func newShop(t *testing.T) *rig.Lab {
	t.Helper()
	lab := rig.New(t)
	git := sandbox.Program(t, "git")
	lab.Write(".gitignore", ".env\n")
	lab.Write("cart.py", "def total(price):\n    return price\n")
	lab.Write("tests/test_cart.py", "assert total(1) == 1\n")
	lab.Run(git, "init", "-q")
	lab.Run(git, "add", ".")
	lab.Run(git, "-c", "maintenance.auto=false", "commit", "-qm", "Start the shop")

	lab.Write("cart.py", "def total(price, tax):\r\n    return price + tax\r\n")
	lab.Write(".env", "TOKEN=only-here\n")
	lab.Write("tests/run all.sh", "#!/bin/sh\n")
	must(t, os.Chmod(lab.Path(".env"), 0o600))
	must(t, os.Chmod(lab.Path("tests/run all.sh"), 0o755))
	must(t, os.Symlink("test_cart.py", lab.Path("tests/latest")))
	must(t, os.Mkdir(lab.Path("tests/empty"), 0o755))
	return lab
}

// A step is an entry of `log --json`.
type step struct {
	Kind, Session, Call, Tool, Summary string
	Uncertain, Unprotected             bool
	Changes                            []struct{ Path, Change string }
}

// steps returns the project's steps, newest first.
func steps(lab *rig.Lab) []step {
	var all []step
	lab.CheckpointJSON(&all, "log")
	return all
}

func checkTree(t *testing.T, got, want map[string]string) {
	t.Helper()
	for name := range want {
		if got[name] != want[name] {
			t.Errorf("%s is %q, want %q", name, got[name], want[name])
		}
	}
	for name := range got {
		if _, wanted := want[name]; !wanted {
			t.Errorf("%s should not exist", name)
		}
	}
}
