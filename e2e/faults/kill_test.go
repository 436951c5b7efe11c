//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"checkpoint/internal/project"
)

// killer runs commands and kills whichever process is doing the work, at a random point of the time it takes.
type killer struct {
	*lab
	random *rand.Rand
	span   time.Duration
	cut    int // how many commands it has cut short
}

func newKiller(l *lab) *killer {
	return &killer{lab: l, random: rand.New(rand.NewPCG(7, 7)), span: 100 * time.Millisecond}
}

// run reports whether the command said that it was done. recorder is 0 if there is none.
func (k *killer) run(recorder int, args ...string) (acknowledged bool) {
	cmd := k.command(k.binary, args...)
	k.must(cmd.Start())
	started, victim := time.Now(), cmd.Process
	if recorder != 0 {
		victim, _ = os.FindProcess(recorder) // started by our own command, and held by a descriptor from here on
	}
	timer := time.AfterFunc(time.Duration(k.random.Float64()*float64(k.span)), func() { _ = victim.Signal(syscall.SIGKILL) })
	acknowledged = cmd.Wait() == nil
	if timer.Stop() {
		k.span = time.Since(started)
	} else if !acknowledged {
		k.cut, k.span = k.cut+1, k.span*5/4
	}
	return acknowledged
}

// trials runs trial until enough kills have landed.
func (k *killer) trials(trial func(int)) {
	for i := 0; k.cut < 5**soak; i++ {
		if i > 100**soak {
			k.Fatal("the kills keep missing")
		}
		trial(i)
	}
	k.want(0, "sound", "verify")
}

func TestKilledSave(t *testing.T) {
	eachMode(t, func(l *lab) {
		k, saved := newKiller(l), map[string]tree{}
		k.trials(func(i int) {
			recorder, name := l.warm(), fmt.Sprint("try-", i)
			l.fill(i)
			if k.run(recorder, "save", name) || strings.Contains(l.ok("list"), name+" ") {
				saved[name] = l.tree()
			}
		})
		l.ok("save", "after")
		saved["after"] = l.tree()
		for name, want := range saved {
			l.wantSaved(name, want)
		}
	})
}

func TestKilledSavesOfOneFileStoreOneCopy(t *testing.T) {
	l := newLab(t, "CHECKPOINT_RECORDER=off")
	const size = 60 << 20
	l.noise("large", size, 0)
	k := newKiller(l)
	for range 10 {
		k.run(0, "save")
	}
	l.ok("save", "after")
	l.ok("prune")
	staged, _ := filepath.Glob(l.state() + "/projects/*/.checkpoint-staged-*")
	if used := project.DiskUse(l.state()); used > size+size/20 || len(staged) > 0 || k.cut == 0 {
		t.Errorf("after %d kills the state folder takes %d bytes, and holds %v", k.cut, used, staged)
	}
	l.wantSaved("after", l.tree())
}

func TestKilledRestore(t *testing.T) {
	eachMode(t, func(l *lab) {
		l.fill("old")
		l.ok("save", "old")
		old, k := l.tree(), newKiller(l)
		k.trials(func(i int) {
			recorder := l.warm()
			l.fill(i) // in no snapshot yet
			present := l.tree()
			done := k.run(recorder, "restore", "old")
			l.wantEachFileWhole(old, present)
			if done {
				l.wantTree(l.tree(), old, "an acknowledged restore")
			}
			l.finishOrTakeBack(i%2 == 0, old, present, "restore", "old")
		})
	})
}

func TestKilledUndo(t *testing.T) {
	eachMode(t, func(l *lab) {
		l.fill("first")
		k := newKiller(l)
		k.trials(func(i int) {
			recorder, old := l.warm(), l.tree()
			l.calls++
			l.hook(l.payload("PreToolUse", "./generate"))
			l.fill(i)
			l.hook(l.payload("PostToolUse", "./generate"))
			present, step := l.tree(), fmt.Sprint(l.newestStep().Step)
			done := k.run(recorder, "undo", step)
			l.wantEachFileWhole(old, present)
			if done {
				l.wantTree(l.tree(), old, "an acknowledged undo")
			}
			l.finishOrTakeBack(i%2 == 0, old, present, "undo", step)
		})
	})
}

func (l *lab) wantEachFileWhole(one, other tree) {
	l.Helper()
	for path, found := range l.tree() {
		if found != one[path] && found != other[path] && !strings.Contains(path, ".checkpoint-staged-") && found[0] != 'd' {
			l.Fatalf("%s is neither version", path)
		}
	}
}

type loggedStep struct {
	Step       int
	Kind       string
	Unfinished string
}

func (l *lab) newestStep() loggedStep {
	var steps []loggedStep
	l.must(json.Unmarshal([]byte(l.ok("log", "-n", "1", "--json")), &steps))
	return steps[0]
}

// finishOrTakeBack does what the person is told to do after an interruption.
func (l *lab) finishOrTakeBack(finish bool, old, present tree, command ...string) {
	l.Helper()
	newest := l.newestStep()
	switch {
	case newest.Kind != command[0]:
		l.wantTree(l.tree(), present, "killed before it began")
		return
	case newest.Unfinished == "":
		l.wantTree(l.tree(), old, "it is logged as finished")
	case finish:
		l.want(0, "finish it with `"+newest.Unfinished, "status")
		l.ok(strings.Fields(newest.Unfinished)[1:]...)
		l.wantTree(l.tree(), old, "after "+newest.Unfinished)
	default:
		l.ok("undo", fmt.Sprint(newest.Step))
		l.wantTree(l.tree(), present, "after taking it back")
	}
	l.wantSaved(fmt.Sprint("before@", newest.Step), present)
}

func TestKilledPrune(t *testing.T) {
	eachMode(t, func(l *lab) {
		l.fill("named")
		l.ok("save", "named")
		named, k := l.tree(), newKiller(l)
		k.trials(func(i int) {
			l.env = append(l.env, "CHECKPOINT_MAX_SIZE=1GB")
			for version := range 2 {
				for file := version; file < 150; file += 2 { // half of each frame dies
					l.noise(fmt.Sprintf("d%d/f%d", file%10, file), 30_000, i)
				}
				l.noise("large", 4<<20, fmt.Sprint(i, version))
				l.ok("save")
			}
			recorder := l.warm()
			l.env = append(l.env, "CHECKPOINT_MAX_SIZE=20MB")
			k.run(recorder, "prune")
			l.want(0, "sound", "verify")
		})
		l.wantSaved("named", named)
		l.wantSaved("now", l.tree())
	})
}

func TestCrowdOfSaversWithAPruneAmongThem(t *testing.T) {
	eachMode(t, func(l *lab) {
		l.warm()
		var crowd sync.WaitGroup
		for saver := range 8 {
			crowd.Go(func() {
				for round := range 8 {
					name := fmt.Sprint(saver, "-", round)
					l.noise(fmt.Sprint("file-", saver), 20_000, name)
					if got := l.run("save", name); got.code != 0 {
						l.Errorf("save %s: %+v", name, got)
					}
				}
			})
		}
		crowd.Go(func() {
			for round := range 8 {
				if got := l.run([][]string{{"prune"}, {"recorder", "stop"}, {"recorder", "start"}}[round%3]...); got.code != 0 {
					l.Errorf("round %d: %+v", round, got)
				}
			}
		})
		crowd.Wait()
		l.want(0, "sound", "verify")
		for saver := range 8 {
			for round := range 8 {
				name, file := fmt.Sprint(saver, "-", round), fmt.Sprint("file-", saver)
				l.noise(file, 20_000, name)
				if want, _ := os.ReadFile(filepath.Join(l.root, file)); l.ok("show", name, file) != string(want) {
					l.Errorf("%s lacks its saver's file", name)
				}
			}
		}
	})
}
