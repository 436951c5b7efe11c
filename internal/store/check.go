package store

import (
	"bytes"
	"context"
	"errors"

	"checkpoint/internal/safefile"
	"checkpoint/internal/sqlite"
)

// CheckAll reads every object and returns how many there are and which are damaged.
func (s *Store) CheckAll(ctx context.Context, progress func(done, total int64)) (total int, damaged map[ID]bool, err error) {
	s.release() // what is cached was sound once, and says nothing about the disk now
	var ids []ID
	err = s.View(func(tx Tx) error {
		return tx.db.Query("SELECT id FROM objects ORDER BY frame, start", nil, func(row sqlite.Row) error {
			ids = append(ids, idColumn(row, 0))
			return nil
		})
	})
	if err != nil {
		return 0, nil, err
	}
	damaged = map[ID]bool{}
	for i, id := range ids {
		if err := s.Check(id); errors.Is(err, ErrDamaged) {
			damaged[id] = true
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return 0, nil, err
		}
		progress(int64(i+1), int64(len(ids)))
	}
	return len(ids), damaged, nil
}

// FramesSound compares each frame with its checksum, which is much quicker than reading the objects.
func (s *Store) FramesSound() (bool, error) {
	sound := true
	err := s.View(func(tx Tx) error {
		return tx.db.Query("SELECT sum, data FROM frames", nil, func(row sqlite.Row) error {
			sound = sound && row.ColumnInt64(0) == frameSum(row.ColumnRawBlob(1))
			return nil
		})
	})
	return sound, err
}

// CheckStructure returns what SQLite finds wrong with the file itself.
func (s *Store) CheckStructure() (faults []string, err error) {
	err = s.View(func(tx Tx) error {
		return tx.db.Query("PRAGMA integrity_check(10)", nil, func(row sqlite.Row) error {
			if text := row.ColumnText(0); text != "ok" {
				faults = append(faults, text)
			}
			return nil
		})
	})
	if sqlite.IsDamaged(err) {
		return append(faults, err.Error()), nil
	}
	return faults, err
}

// Disown drops the rows of damaged objects, so that the same content is stored afresh when it is next seen.
// The caller must then forget which files it believes are stored.
func (s *Store) Disown(damaged map[ID]bool) error {
	defer s.release()
	return s.Update(safefile.Synced, func(tx Tx) error {
		for id := range damaged {
			if err := tx.db.Exec("DELETE FROM objects WHERE id = ?", id[:]); err != nil {
				return err
			}
		}
		return nil
	})
}

// Salvage copies into a new store whatever can still be read from a damaged one. It fails only if the
// damaged file cannot be read at all.
func (s *Store) Salvage(damagedPath string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.db.Exec("ATTACH ? AS damaged", damagedPath); err != nil {
		return err
	}
	defer func() { _ = s.db.Exec("DETACH damaged") }()
	// A statement that meets a bad page copies nothing, so the big tables go in small pieces, and errors are the point.
	for _, table := range []string{"meta", "checkpoints", "sessions"} {
		_ = s.db.Script("INSERT OR IGNORE INTO main." + table + " SELECT * FROM damaged." + table)
	}
	for table, key := range map[string]string{"frames": "id", "steps": "number"} {
		last, _ := s.db.Int("SELECT max(" + key + ") FROM damaged." + table)
		counted, _ := s.db.Int("SELECT seq FROM damaged.sqlite_sequence WHERE name = ?", table)
		for id := range min(max(last, counted), 10_000_000) {
			_ = s.db.Exec("INSERT OR IGNORE INTO main."+table+" SELECT * FROM damaged."+table+" WHERE "+key+" = ?", id+1)
		}
	}
	for first := range 256 {
		_ = s.db.Exec("INSERT OR IGNORE INTO main.objects SELECT * FROM damaged.objects WHERE id >= ?1 AND id <= ?2",
			[]byte{byte(first)}, append([]byte{byte(first)}, bytes.Repeat([]byte{0xff}, len(ID{}))...))
	}
	return s.db.Exec("DELETE FROM main.objects WHERE frame NOT IN (SELECT id FROM main.frames)")
}
