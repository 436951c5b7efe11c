package app

import (
	"strings"

	"checkpoint/internal/claude"
)

// permitOwnTool spares the person a prompt for those of our tools that harm and reveal nothing. It never
// overrules a decision, and in any doubt it leaves the call to the client's own check.
func (a *App) permitOwnTool(event claude.Event, answer *claude.Answer) {
	tool, own := strings.CutPrefix(event.Tool, claude.OwnToolPrefix)
	if !own || event.Name != claude.PreToolUse || answer.Decision != "" || answer.EndTurn != "" {
		return
	}
	if a.needsNoPrompt(tool, event.Input) {
		answer.Decision, answer.Reason = claude.Allow, "this checkpoint tool harms and reveals nothing"
	}
}

func (a *App) needsNoPrompt(tool string, in claude.ToolInput) bool {
	switch tool {
	case "vigil_list", "vigil_log", "checkpoint_context", "list_checkpoints", "get_context_stats",
		"checkpoint_note", "task_policy", "job_status", "job_tail", "job_stop":
		return true
	}
	return false
}
