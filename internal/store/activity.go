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
	// Paths is about how many paths it changed.
	Paths int64
}

// Beats returns every step, oldest first. Only the short lists of changes of the newest steps are read:
// the length of any other tells well enough how many paths it has.
func (tx Tx) Beats() (beats []Beat, err error) {
	const counted, shortList, bytesPerPath = 300, 4096, 32
	const sql = `SELECT number, time, session, length(changes),
		CASE WHEN number > (SELECT max(number) FROM steps) - ? AND length(changes) < ? THEN changes END FROM steps ORDER BY number`
	err = tx.db.Query(sql, []any{counted, shortList}, func(row sqlite.Row) error {
		beat := Beat{row.ColumnInt64(0), time.Unix(0, row.ColumnInt64(1)), row.ColumnText(2), (row.ColumnInt64(3) + bytesPerPath - 1) / bytesPerPath}
		if changes, sound := decodeChanges(row.ColumnRawBlob(4)); sound && len(changes) > 0 {
			beat.Paths = int64(len(changes))
		}
		beats = append(beats, beat)
		return nil
	})
	return beats, err
}
