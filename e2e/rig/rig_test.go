package rig

// These tests use the bare client. If they fail after it is upgraded, the rig is at fault, not the product.

import (
	"net"
	"net/http"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) {
	Isolate()
	sandbox.Main(m)
}

func TestOnlyLoopbackIsUp(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has network namespaces")
	}
	if ok, why := Isolated(); !ok {
		sandbox.Missing(t, why)
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	var up []string
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 {
			up = append(up, each.Name)
		}
	}
	if !reflect.DeepEqual(up, []string{"lo"}) {
		t.Errorf("the interfaces that are up: %q", up)
	}
}

func TestHeadlessClientFollowsTheScript(t *testing.T) {
	lab := New(t)
	lab.Model.On("do the work",
		Reply{Thinking("two things at once"), Text("On it."), Bash(`echo "$HOME"`), Call("Write", Args{"file_path": lab.Path("new.txt"), "content": "hello"})},
		Reply{Usage(12345), Text("All done.")})
	answer := lab.Headless("do the work")

	if answer.Text != "All done." || lab.Read("new.txt") != "hello" {
		t.Errorf("the answer is %+v", answer)
	}
	request := lab.Model.Last()
	if results := request.Parts("tool_result"); len(results) != 2 || !strings.HasPrefix(results[0].Content.Text(), lab.Home) {
		t.Errorf("the results are %+v", results)
	}
	if thinking := request.Parts("thinking"); len(thinking) != 1 || thinking[0].Thinking != "two things at once" {
		t.Errorf("the thinking came back as %+v", thinking)
	}
	if !strings.Contains(lab.Read(lab.Transcript(answer.Session)), `"input_tokens":12345`) {
		t.Error("the transcript lacks the scripted usage")
	}

	lab.Model.On("carry on", Reply{Text("Carried on.")})
	if resumed := lab.Headless("carry on", "--resume", answer.Session); resumed.Text != "Carried on." {
		t.Errorf("the resumed answer is %+v", resumed)
	}
	if prefix := lab.Model.Last().Messages[:len(request.Messages)]; !reflect.DeepEqual(prefix, request.Messages) {
		t.Errorf("the conversation began\n%+v\nand was resumed as\n%+v", request.Messages, prefix)
	}
}

func TestSubagentsAndFailuresCanBeScripted(t *testing.T) {
	lab := New(t)
	lab.Model.On("delegate", Reply{Call("Agent", Args{"description": "errand", "prompt": "run the errand", "run_in_background": false})})
	lab.Model.On("run the errand", Reply{Bash("echo ran > errand.txt")}, Reply{Text("The errand is run.")})
	lab.Headless("delegate")
	if got := len(lab.Model.Requests(Subagent)); got != 2 || lab.Read("errand.txt") != "ran\n" {
		t.Errorf("the subagent made %d requests", got)
	}

	lab.Model.On("break", Reply{Fail(http.StatusBadRequest)})
	if result := lab.Try("claude", "-p", "break"); result.Exit == 0 || !strings.Contains(result.Stdout+result.Stderr, "scripted failure") {
		t.Errorf("the failed run gave %+v", result)
	}
}

func TestInteractiveClientCanBeDriven(t *testing.T) {
	lab := New(t)
	release := make(chan struct{})
	lab.Model.On("who are you", Reply{Bash("echo $CLAUDE_PID > pid")}, Reply{Hold(release), Text("Now you know.")})
	lab.Model.On("ramble", Reply{SlowText(strings.Repeat("and so on,\n\n ", 2000), 20*time.Millisecond)})
	term := lab.Interactive()

	term.Type("who are you;")
	lab.Wait("the second request", func() bool { return len(lab.Model.Requests(Main)) == 2 })
	if pid := strings.TrimSpace(lab.Read("pid")); pid != strconv.Itoa(term.PID) || !lab.Model.Last().Ended.IsZero() {
		t.Errorf("the client is %s, not %d, or the reply was not held", pid, term.PID)
	}
	close(release)
	term.WaitFor("Now you know.")

	term.Type("ramble")
	term.WaitFor("and so on")
	term.Keys("Escape")
	lab.Wait("the client to hang up", func() bool { return lab.Model.Last().Interrupted })
	term.WaitFor("Interrupted")

	term.Type("/compact")
	term.WaitFor("Compacted")
	lab.Model.On("what now", Reply{Text("Whatever you like.")})
	term.Type("what now")
	term.WaitFor("Whatever you like.")
	if len(lab.Model.Requests(Compaction)) != 1 || !strings.Contains(lab.Model.Last().Text(), Summary) {
		t.Errorf("after the compaction the model was sent:\n%s", lab.Model.Last().Text())
	}
	term.Quit()

	lab.Interactive().Signal(os.Kill)
}
