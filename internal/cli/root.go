package cli

import (
	"cmp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// version is stamped in by a release build.
var version string

// Version returns the program's version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return cmp.Or(version, "0.1.0-dev")
}

// groups are the sections of the help, with their commands in order.
var groups = [...]struct{ title, commands string }{
	{"Start", "setup demo status doctor ui"},
	{"Keep", "save delete run watch ignore"},
	{"Look", "log list diff show grep bisect"},
	{"Go back", "restore undo redo branch"},
	{"Tasks", "pause resume tasks summary reconcile complete cancel jobs stop forget-job export import"},
	{"Claude Code's history", "audit recover"},
	{"Upkeep", "verify prune purge forget"},
	{"Plumbing", "hook mcp recorder"},
}

var constructors []func(*invocation) *cobra.Command

// register adds commands to the command line.
func register(more ...func(*invocation) *cobra.Command) bool {
	constructors = append(constructors, more...)
	return true
}

const refHelp = `
A REF is a checkpoint's name or id, @12 (just after step 12), before@12, a time (@10m ago, @14:30),
now, or ~quicksave (the state before the newest restore, undo or destructive command).`

func (c *invocation) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "checkpoint",
		Short: "Record every step of a coding agent, and take any of them back",
		Long: `checkpoint records every step of a coding agent, shell commands included, so that you can take any of them back.
New here? Try "checkpoint demo", then "checkpoint setup".

Exit codes: 0 done, 1 failed or refused, 2 wrong usage, 3 done in part.`,
		Version:       Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("checkpoint {{.Version}}\n")
	root.PersistentFlags().StringVarP(&c.directory, "directory", "C", "", "act as if started in `DIR`, which may have been deleted")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "report as JSON")

	var commands []*cobra.Command
	for _, construct := range constructors {
		commands = append(commands, construct(c))
	}
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for name := range strings.FieldsSeq(group.commands) {
			if i := slices.IndexFunc(commands, func(command *cobra.Command) bool { return command.Name() == name }); i >= 0 {
				commands[i].GroupID = group.title
				root.AddCommand(commands[i])
				commands = slices.Delete(commands, i, i+1)
			}
		}
	}
	root.AddCommand(commands...) // the hidden ones
	root.SetHelpCommandGroupID("Plumbing")
	root.SetCompletionCommandGroupID("Plumbing")
	return root
}

func init() { cobra.EnableCommandSorting = false }
