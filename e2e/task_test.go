package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"checkpoint/e2e/rig"
)

// waitingCommand runs until the test lets it end.
const waitingCommand = `touch "$HOME/began"; for i in $(seq 600); do [ -e "$HOME/release" ] && break; sleep 0.1; done`

// hooksOnly returns the client's arguments for a copy of the plugin that has no mod.
func hooksOnly(t *testing.T, lab *rig.Lab) []string {
	t.Helper()
	dir := lab.Plugin()
	path := filepath.Join(dir, "hooks", "hooks.json")
	var hooks map[string]any
	must(t, json.Unmarshal([]byte(lab.Read(path)), &hooks))
	delete(hooks, "modules")
	data, err := json.Marshal(hooks)
	must(t, err)
	lab.Write(path, string(data))
	return []string{"--plugin-dir", dir}
}

// startWaiting gets the client into the middle of a command, after which the model wants to create "next".
func startWaiting(t *testing.T, lab *rig.Lab, args []string) (term *rig.Terminal, release func()) {
	t.Helper()
	lab.Write(filepath.Join(lab.Home, "slow.sh"), waitingCommand)
	lab.Model.On("run the slow check", rig.Reply{rig.Bash(`sh ~/slow.sh`), rig.Bash("touch next")}, rig.Reply{rig.Text("Finished it.")})
	lab.Model.On("go on", rig.Reply{rig.Bash("touch resumed")}, rig.Reply{rig.Text("Going on.")})
	release = func() { lab.Write(filepath.Join(lab.Home, "release"), "") }
	t.Cleanup(release)
	term = lab.Interactive(args...)
	term.Type("run the slow check")
	lab.Wait("the command to begin", func() bool { return lab.Exists(filepath.Join(lab.Home, "began")) })
	return term, release
}

func wantSent(t *testing.T, lab *rig.Lab, texts ...string) {
	t.Helper()
	sent := lab.Model.Last().Text()
	for _, text := range texts {
		if !strings.Contains(sent, text) {
			t.Errorf("the model was not sent %q:\n%s", text, sent[max(0, len(sent)-3000):])
		}
	}
}

func TestPauseInMidCommandWithoutTheMod(t *testing.T) {
	lab := newShop(t)
	term, release := startWaiting(t, lab, hooksOnly(t, lab))
	term.Type("pause")
	lab.Wait("the pause's checkpoint", func() bool { return strings.Contains(lab.Checkpoint("list"), "pause") })
	lab.Write("cart.py", "def total(price, tax):\r\n    return price + tax + 1\r\n")
	release()
	term.WaitFor("checkpoint: paused")

	requests := len(lab.Model.Requests(rig.Main))
	term.Keys("C-u")
	term.Type("/check:status")
	term.WaitFor("this session")
	term.Type("/check:help")
	term.WaitFor("take back steps")
	if lab.Exists("next") || len(lab.Model.Requests(rig.Main)) != requests {
		t.Fatal("work went on while paused")
	}

	term.Type("go on")
	term.WaitFor("Going on.")
	wantSent(t, lab, "resumes after a pause", "`sh ~/slow.sh`: confirmed completed", "`touch next`: never dispatched",
		"cart.py (modified", "+    return price + tax + 1")
	if !lab.Exists("resumed") || lab.Exists("next") {
		t.Error("the resume ran the wrong calls")
	}
}

func TestPauseNowFromATerminalStopsTheCommand(t *testing.T) {
	lab := newShop(t)
	term, _ := startWaiting(t, lab, hooksOnly(t, lab))
	if said := lab.Checkpoint("pause", "--now"); !strings.Contains(said, "Stopped: Bash `sh ~/slow.sh`") {
		t.Fatalf("pause said:\n%s", said)
	}
	term.WaitFor("checkpoint: paused")
	term.Type("/check:resume")
	term.WaitFor("Resumed this session")
	term.Type("go on")
	term.WaitFor("Going on.")
	wantSent(t, lab, "`sh ~/slow.sh`: outcome unknown (stopped in mid-run)")
}

func TestPauseNowStopsACommandThatUsedExec(t *testing.T) {
	lab := newShop(t)
	lab.Write(filepath.Join(lab.Home, "slow.sh"), waitingCommand)
	lab.Model.On("serve it", rig.Reply{rig.Bash("exec sh ~/slow.sh > ~/log 2>&1")})
	term := lab.Interactive(hooksOnly(t, lab)...)
	term.Type("serve it")
	lab.Wait("the command to begin", func() bool { return lab.Exists(filepath.Join(lab.Home, "began")) })
	if said := lab.Checkpoint("pause", "--now"); !strings.Contains(said, "Stopped: Bash `exec sh") {
		t.Fatalf("pause said:\n%s", said)
	}
	lab.Wait("the turn to end", func() bool { return term.Shows("checkpoint: paused") || term.Shows(rig.Unscripted) })
	if requests := len(lab.Model.Requests(rig.Main)); requests != 1 {
		t.Errorf("the model was asked %d times", requests)
	}
}

// With no prompt between the resume and the next reply, that reply's calls must wait for the news.
func TestCallIsRefusedUntilTheReconciliationIsRead(t *testing.T) {
	lab := newShop(t)
	thinking := make(chan struct{})
	lab.Model.On("edit it", rig.Reply{rig.Hold(thinking), rig.Bash("touch early"), rig.Bash("touch second")},
		rig.Reply{rig.Bash("touch informed")}, rig.Reply{rig.Text("I have read it.")})
	term := lab.Interactive(hooksOnly(t, lab)...)
	term.Type("edit it")
	lab.Wait("the request", func() bool { return len(lab.Model.Requests(rig.Main)) > 0 })
	lab.Checkpoint("recorder", "start")
	lab.Checkpoint("pause")
	lab.Write("notes.txt", "by hand\n")
	lab.Checkpoint("resume")
	close(thinking)
	term.WaitFor("I have read it.")
	wantSent(t, lab, "this call has not run", "notes.txt (added)")
	if lab.Exists("early") || lab.Exists("second") || !lab.Exists("informed") {
		t.Error("the wrong calls ran")
	}
}

func TestCrashIsNoticedAndAQuitIsNot(t *testing.T) {
	lab := newShop(t)
	args := hooksOnly(t, lab)
	term, _ := startWaiting(t, lab, args)
	term.Signal(os.Kill)

	term = lab.Interactive(args...)
	term.WaitFor(`was interrupted ("run the slow check")`)
	term.WaitFor("claude --resume")
	term.Type("/check:resume last")
	term.WaitFor("Picked up task")
	term.Type("go on")
	term.WaitFor("Going on.")
	wantSent(t, lab, "is picked up in this session", "`sh ~/slow.sh`: still running", `"run the slow check"`)
	term.Quit()

	term = lab.Interactive(args...)
	term.Type("/check:status")
	term.WaitFor("Unfinished tasks")
	if term.Shows("interrupted") || !strings.Contains(lab.Checkpoint("list"), "end of the session") {
		t.Error("a normal quit was not recorded as one")
	}
}
