package cli

import (
	"cmp"
	"slices"
	"strings"

	"checkpoint/internal/app"
	"checkpoint/internal/store"
	"checkpoint/internal/terminal"
	"checkpoint/internal/timeline"
)

// logEntry is a step or, with step 0 and a REF, what an imported checkpoint holds of the path that was asked about.
type logEntry struct {
	timeline.Step
	Ref string `json:"ref,omitempty"`
}

// importedEntries returns a path's imported versions, newest first.
func importedEntries(a *app.App, request timeline.LogRequest) ([]logEntry, error) {
	if request.Path == "" {
		return nil, nil
	}
	found, err := a.ImportedVersions(request.Path)
	var entries []logEntry
	for _, held := range slices.Backward(found) {
		if !strings.HasPrefix(held.Session, request.Session) {
			continue
		}
		step := timeline.Step{Kind: store.StepKind(store.Imported), Time: held.Time, Session: held.Session, Summary: cmp.Or(held.Description, held.Name)}
		for _, file := range held.Versions {
			step.Changes = append(step.Changes, timeline.Change{PathName: file.PathName, Change: "modified", Ignored: file.Ignored})
		}
		entries = append(entries, logEntry{step, held.ID})
	}
	return entries, err
}

// sayImportedEntries names each entry's files, unless they are the one that was asked about.
func (c *invocation) sayImportedEntries(entries []logEntry, asked string) {
	const pathsShown = 4
	c.say("%s", c.colour.Bold("Imported versions")+c.colour.Dim(" (checkpoint show REF PATH, checkpoint restore REF PATH)"))
	for _, entry := range entries {
		clock := terminal.Clock(entry.Time)
		c.say("%s  %s  %s", c.colour.Cyan(entry.Ref), c.colour.Dim(clock), c.fit(terminal.Escape(entry.Summary), len(entry.Ref)+len(clock)+4))
		var paths []string
		for _, change := range entry.Changes {
			if change.Path != asked {
				paths = append(paths, terminal.Escape(change.Path))
			}
		}
		if len(paths) > 0 {
			c.say("  %s", listSome(paths, pathsShown))
		}
	}
}
