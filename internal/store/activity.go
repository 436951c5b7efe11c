package store

import (
	"time"

	"checkpoint/internal/sqlite"
)

// Beat is the little that a plot needs of a step.
type Beat struct {
	Number  int64
	Time    time.Time
	Session string
	// Bulk is the bytes of its list of changes, which grows with the number of paths.
	Bulk int64
}

// Beats returns every step, oldest first, without reading its detail or its changes.
func (tx Tx) Beats() (beats []Beat, err error) {
	err = tx.db.Query("SELECT number, time, session, length(changes) FROM steps ORDER BY number", nil, func(row sqlite.Row) error {
		beat := Beat{Number: row.ColumnInt64(0), Time: time.Unix(0, row.ColumnInt64(1)), Bulk: row.ColumnInt64(3)}
		if last := len(beats) - 1; last >= 0 && beats[last].Session == string(row.ColumnRawText(2)) {
			beat.Session = beats[last].Session
		} else {
			beat.Session = row.ColumnText(2)
		}
		beats = append(beats, beat)
		return nil
	})
	return beats, err
}
