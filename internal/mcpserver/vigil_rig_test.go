package mcpserver_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"checkpoint/internal/sandbox"
)

type object = map[string]any

// desk is a project, and the SDK's client connected to the real binary.
type desk struct {
	*testing.T
	root    string
	env     []string
	session *mcp.ClientSession
}

func newDesk(t *testing.T, files map[string]string) *desk {
	t.Parallel()
	d := &desk{T: t, root: filepath.Join(sandbox.Dir(t), "p"), env: append(sandbox.Env(t), "CHECKPOINT_RECORDER=off")}
	d.must(os.Mkdir(d.root, 0o755))
	for name, text := range files {
		d.write(name, text)
	}
	d.connect(d.root, nil)
	return d
}

func (d *desk) connect(dir string, options *mcp.ClientOptions, env ...string) {
	server := exec.Command(sandbox.Binary(d.T), "mcp")
	server.Dir, server.Env = dir, append(d.env[:len(d.env):len(d.env)], env...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(d.Context(), &mcp.CommandTransport{Command: server}, nil)
	d.must(err)
	d.session = session
	d.Cleanup(func() { _ = session.Close() })
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) write(name, text string) {
	path := filepath.Join(d.root, name)
	d.must(os.MkdirAll(filepath.Dir(path), 0o755))
	d.must(os.WriteFile(path, []byte(text), 0o644))
}

func (d *desk) read(name string) string {
	data, err := os.ReadFile(filepath.Join(d.root, name))
	if err != nil {
		return "(absent)"
	}
	return string(data)
}

// command runs the command line in the project.
func (d *desk) command(stdin []byte, args ...string) string {
	d.Helper()
	command := exec.Command(sandbox.Binary(d.T), args...)
	command.Dir, command.Env, command.Stdin = d.root, d.env, bytes.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		d.Fatalf("checkpoint %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// decision returns what the hook answers before one of the plugin's tools.
func (d *desk) decision(tool string, arguments object) string {
	d.Helper()
	payload, err := json.Marshal(object{
		"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": d.root, "tool_use_id": "toolu_1",
		"tool_name": "mcp__plugin_check_checkpoint__" + tool, "tool_input": arguments,
	})
	d.must(err)
	var answer struct {
		HookSpecificOutput struct{ PermissionDecision string }
	}
	if output := d.command(payload, "hook"); output != "" {
		d.must(json.Unmarshal([]byte(output), &answer))
	}
	return answer.HookSpecificOutput.PermissionDecision
}

// reply is the text of a tool's result.
type reply struct {
	t    *testing.T
	text string
}

func (d *desk) call(tool string, arguments object, refused bool) reply {
	d.Helper()
	result, err := d.session.CallTool(d.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	d.must(err)
	if len(result.Content) != 1 || result.StructuredContent != nil {
		d.Fatalf("%s gave more than one text: %+v", tool, result)
	}
	r := reply{d.T, result.Content[0].(*mcp.TextContent).Text}
	if result.IsError != refused || len(r.text) > 49_000 {
		d.Fatalf("%s %v: isError is %t, with %d bytes:\n%.2000s", tool, arguments, result.IsError, len(r.text), r.text)
	}
	return r
}

// try returns a tool's text, whether or not it refuses.
func (d *desk) try(tool string, arguments object) (string, error) {
	result, err := d.session.CallTool(d.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

const statusLine = `\nvigil: \d+/\d+ \| quicksave: [^|]+ \| [\d.]+ k?[A-Z]?B\z`

func (d *desk) ok(tool string, arguments object) reply {
	d.Helper()
	return d.call(tool, arguments, false).has(statusLine)
}

func (d *desk) refused(tool string, arguments object) reply {
	d.Helper()
	return d.call(tool, arguments, true).has(statusLine)
}

func (r reply) has(patterns ...string) reply {
	r.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(r.text) {
			r.t.Errorf("no match for %s in:\n%.3000s", pattern, r.text)
		}
	}
	return r
}

func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.text, text) {
			r.t.Errorf("%q should not be in:\n%.3000s", text, r.text)
		}
	}
	return r
}
