//go:build linux

package faults

import (
	"io"
	"os"
	"strings"
	"testing"

	"checkpoint/internal/shell"
)

func TestBadPayloadsNeverBlockTheAgent(t *testing.T) {
	l := newLab(t)
	for _, payload := range []string{
		"", "null", "[]", "42", "{}", "\x00\xff", `{"hook_event_name":"PreToolUse"`, `{"hook_event_name":"FromTheFuture","cwd":7}`,
		`{"hook_event_name":"PreToolUse"}`, `{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":"text","session_id":"../../x"}`,
		`{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"file_path":"a\u0000b"},"cwd":"relative"}`,
		`{"hook_event_name":"PostToolUse","tool_name":"Bash","duration_ms":-1e300,"tool_response":[1],"cwd":"` + l.root + `/gone"}`,
		strings.Repeat("[", 1_000_000),
		l.payload("PreToolUse", strings.Repeat("$(", 100_000)),
	} {
		if said := l.hook(payload); strings.Contains(said, "internal error") || strings.Contains(said, "permissionDecision") {
			t.Errorf("%.60q: the hook said %s", payload, said)
		}
	}
}

func TestCommandTooLongToParseStillGetsItsSnapshot(t *testing.T) {
	l := newLab(t)
	l.sh("echo kept > file")
	command := "rm file #" + strings.Repeat("x", shell.MaxCommandBytes)
	l.hook("\xef\xbb\xbf" + l.payload("PreToolUse", command) + "\r\n")
	l.sh("rm file")
	l.hook(l.payload("PostToolUse", command))
	l.ok("undo")
	l.sh("grep -q kept file")
}

// Neither the hook nor the recorder that it starts may wait for, or hold on to, the client's pipes.
func TestHookEndsThoughItsInputStaysOpen(t *testing.T) {
	l := newLab(t)
	l.sh("echo kept > file")
	whole := l.payload("PreToolUse", "true")
	for _, payload := range []string{whole, whole[:len(whole)/2]} {
		var readers, writers [3]*os.File
		for i := range readers {
			var err error
			readers[i], writers[i], err = os.Pipe()
			l.must(err)
		}
		hook := l.command(l.binary, "hook")
		hook.Stdin, hook.Stdout, hook.ExtraFiles = readers[0], writers[1], writers[2:]
		l.must(hook.Start())
		_, _, _ = readers[0].Close(), writers[1].Close(), writers[2].Close()
		_, err := io.WriteString(writers[0], payload)
		l.must(err)
		l.must(hook.Wait())
		for _, reader := range readers[1:] {
			if output, err := io.ReadAll(reader); len(output) > 0 || err != nil {
				t.Errorf("got %q, %v", output, err)
			}
		}
		l.must(writers[0].Close())
	}
	l.want(0, `"running": true`, "recorder", "status", "--json")
	l.want(0, "kept", "show", "@0s", "file")
}

func TestUnreadableStateFolderHoldsCallsOnlyInAPause(t *testing.T) {
	l := newLab(t, "CHECKPOINT_RECORDER=off")
	l.dropRoot()
	l.agent("echo x > file")
	l.sh(`chmod 000 "$CHECKPOINT_HOME"`)
	l.agent("true")

	l.sh(`chmod 700 "$CHECKPOINT_HOME"`)
	l.ok("pause", "all")
	l.sh(`chmod 000 "$CHECKPOINT_HOME"/gate "$CHECKPOINT_HOME"`)
	hook := l.command(l.binary, "hook")
	hook.Stdin = strings.NewReader(l.payload("PreToolUse", "true"))
	if got := finish(hook); !strings.Contains(got.stdout, `"deny"`) {
		t.Errorf("paused, the hook said %+v", got)
	}

	if l.user != nil { // as if it had been made through sudo
		l.must(os.Chown(l.state(), 0, 0))
		if said := l.agent("true"); !strings.Contains(said, "unprotected") {
			t.Errorf("the hooks said %q", said)
		}
	}
}
