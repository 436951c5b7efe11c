//go:build unix

package job

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"checkpoint/internal/proc"
	"checkpoint/internal/sandbox"
)

// reported waits for a job to print count pids.
func (r *rig) reported(ref string, count int) (ids []proc.ID) {
	r.t.Helper()
	r.eventually("the pids are printed", func() bool { return len(strings.Fields(r.output(ref))) == count })
	for text := range strings.FieldsSeq(r.output(ref)) {
		pid, _ := strconv.Atoi(text)
		id, err := proc.Identify(pid)
		if err != nil {
			r.t.Fatal(err)
		}
		r.t.Cleanup(func() { _, _ = proc.StopTree(id, 0) })
		ids = append(ids, id)
	}
	return ids
}

func (r *rig) frozen(id proc.ID) bool {
	state, _ := exec.Command(sandbox.Program(r.t, "ps"), "-o", "stat=", "-p", strconv.Itoa(id.PID)).Output()
	return strings.HasPrefix(string(state), "T")
}

func TestStopReachesEveryProcess(t *testing.T) {
	r := newRig(t)
	script, count := `(sleep 60 & echo $!); trap '' TERM; sh -c 'sleep 60 & echo $!; wait' &`, 3
	if runtime.GOOS == "linux" {
		script, count = script+` (setsid sh -c 'echo $$; exec sleep 60 >/dev/null 2>&1' &);`, 4
	}
	r.start("x", script+" echo $$; wait")
	family := append(r.reported("x", count), r.get("x").Supervisor)
	job, stopped, err := r.Stop(t.Context(), "x", Filter{}, "wrong branch")
	if r.wantStatus(job, "stopped (signal KILL; wrong branch)"); err != nil || !stopped {
		t.Errorf("Stop = %v, %v", stopped, err)
	}
	for _, id := range family {
		if id.Alive() {
			t.Errorf("%v survived", id)
		}
	}
	if _, stopped, err := r.Stop(t.Context(), "x", Filter{}, ""); stopped || err != nil {
		t.Errorf("second Stop = %v, %v", stopped, err)
	}
}

func TestSuspendWaitsForAJobThatIsStarting(t *testing.T) {
	r := newRig(t)
	id := r.start("x", "echo $$; exec sleep 60", onPause(Suspend)).ID
	command := r.reported("x", 1)[0]
	setState := func(state State) {
		if _, err := r.folder(id).update(func(r *record) { r.State = state }); err != nil {
			t.Error(err)
		}
	}
	setState(Starting)
	started := make(chan struct{})
	time.AfterFunc(200*time.Millisecond, func() {
		setState(Running)
		close(started)
	})
	r.said("x: suspended")(r.Pause(t.Context(), Hold{}))
	<-started
	if state := r.get("x").State; state != Suspended || !r.frozen(command) {
		t.Errorf("it is %s", state)
	}
}

func TestProcessesLeftInTheBackgroundStayTheJobs(t *testing.T) {
	r := newRig(t)
	r.start("x", "sleep 60 >/dev/null 2>&1 & echo $!", onPause(Suspend))
	server := r.reported("x", 1)[0]
	r.eventually("the command has ended", func() bool { return r.get("x").State.Ended() })
	r.wantStatus(r.get("x").Job, "finished (exit 0; processes that it started are still running)")
	r.said("x: suspended")(r.Pause(t.Context(), Hold{}))
	r.said("x: resumed")(r.Resume(t.Context(), Hold{}))
	if r.frozen(server) || !r.ActiveSince(r.project, time.Now()) {
		t.Error("the server must run, and count")
	}
	r.said("x: stopped")(r.StopAll(t.Context(), Filter{}, ""))
	if r.wantStatus(r.over("x"), "finished (exit 0)"); server.Alive() {
		t.Error("the server survived")
	}
}

func TestPausePolicies(t *testing.T) {
	r := newRig(t)
	const command = "sleep 60 & echo $!; wait"
	r.start("runs", command, onPause(Continue))
	r.start("sleeps", command)
	r.start("leaves", command, onPause(Detach))
	r.start("quits", "trap 'exit 5' INT; echo $$; while :; do sleep 0.02; done", onPause(Interrupt))
	r.start("insists", "trap '' INT; echo $$; exec sleep 60", onPause(Interrupt))
	r.start("elsewhere", command, onPause(Interrupt), inTask("t_2"))
	sleeper := r.reported("sleeps", 1)[0]
	r.reported("quits", 1)
	r.reported("insists", 1)

	hold := Hold{Filter: Filter{Task: "t_1"}, TaskPolicies: func(string) Policies { return Policies{OnPause: Suspend} }}
	r.said("runs: left running", "sleeps: suspended", "leaves: detached", "quits: interrupted", "insists: interrupted")(r.Pause(t.Context(), hold))
	r.wantStatus(r.over("quits"), "stopped (exit 5; interrupted by a pause)")
	r.wantStatus(r.over("insists"), "stopped (signal TERM")
	r.wantStatus(r.get("sleeps").Job, "suspended")
	r.wantStatus(r.get("elsewhere").Job, "running")
	r.eventually("the grandchild is frozen", func() bool { return r.frozen(sleeper) })

	r.said("sleeps: resumed")(r.Resume(t.Context(), hold))
	if r.wantStatus(r.get("sleeps").Job, "running"); r.frozen(sleeper) {
		t.Error("still frozen")
	}
	r.said("runs: interrupted", "sleeps: interrupted", "leaves: left running")(r.Cancel(t.Context(), "t_1", "", ""))
	r.wantStatus(r.over("sleeps"), "stopped")
	r.wantStatus(r.get("leaves").Job, "running (detached")
}

func TestCancelLeavesNoJobSuspended(t *testing.T) {
	r := newRig(t)
	r.start("kept", untilGo, onPause(Suspend), func(s *Spec) { s.OnCancel = Detach })
	r.start("ended", "exec sleep 60", onPause(Suspend))
	r.said("kept: suspended", "ended: suspended")(r.Pause(t.Context(), Hold{}))
	r.said("kept: detached", "ended: interrupted")(r.Cancel(t.Context(), "t_1", "", Interrupt))
	r.wantStatus(r.over("ended"), "stopped")
	r.release()
	r.wantStatus(r.over("kept"), "finished")
}

func TestFloodKeepsOnlyTheEnd(t *testing.T) {
	r := newRig(t)
	r.limits.LogPart = 100_000
	id := r.start("x", "seq 500000").ID
	r.over("x")
	var kept []byte
	for _, name := range []string{olderLogFile, logFile} {
		data, _ := os.ReadFile(filepath.Join(r.dir, id, name))
		kept = append(kept, data...)
	}
	whole, _ := exec.Command("seq", "500000").Output()
	if len(kept) < 100_000 || len(kept) > 200_000 || !strings.HasSuffix(string(whole), string(kept)) {
		t.Errorf("the log's %d bytes are not the last 100 to 200 kB", len(kept))
	}
	if end, cut, err := readLogEnd(r.folder(id), 100_001); err != nil || !cut || string(end) != string(whole[len(whole)-100_001:]) {
		t.Errorf("reading across both files gave %d bytes, %v, %v", len(end), cut, err)
	}
	if got, err := r.Tail(t.Context(), "x", Filter{}, 2); err != nil || !got.Truncated || got.Text != "499999\n500000" {
		t.Errorf("Tail = %+v, %v", got, err)
	}
}

func TestLogThatCannotBeWrittenDoesNotEndTheJob(t *testing.T) {
	r := newRig(t)
	r.limits.LogPart = 1000
	id := r.start("x", untilGo+"; seq 100000").ID
	if err := os.MkdirAll(filepath.Join(r.dir, id, olderLogFile, "in the way"), 0o700); err != nil {
		t.Fatal(err)
	}
	r.release()
	r.wantStatus(r.over("x"), "finished (exit 0; part of its output is not in the log")
}
