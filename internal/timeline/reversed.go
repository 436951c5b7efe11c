package timeline

import (
	"fmt"
	"strings"

	"checkpoint/internal/gitrepo"
	"checkpoint/internal/problem"
	"checkpoint/internal/store"
)

// Reversed is the report of a restore, undo or redo.
type Reversed struct {
	Summary string `json:"summary"`
	DryRun  bool   `json:"dry_run,omitempty"`
	// Step is the step that it became, and TakeBack the REF that takes it back. Both are empty if nothing was done.
	Step     int64  `json:"step,omitempty"`
	TakeBack string `json:"take_back,omitempty"`
	Into     string `json:"into,omitempty"`

	Changes []Change `json:"changes"`
	Merged  []string `json:"merged,omitempty"` // files in which later work was kept
	// LeftOut are paths that should have changed and did not. If there are any, it was done only in part.
	LeftOut []Skip `json:"left_out,omitempty"`
	// Kept are paths that were left in place because no snapshot holds them.
	Kept      []Skip     `json:"kept,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
	Rebuild   []string   `json:"rebuild,omitempty"` // derived folders that may be out of date
	Artifacts string     `json:"artifacts,omitempty"`

	Undone   []int64        `json:"undone,omitempty"`
	Git      []gitrepo.Move `json:"git,omitempty"`
	Effects  []store.Effect `json:"effects,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
}

// Err returns the error that a report amounts to, or nil.
func (r Reversed) Err() error {
	if len(r.LeftOut) == 0 {
		return nil
	}
	const most = 20
	var named []string
	for _, skip := range r.LeftOut[:min(len(r.LeftOut), most)] {
		named = append(named, skip.Path)
	}
	if len(r.LeftOut) > most {
		named = append(named, fmt.Sprintf("and %d more", len(r.LeftOut)-most))
	}
	done := "done"
	if r.DryRun {
		done = "would be done"
	}
	partial := problem.New("%s in part; left out: %s", done, strings.Join(named, ", ")).WithKind(problem.Partial)
	if len(r.Undone) > 0 && !r.DryRun {
		return partial.Hint("all else is taken back, and another undo would go on to an earlier step; `checkpoint log PATH` shows any saved version")
	}
	return partial.Hint("the report gives the reason for each; deal with it and run the same command again")
}
