package sqlite

import (
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"

	"checkpoint/internal/problem"
	"checkpoint/internal/safefile"
)

// ErrNewerFormat marks a database that a later release wrote.
var ErrNewerFormat = errors.New("it was written by a newer version of checkpoint")

// The commit that fills the log waits for syncs, and so does the next. A log of this many bytes makes that
// much rarer than one hook in a hundred.
const fullLog = 32 << 20

func (db *DB) prepareFormat(migrations []string, pageSize int) error {
	if err := db.conn.BusyTimeout(busyTimeout); err != nil {
		return err
	}
	version, err := db.version(len(migrations))
	if err != nil {
		return err
	}
	if version == 0 {
		if err := db.enterWALMode(pageSize); err != nil {
			return err
		}
	}
	const settings = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = 4194304; PRAGMA temp_store = MEMORY"
	if err := db.Script(fmt.Sprintf(settings, fullLog/pageSize)); err != nil {
		return err
	}
	if version == len(migrations) {
		return nil
	}
	return db.Write(safefile.Atomic, func() error {
		// Another process may have migrated while we waited for the lock.
		version, err := db.version(len(migrations))
		if err != nil {
			return err
		}
		for _, migration := range migrations[version:] {
			if err := db.Script(migration); err != nil {
				return err
			}
		}
		return db.Script(fmt.Sprintf("PRAGMA user_version = %d", len(migrations)))
	})
}

func (db *DB) version(newest int) (int, error) {
	version, err := db.Int("PRAGMA user_version")
	if err == nil && (version < 0 || version > int64(newest)) {
		err = problem.New("%w (format %d; this one reads up to %d)", ErrNewerFormat, version, newest).
			Hint("upgrade checkpoint; the file was not touched")
	}
	return int(version), err
}

// enterWALMode retries by itself, because SQLite does not wait when two processes switch modes at once.
func (db *DB) enterWALMode(pageSize int) error {
	deadline := time.Now().Add(busyTimeout)
	for {
		err := db.Script(fmt.Sprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL", pageSize))
		if !errors.Is(err, sqlite3.BUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
