package shell_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"checkpoint/internal/sandbox"
	"checkpoint/internal/shell"
)

// run runs a command in its scene. Its exit status does not matter: some cases fail on purpose.
func run(t *testing.T, command string, in shell.Context) error {
	t.Helper()
	cmd := exec.Command(sandbox.Program(t, "bash"), "-c", command)
	cmd.Dir = in.Dir
	cmd.Env = append(sandbox.Env(t), "HOME="+in.Home)
	for name, value := range in.Vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// repository is a scene whose project has changed and untracked files, and a linked worktree.
func repository(t *testing.T) shell.Context {
	t.Helper()
	sandbox.Program(t, "git")
	in := scene(t)
	must(t, run(t, `git init -q --template= -b main && git add . && git commit -qm first && git worktree add -q ../linked &&
		echo changed | tee a dir/c.log dir/untracked`, in))
	return in
}

// contents maps every file and link under root to its mode and content, and every folder to its mode.
func contents(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir // git keeps its own books there on every command
		}
		info, err := entry.Info()
		must(t, err)
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			bytes, err := os.ReadFile(path)
			must(t, err)
			content = string(bytes)
		}
		all[path] = info.Mode().String() + content
		return nil
	}))
	return all
}

func TestEveryPathThatReallyChangesWasPredicted(t *testing.T) {
	sandbox.Program(t, "perl")
	checked := 0
	try := func(command string, in shell.Context) {
		root := filepath.Dir(in.Dir)
		targets := shell.Analyze(command, in).Targets
		for _, target := range targets {
			if !strings.HasPrefix(target.Path, root+"/") {
				t.Fatalf("%s: not run, as it would leave its scene for %s", command, target.Path)
			}
		}
		before := contents(t, root)
		_ = run(t, command, in)
		after := contents(t, root)
		for path, content := range before {
			if after[path] == content {
				continue
			}
			checked++
			if !slices.ContainsFunc(targets, func(target shell.Target) bool { return strings.HasPrefix(path+"/", target.Path+"/") }) {
				t.Errorf("%s changed %s, but predicted only: %s", command, path, describe(targets, in))
			}
		}
	}
	for _, c := range append(syntaxCases(), programCases()...) {
		try(c.command, scene(t))
	}
	for _, c := range gitCases() {
		try(c.command, repository(t))
	}
	t.Logf("%d changed paths checked", checked)
	if checked < 150 {
		t.Errorf("only %d paths changed, so the commands cannot have run", checked)
	}
}
