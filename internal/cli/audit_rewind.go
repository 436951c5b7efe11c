package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"checkpoint/internal/terminal"
)

// sayRewind says what /rewind can and cannot restore in one session.
func (t auditText) sayRewind() {
	const mostPoints, mostCalls = 10, 5
	rewind := t.Rewind
	var can, cannot []string
	earlier := max(0, len(rewind.Points)-mostPoints)
	if earlier > 0 {
		can = append(can, t.colour.Dim(fmt.Sprintf("… %s; --json has them all", terminal.Count(earlier, "earlier prompt"))))
	}
	for _, point := range rewind.Points[earlier:] {
		clock := terminal.Clock(point.Time)
		can = append(can, t.colour.Dim(clock)+"  "+t.fit(cmp.Or(terminal.Escape(point.Prompt), "(no prompt)"), auditLabelWidth+len(clock)+2))
		for _, part := range [...]struct {
			label string
			paths []string
		}{
			{t.colour.Green("restores"), point.Restores}, {t.colour.Yellow("deletes"), point.Deletes},
			{t.colour.Red("cannot restore, the backup is gone:"), point.Missing}, {t.colour.Red("cannot restore, now a link:"), point.Links},
		} {
			if len(part.paths) > 0 {
				can = append(can, "  "+part.label+" "+t.sessionPaths(part.paths))
			}
		}
		if point.Untracked {
			can = append(can, "  "+t.colour.Red("Claude Code saw changes in this turn that it did not back up"))
		}
	}
	if len(can) == 0 {
		can = append(can, "nothing: the session has no checkpoints")
	}

	if len(rewind.UntrackedEdits) > 0 {
		var paths []string
		for _, edit := range rewind.UntrackedEdits {
			paths = append(paths, edit.Path)
		}
		cannot = append(cannot, "files edited without a backup, as by a subagent: "+t.sessionPaths(paths))
	}
	if calls := rewind.ShellCalls; len(calls) > 0 {
		cannot = append(cannot, fmt.Sprintf("what %s did to any other file:", terminal.Count(len(calls), "shell call")))
		if len(calls) > mostCalls {
			cannot = append(cannot, t.colour.Dim(fmt.Sprintf("  … %d earlier; --json has them all", len(calls)-mostCalls)))
		}
		for _, call := range calls[max(0, len(calls)-mostCalls):] {
			cannot = append(cannot, "  $ "+t.fit(terminal.Escape(call.Command), auditLabelWidth+4))
		}
	}
	t.say("\n%s", t.colour.Bold("What /rewind can and cannot restore, going back to just before each prompt"))
	t.section("Can", can...)
	t.section("Cannot", append(cannot, "changes from outside the session, unless to the files above")...)
}

// sessionPaths names some paths from where the session started.
func (t auditText) sessionPaths(paths []string) string {
	const most = 6
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = t.shortPath(path)
		if relative, err := filepath.Rel(t.Rewind.Project, path); err == nil && filepath.IsLocal(relative) {
			names[i] = terminal.Escape(relative)
		}
	}
	return listSome(names, most)
}
