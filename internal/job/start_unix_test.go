//go:build unix

package job

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"checkpoint/internal/proc"
)

// untilGo is a command that runs until [rig.release].
const untilGo = "until [ -e go ]; do sleep 0.02; done"

func (r *rig) release() {
	if err := os.WriteFile(filepath.Join(r.project, "go"), nil, 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) kill(id proc.ID) {
	if err := syscall.Kill(id.PID, syscall.SIGKILL); err != nil {
		r.t.Fatal(err)
	}
	r.eventually("the process is dead", func() bool { return !id.Alive() })
}

func TestOutcomes(t *testing.T) {
	r := newRig(t)
	for command, want := range map[string]string{"true": "finished (exit 0)", "exit 3": "failed (exit 3)", "kill -HUP $$": "failed (signal HUP)", "no-such-program": "failed (exit 127)"} {
		r.wantStatus(r.over(r.start("same name", command).ID), want)
	}
}

func TestArgvRunsAsItIsInItsFolder(t *testing.T) {
	r := newRig(t)
	dir := filepath.Join(r.project, "sub dir")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "run"), []byte("#!/bin/sh\npwd; cat; echo \"$1\" >&2"), 0o700); err != nil {
		t.Fatal(err)
	}
	job := r.start("x", "", func(s *Spec) { s.Argv, s.Dir = []string{"./run", "$HOME; it's"}, "sub dir" })
	r.over("x")
	if got := r.output("x"); got != dir+"\n$HOME; it's" || job.Command != `./run '$HOME; it'\''s'` {
		t.Errorf("%s wrote %q", job.Command, got)
	}
}

func TestJobOutlivesItsStartersWholeTree(t *testing.T) {
	r := newRig(t)
	spec, _ := json.Marshal(r.spec("x", untilGo+"; echo done; exit 7"))
	starter := exec.Command(os.Args[0], starterCommand, string(spec))
	starter.Env = r.env
	replies, _ := starter.StdoutPipe()
	proc.Detach(starter)
	if err := starter.Start(); err != nil {
		t.Fatal(err)
	}
	reply, _ := bufio.NewReader(replies).ReadString('\n')
	id, _ := proc.Identify(starter.Process.Pid)
	_, err := proc.StopTree(id, 0)
	if _ = starter.Wait(); err != nil || reply != "<nil>\n" {
		t.Fatal(reply, err)
	}
	job := r.get("x")
	if p, err := proc.Describe(job.PID); err != nil || p.Group != job.PID || job.State != Running {
		t.Errorf("job %+v has process %+v, %v", job, p, err)
	}
	r.release()
	r.eventually("the supervisor has left, unwatched", func() bool { return !job.Supervisor.Alive() })
	r.wantStatus(r.get("x").Job, "failed (exit 7)")
}

func TestBadInputLeavesNothing(t *testing.T) {
	r := newRig(t)
	file := filepath.Join(r.project, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	argv := func(words ...string) func(*Spec) { return func(s *Spec) { s.Command, s.Argv = "", words } }
	for want, change := range map[string]func(*Spec){
		"has no name":            func(s *Spec) { s.Name = " " },
		"one line":               func(s *Spec) { s.Name = "a\x1b[2J" },
		"or a secret":            func(s *Spec) { s.Name = token },
		"both command and argv":  func(s *Spec) { s.Argv = []string{"ls"} },
		"nothing to run":         func(s *Spec) { s.Command = " " },
		"NUL":                    argv("ls", "a\x00"),
		"nowhere does not exist": func(s *Spec) { s.Dir = "nowhere" },
		"file is not a folder":   func(s *Spec) { s.Dir = file },
		"not a pause policy":     onPause("stop"),
		"not a cancel policy":    func(s *Spec) { s.OnCancel = Suspend },
		`no program "nothing"`:   argv("nothing"),
		"each word apart":        argv("ls -l"),
		"permission denied":      argv(file),
		"no such file":           argv("./nothing"),
	} {
		_, err := r.Start(t.Context(), r.spec("x", "sleep 60", change))
		r.wantError(err, want)
	}
	if left, _ := filepath.Glob(filepath.Join(r.dir, idPrefix+"*")); left != nil || r.ActiveSince(r.project, time.Time{}) {
		t.Errorf("left behind: %v", left)
	}
}

func TestRacingRepeatsStartOneJob(t *testing.T) {
	r := newRig(t)
	results := make([]Started, 9)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() { results[i], _ = r.Start(t.Context(), r.spec("x", "echo ran >>count", byCall("toolu_1"))) })
	}
	wg.Wait()
	id := r.over("x").ID
	results[8] = r.start("x", "echo ran >>count", byCall("toolu_1"))
	others := slices.DeleteFunc(results, func(s Started) bool { return s.Repeated && s.ID == id })
	if count, _ := os.ReadFile(filepath.Join(r.project, "count")); string(count) != "ran\n" || len(others) != 1 {
		t.Errorf("ran %q; not repeats: %+v", count, others)
	}
}

func TestNamesAndReferences(t *testing.T) {
	r := newRig(t)
	r.over(r.start("build", "true").ID)
	build := r.start("build", untilGo)
	_, err := r.Start(t.Context(), r.spec("build", "true"))
	r.wantError(err, "in use by job "+build.ID)
	other := r.start("build", untilGo, inTask("t_2"))
	r.start("bundle", "true")

	mine := Filter{Task: "t_1"}
	for ref, want := range map[string]string{"build": build.ID, "bui": build.ID, build.ID[:10]: build.ID, other.ID: other.ID} {
		if got, err := r.Find(t.Context(), ref, mine); err != nil || got.ID != want {
			t.Errorf("Find(%q) = %s, %v; want %s", ref, got.ID, err, want)
		}
	}
	for _, c := range []struct {
		ref    string
		within Filter
		want   string
	}{
		{"build", Filter{}, "any of 2 jobs"},
		{"bu", mine, "any of 3 jobs"},
		{"bundle", Filter{Task: "t_2"}, "another task"},
		{"../x", mine, "the newest jobs are bundle"},
		{"", mine, "no job is named"},
	} {
		_, err := r.Find(t.Context(), c.ref, c.within)
		r.wantError(err, c.want)
	}
}

func TestSecretsReachNeitherTheJobNorTheDisk(t *testing.T) {
	r := newRig(t)
	job := r.start("x", `echo "$GH_TOKEN|$PLAIN|$SSH_AUTH_SOCK" # `+token, func(s *Spec) {
		s.Env = append(slices.Clone(s.Env), "GH_TOKEN="+token, "PLAIN=kept-value", "SSH_AUTH_SOCK=/tmp/agent")
		s.RedoHint = "log in with " + token
	})
	r.over("x")
	if got := r.output("x"); got != "|kept-value|/tmp/agent" || !slices.Equal(job.Withheld, []string{"GH_TOKEN"}) {
		t.Errorf("the job saw %q; withheld %v", got, job.Withheld)
	}
	err := filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		data, _ := os.ReadFile(path)
		if err == nil && (info.Mode().Perm()&0o077 != 0 || strings.Contains(string(data), token) || strings.Contains(string(data), "PLAIN=")) {
			t.Errorf("%s has mode %v and holds %q", path, info.Mode(), data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestKilledSupervisorMeansUnknown(t *testing.T) {
	r := newRig(t)
	job := r.get(r.start("x", "exec sleep 60").ID)
	r.kill(job.Supervisor)
	r.wantStatus(r.get("x").Job, "unknown (its supervisor was killed; process")
	if stuck, err := r.Stuck(t.Context()); err != nil || len(stuck) != 1 || !r.ActiveSince(r.project, time.Now()) {
		t.Errorf("Stuck = %v, %v", stuck, err)
	}
	after, stopped, err := r.Stop(t.Context(), "x", Filter{}, "")
	if err != nil || !stopped || after.State != Unknown || after.MayRun || job.Process.Alive() {
		t.Errorf("Stop = %+v, %v, %v", after, stopped, err)
	}
}

func TestAfterARebootReusedPidsAreLeftAlone(t *testing.T) {
	r := newRig(t)
	live := r.get(r.start("live", "exec sleep 60").ID)
	old := live
	old.ID, old.Name = "j_old", "old"
	old.Supervisor.Start, old.Process.Start = "an earlier boot", "an earlier boot"
	if err := r.folder(old.ID).create(old); err != nil {
		t.Fatal(err)
	}
	job, stopped, err := r.Stop(t.Context(), "old", Filter{}, "")
	if r.wantStatus(job, "unknown (the machine restarted"); err != nil || stopped || !live.Process.Alive() {
		t.Errorf("Stop = %v, %v", stopped, err)
	}
}

func TestSupervisorOutOfSightIsNotTakenForDead(t *testing.T) {
	r := newRig(t)
	r.start("x", untilGo)
	defer r.release()
	// From another container, the recorded pids mean other processes.
	r.note(r.get("x"), func(r *record) { r.Supervisor.Start, r.Process.Start = "elsewhere", "elsewhere" })
	_, _, err := r.Stop(t.Context(), "x", Filter{}, "")
	r.wantError(err, "cannot be seen from here")
	r.wantStatus(r.get("x").Job, "running")
	r.release()
	r.wantStatus(r.over("x"), "finished")
}

func TestOutcomeIsStoredOnceItCanBe(t *testing.T) {
	r := newRig(t)
	job := r.get(r.start("x", untilGo+"; exit 4").ID)
	obstacle := r.folder(job.ID).path("lock")
	if err := errors.Join(os.Remove(obstacle), os.Symlink("nowhere/lock", obstacle)); err != nil {
		t.Fatal(err)
	}
	r.release()
	r.eventually("the command has ended", func() bool { return !job.Process.Alive() })
	time.Sleep(200 * time.Millisecond)
	r.wantStatus(r.get("x").Job, "running")
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	r.wantStatus(r.over("x"), "failed (exit 4)")
}

func TestActiveSince(t *testing.T) {
	r := newRig(t)
	before := time.Now()
	if r.ActiveSince(r.project, time.Time{}) {
		t.Error("active without a job")
	}
	r.over(r.start("earlier", "true").ID)
	r.start("x", untilGo)
	during := time.Now()
	if !r.ActiveSince(r.project, during) || r.ActiveSince(r.project+"2", before) {
		t.Error("only the job's project must be active")
	}
	r.release()
	r.over("x")
	if _, err := r.Forget(t.Context(), "x", Filter{}, false); err != nil {
		t.Fatal(err)
	}
	if !r.ActiveSince(r.project, during) || r.ActiveSince(r.project, time.Now()) {
		t.Error("the project must have been active until the job's end, and no longer")
	}
	if marks, _ := os.ReadDir(string(activityOf(r.dir, r.project))); len(marks) != 1 {
		t.Errorf("marks pile up: %v", marks)
	}
}

func TestRetention(t *testing.T) {
	r := newRig(t)
	r.over(r.start("done", "echo some output").ID)
	r.over(r.start("other", "true", inTask("t_2")).ID)
	r.start("running", untilGo)
	want := func(removed, kept, left int) func(Removal, error) {
		return func(got Removal, err error) {
			t.Helper()
			if r.wantJobs(left); err != nil || len(got.Removed) != removed || len(got.Kept) != kept || (got.Bytes > 0) != (removed > 0) {
				t.Errorf("removal %+v, %v", got, err)
			}
		}
	}
	_, err := r.Forget(t.Context(), "running", Filter{}, true)
	r.wantError(err, "stop it first")
	want(0, 0, 3)(r.Prune(time.Now().Add(13*day), false))
	want(2, 0, 3)(r.Prune(time.Now().Add(15*day), true))
	want(1, 1, 3)(r.Remove(Filter{Task: "t_1"}, true))
	want(1, 1, 2)(r.Remove(Filter{Task: "t_1"}, false))
	want(1, 0, 1)(r.Prune(time.Now().Add(15*day), false))
}

func TestUnreadableRecordIsNamedAndKept(t *testing.T) {
	r := newRig(t)
	id := r.over(r.start("x", "true").ID).ID
	for content, want := range map[string]string{"{": "cannot be read", `{"version":2}`: "a newer checkpoint"} {
		if err := os.WriteFile(r.folder(id).path(recordFile), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		removal, _ := r.Prune(time.Now().Add(99*day), false)
		stuck, err := r.Stuck(t.Context())
		if err != nil || len(stuck) != 1 || !strings.Contains(stuck[0].Job.Status(), want) || len(removal.Removed) > 0 {
			t.Errorf("Stuck = %v, %v; pruned %v", stuck, err, removal)
		}
	}
	if _, err := r.Forget(t.Context(), id, Filter{}, true); err != nil {
		t.Error(err)
	}
	r.wantJobs(0)
}
