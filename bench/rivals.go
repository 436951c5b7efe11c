package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A rival is another tool that keeps snapshots of its own copy of the tree.
type rival struct {
	tool
	*tree
	name  string
	store string
}

type tool interface {
	snapshot() (id string, took time.Duration)
	restore(id string) time.Duration
	// list returns a line for each path in a snapshot.
	list(id string) string
}

// newRivals returns shadow git, and then the others that are on PATH.
func (b *bench) newRivals() []rival {
	rivals := []rival{b.newGit(b.newCopy(), true)}
	if onPath("jj") {
		rivals = append(rivals, b.newJJ(b.newCopy()))
	}
	if onPath("restic") {
		rivals = append(rivals, b.newRestic(b.newCopy()))
	}
	return rivals
}

// snapshotAfterEdit makes the next edit, and returns how long a snapshot then took.
func (r rival) snapshotAfterEdit() time.Duration {
	r.apply(r.nextEdit())
	_, took := r.snapshot()
	return took
}

// checkHoldsTree fails if the tool is fast only because ignore rules hide the tree from it.
func (r rival) checkHoldsTree() {
	id, _ := r.snapshot()
	if held := strings.Count(r.list(id), "\n"); held < r.files/2 {
		failf("%s holds %d of %d files; does a .gitignore hide the rest?", r.name, held, r.files)
	}
}

// shadowGit is a tuned repository outside the project, as agents' own checkpoints use.
type shadowGit struct{ shell }

// newGit uses git's file-system monitor if that is wanted and this git has one. The name says which.
func (b *bench) newGit(t *tree, monitor bool) rival {
	g := shadowGit{b.newShell(t)}
	store := filepath.Join(g.home, "git")
	g.git("init", "--quiet", "--bare", "--template=", store)
	g.env = append(g.env, "GIT_DIR="+store, "GIT_WORK_TREE="+t.dir)
	for _, setting := range [][2]string{
		{"core.bare", "false"}, {"gc.auto", "0"}, {"feature.manyFiles", "true"}, {"core.untrackedCache", "true"},
		{"core.autocrlf", "false"}, {"core.safecrlf", "false"}, {"core.looseCompression", "1"},
		{"checkout.workers", "0"}, {"status.showUntrackedFiles", "all"},
	} {
		g.git("config", "--file", filepath.Join(store, "config"), setting[0], setting[1])
	}
	// Without this, a tree's own attributes would change bytes on the way back.
	check(os.Mkdir(filepath.Join(store, "info"), 0o755))
	check(os.WriteFile(filepath.Join(store, "info", "attributes"), []byte("* -text -eol -filter -ident -working-tree-encoding\n"), 0o644))

	name := "git, no fsmonitor"
	if monitor && g.startMonitor(b) {
		name = "git + fsmonitor"
	}
	return rival{tool: g, tree: t, name: name, store: store}
}

func (g shadowGit) startMonitor(b *bench) bool {
	daemon := g.command("git", "fsmonitor--daemon", "run")
	check(daemon.Start())
	ended := make(chan struct{})
	go func() {
		_ = daemon.Wait()
		close(ended)
	}()
	b.cleanups.add(func() {
		_ = daemon.Process.Kill()
		<-ended
	})
	for deadline := time.After(time.Minute); g.command("git", "fsmonitor--daemon", "status").Run() != nil; {
		select {
		case <-ended:
			return false
		case <-deadline:
			failf("git's fsmonitor did not start")
		case <-time.After(20 * time.Millisecond):
		}
	}
	g.git("config", "core.fsmonitor", "true")
	return true
}

func (g shadowGit) git(args ...string) process { return g.run("git", args...) }

func (g shadowGit) snapshot() (string, time.Duration) {
	add, write := g.git("add", "-A"), g.git("write-tree")
	return strings.TrimSpace(write.output), add.took + write.took
}

func (g shadowGit) restore(id string) time.Duration {
	_, took := g.snapshot()
	return took + g.git("read-tree", "--reset", "-u", id).took
}

func (g shadowGit) list(id string) string { return g.git("ls-tree", "-r", "--name-only", id).output }

type jj struct{ shell }

func (b *bench) newJJ(t *tree) rival {
	j := jj{b.newShell(t)}
	j.env = append(j.env, "JJ_USER=bench", "JJ_EMAIL=bench@example.invalid")
	// Elsewhere, because `init` takes a snapshot of its own, and the first one is to be timed.
	empty := b.newDir()
	j.jj("git", "init", "--no-colocate", empty)
	check(os.Rename(filepath.Join(empty, ".jj"), t.path(".jj")))
	return rival{tool: j, tree: t, name: "jj", store: t.path(".jj")}
}

func (j jj) jj(args ...string) process {
	return j.run("jj", append([]string{"--config", "snapshot.max-new-file-size=0"}, args...)...)
}

func (j jj) snapshot() (string, time.Duration) {
	log := j.jj("log", "-r", "@", "--no-graph", "-T", "commit_id")
	return log.output, log.took
}

func (j jj) restore(id string) time.Duration { return j.jj("restore", "--from", id).took }

func (j jj) list(id string) string { return j.jj("file", "list", "-r", id).output }

// restic, unlike the others, restores without saving the present first.
type restic struct{ shell }

func (b *bench) newRestic(t *tree) rival {
	r := restic{b.newShell(t)}
	store := filepath.Join(r.home, "restic")
	r.env = append(r.env, "RESTIC_REPOSITORY="+store, "RESTIC_PASSWORD=bench")
	r.run("restic", "init")
	return rival{tool: r, tree: t, name: "restic", store: store}
}

func (r restic) snapshot() (string, time.Duration) {
	backup := r.run("restic", "backup", "--quiet", "--json", "--no-scan", ".")
	var summary struct {
		ID string `json:"snapshot_id"`
	}
	check(json.Unmarshal([]byte(backup.output), &summary))
	return summary.ID, backup.took
}

func (r restic) restore(id string) time.Duration {
	return r.run("restic", "restore", "--quiet", id, "--target", ".", "--delete").took
}

func (r restic) list(id string) string { return r.run("restic", "ls", id).output }
