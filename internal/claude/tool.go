package claude

import "strings"

// OwnToolPrefix starts the names of our MCP tools when the server runs inside our plugin.
const OwnToolPrefix = "mcp__plugin_check_checkpoint__"

// ToolClass says how a tool can change files.
type ToolClass int

// A tool that we do not know is Opaque, so that it gets a snapshot.
const (
	Opaque  ToolClass = iota // may change anything, and its arguments do not say what
	Passive                  // changes no files itself
	Editor                   // changes the one file that it names
	Shell                    // runs a POSIX shell command
)

// Classify returns the class of a tool.
func Classify(tool string) ToolClass {
	switch tool {
	case "Bash", "Monitor":
		return Shell
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return Editor
	case "Read", "Grep", "Glob", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch",
		"TodoWrite", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "BashOutput", "KillShell",
		"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ListMcpResourcesTool", "ReadMcpResourceTool",
		"CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "SendMessage",
		"Agent", "Task": // a subagent's calls have hooks of their own
		return Passive
	case OwnToolPrefix + "job_start":
		return Shell
	}
	if strings.HasPrefix(tool, OwnToolPrefix) {
		return Passive // those that change files record their own step
	}
	return Opaque
}

// Path returns the file that an editor or reader names.
func (in ToolInput) Path() string {
	if in.FilePath != "" {
		return in.FilePath
	}
	return in.NotebookPath
}

// RunsWhilePaused reports whether a pause lets a tool through whatever its arguments: local reads,
// to-do lists, notes, the policy, and the job tools that start nothing.
func RunsWhilePaused(tool string) bool {
	if own, ok := strings.CutPrefix(tool, OwnToolPrefix); ok {
		switch own {
		case "checkpoint_note", "task_policy", "job_status", "job_tail", "job_stop",
			"vigil_list", "vigil_diff", "vigil_log", "list_checkpoints", "get_context_stats":
			return true
		}
		return false
	}
	switch tool {
	case "Read", "Grep", "Glob", "LS", "LSP", "NotebookRead", "ToolSearch", "TaskOutput", "BashOutput",
		"TodoWrite", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList":
		return true
	}
	return false
}

// Schedules reports whether a tool arranges for its prompt argument to be submitted later.
func Schedules(tool string) bool { return tool == "CronCreate" || tool == "ScheduleWakeup" }

// SpawnedCommand returns the command that a process runs for the Bash tool, given its arguments.
// The client starts `SHELL -c "SET-UP && eval 'COMMAND' [< /dev/null] && pwd -P >| FILE"`, which
// no hook or MCP server looks like. For a command that replaced its shell, see [CommandSession].
func SpawnedCommand(args []string) (command string, ok bool) {
	if len(args) < 3 {
		return "", false
	}
	_, rest, ok := strings.Cut(args[len(args)-1], " && eval ")
	end := strings.LastIndex(rest, " && pwd -P >| ")
	if !ok || end < 0 {
		return "", false
	}
	quoted := strings.TrimSuffix(rest[:end], " < /dev/null")
	if len(quoted) < 2 || quoted[0] != '\'' || quoted[len(quoted)-1] != '\'' {
		return quoted, true // a plain word needs no quotes
	}
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `'"'"'`, "'"), true
}

// CommandSession returns the session for whose Bash tool a process was started, given its environment, or "".
// Hooks and MCP servers are told the session too, but also the project, and are given no editor for git.
func CommandSession(variable func(name string) string) string {
	if variable("CLAUDE_PID") == "" || variable("CLAUDE_PROJECT_DIR") != "" || variable("GIT_EDITOR") != "true" {
		return ""
	}
	return variable("CLAUDE_CODE_SESSION_ID")
}
