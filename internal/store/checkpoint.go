package store

import (
	"encoding/json"
	"time"

	"checkpoint/internal/sqlite"
)

// CheckpointKind says whom a checkpoint belongs to and how long it is kept.
type CheckpointKind string

// These values are stored, and shown to programs.
const (
	Named     CheckpointKind = "named"     // the project's, kept until deleted
	Context   CheckpointKind = "context"   // a task's, replacing its namesake
	Unnamed   CheckpointKind = "unnamed"   // a task's
	Imported  CheckpointKind = "imported"  // rescued from elsewhere; kept until deleted, and takes no slot
	Quicksave CheckpointKind = "quicksave" // the one state before the newest restore, undo or destructive command
)

// Pinned reports whether no limit ever evicts a checkpoint of this kind.
func (k CheckpointKind) Pinned() bool { return k == Named || k == Imported || k == Quicksave }

// Checkpoint is a moment kept on purpose.
type Checkpoint struct {
	ID       string
	Kind     CheckpointKind
	Name     string
	Task     string
	Time     time.Time
	Snapshot ID
	CheckpointDetail
}

// CheckpointDetail is the part of a checkpoint that is stored as JSON.
type CheckpointDetail struct {
	Description string `json:"description,omitempty"`
	Files       int64  `json:"files"`
	Step        int64  `json:"step"` // the newest step that it includes
	// Partial means that a path missing from the snapshot may have existed, so a restore deletes nothing.
	Partial bool   `json:"partial,omitempty"`
	Origin  string `json:"origin,omitempty"` // what it was imported from, so that importing twice adds nothing

	Session    string `json:"session,omitempty"`
	Position   int64  `json:"position,omitempty"`   // the place in the task's journal
	Call       string `json:"call,omitempty"`       // the tool call that made it
	Transcript string `json:"transcript,omitempty"` // the session's transcript at the time
	Branch     string `json:"branch,omitempty"`
	Head       string `json:"head,omitempty"`
}

// PutCheckpoint stores a checkpoint, replacing one of the same id.
func (tx Tx) PutCheckpoint(c Checkpoint) error {
	detail, err := json.Marshal(c.CheckpointDetail)
	if err != nil {
		return err
	}
	return tx.db.Exec("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)",
		c.ID, string(c.Kind), c.Name, c.Task, c.Time.UnixNano(), idValue(c.Snapshot), string(detail))
}

// Checkpoints returns all checkpoints, the quicksave included, oldest first.
func (tx Tx) Checkpoints() ([]Checkpoint, error) {
	var all []Checkpoint
	err := tx.db.Query("SELECT id, kind, name, task, time, snapshot, detail FROM checkpoints ORDER BY time, rowid", nil, func(row sqlite.Row) error {
		c := Checkpoint{
			ID: row.ColumnText(0), Kind: CheckpointKind(row.ColumnText(1)), Name: row.ColumnText(2), Task: row.ColumnText(3),
			Time: time.Unix(0, row.ColumnInt64(4)), Snapshot: idColumn(row, 5),
		}
		if json.Unmarshal(row.ColumnRawText(6), &c.CheckpointDetail) != nil {
			// Partial is the reading that cannot delete anything.
			c.CheckpointDetail = CheckpointDetail{Description: "(its record is damaged)", Partial: true}
		}
		all = append(all, c)
		return nil
	})
	return all, err
}

// DeleteCheckpoint deletes a checkpoint. Its objects go at the next collection.
func (tx Tx) DeleteCheckpoint(id string) error {
	return tx.db.Exec("DELETE FROM checkpoints WHERE id = ?", id)
}
