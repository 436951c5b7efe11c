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
