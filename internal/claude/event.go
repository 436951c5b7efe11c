// Package claude is where Claude Code's formats stop: hook events and answers, tools, transcripts and file-history.
package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxPayload bounds one hook payload. The largest real ones hold a file twice, before and after an edit.
const MaxPayload = 256 << 20

// The hook events that we act on.
const (
	SessionStart       = "SessionStart"
	SessionEnd         = "SessionEnd"
	UserPromptSubmit   = "UserPromptSubmit"
	PreToolUse         = "PreToolUse"
	PermissionRequest  = "PermissionRequest"
	PostToolUse        = "PostToolUse"
	PostToolUseFailure = "PostToolUseFailure"
	PostToolBatch      = "PostToolBatch"
	SubagentStart      = "SubagentStart"
	SubagentStop       = "SubagentStop"
	PreCompact         = "PreCompact"
	Stop               = "Stop"
	StopFailure        = "StopFailure"
)

// Event is a hook payload, less the file contents and edit strings that we never keep.
type Event struct {
	Name           string `json:"hook_event_name"`
	Session        string `json:"session_id"`
	Transcript     string `json:"transcript_path,omitempty"`
	Cwd            string `json:"cwd,omitempty"`
	PromptID       string `json:"prompt_id,omitempty"`
	PermissionMode string `json:"permission_mode,omitempty"`
	Agent          string `json:"agent_id,omitempty"`
	AgentType      string `json:"agent_type,omitempty"`

	Source string `json:"source,omitempty"` // SessionStart: startup, resume, clear, compact or fork
	Reason string `json:"reason,omitempty"` // SessionEnd
	Prompt string `json:"prompt,omitempty"`

	Tool       string       `json:"tool_name,omitempty"`
	Call       string       `json:"tool_use_id,omitempty"`
	Input      ToolInput    `json:"tool_input,omitzero"`
	Response   ToolResponse `json:"tool_response,omitzero"`
	DurationMS *float64     `json:"duration_ms,omitempty"`
	Error      string       `json:"error,omitempty"`

	Batch []BatchCall `json:"tool_calls,omitempty"`
	// Background lists what still runs at a Stop. Nil means that the client did not say.
	Background []BackgroundTask `json:"background_tasks"`
}

// ToolInput holds the arguments that say what a call acts on.
type ToolInput struct {
	Command      string   `json:"command,omitempty"`
	Argv         []string `json:"argv,omitempty"`
	Cwd          string   `json:"cwd,omitempty"`
	FilePath     string   `json:"file_path,omitempty"`
	NotebookPath string   `json:"notebook_path,omitempty"`
	Description  string   `json:"description,omitempty"`
}

// ToolResponse holds what a finished call says about itself.
type ToolResponse struct {
	BackgroundTask string `json:"backgroundTaskId,omitempty"`
}

// BatchCall is one call of a finished model reply, whether or not it ran.
type BatchCall struct {
	Call string `json:"tool_use_id"`
}

// BackgroundTask is a shell command or subagent that outlives its call.
type BackgroundTask struct {
	ID   string `json:"id"`
	Type string `json:"type,omitempty"`
}

// ReadEvent reads exactly one JSON value, so it returns even if the sender leaves its end open.
// A field of an unexpected type is left empty: other servers' tools use the same names for other things.
func ReadEvent(r io.Reader) (Event, error) {
	limited := &io.LimitedReader{R: r, N: MaxPayload}
	var event Event
	err := json.NewDecoder(limited).Decode(&event)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		err = nil
	}
	switch {
	case err != nil && limited.N == 0:
		return event, fmt.Errorf("the hook payload is larger than %d MB", MaxPayload>>20)
	case err != nil:
		return event, fmt.Errorf("the hook payload is not whole JSON: %w", err)
	case event.Name == "":
		return event, errors.New("the hook payload has no hook_event_name")
	}
	return event, nil
}

// EndedTasks returns the background tasks whose end a prompt announces, or nil for any other prompt.
func (e Event) EndedTasks() []string {
	if !e.IsNotification() {
		return nil
	}
	var ids []string
	for _, part := range strings.Split(e.Prompt, "<task-id>")[1:] {
		if id, _, closed := strings.Cut(part, "</task-id>"); closed {
			ids = append(ids, id)
		}
	}
	return ids
}

// IsNotification reports whether a prompt is the client's note that a background task ended.
func (e Event) IsNotification() bool {
	return strings.HasPrefix(strings.TrimSpace(e.Prompt), "<task-notification>")
}

// Unattended reports whether a question to the person would go unanswered.
// entrypoint is the hook's CLAUDE_CODE_ENTRYPOINT.
func (e Event) Unattended(entrypoint string) bool {
	return strings.HasPrefix(entrypoint, "sdk") || e.PermissionMode == "bypassPermissions" || e.PermissionMode == "dontAsk"
}
