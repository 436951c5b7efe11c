package store

import (
	"context"
	"errors"
	"maps"
	"slices"

	"checkpoint/internal/safefile"
)

// Thoroughness says which frames a collection rewrites.
type Thoroughness bool

const (
	// Thrifty leaves a frame alone while little of it is dead.
	Thrifty Thoroughness = false
	// Complete leaves no dead byte in any frame.
	Complete Thoroughness = true
)

// Collect deletes every object that no record needs and returns the space to the file system.
// It spares the trees in keep too, and reports how many objects went. Stopping it at any point loses nothing.
func (s *Store) Collect(ctx context.Context, thoroughness Thoroughness, keep ...ID) (int, error) {
	roots, err := Get(s, Tx.Roots)
	if err != nil {
		return 0, err
	}
	m, err := s.NewMarker()
	if err != nil {
		return 0, err
	}
	if err := m.Mark(ctx, append(roots, keep...)...); err != nil {
		return 0, err
	}
	if err := m.detachFromDeadBases(); err != nil {
		return 0, err
	}
	deleted, err := m.sweep()
	if err != nil {
		return 0, err
	}
	if err := m.repack(ctx, thoroughness); err != nil {
		return deleted, err
	}
	s.release()
	return deleted, s.Shrink()
}

// detachFromDeadBases stores whole each live delta whose base is about to go.
func (m *Marker) detachFromDeadBases() error {
	var deltas []ID
	for id, object := range m.objects {
		if object.live && object.form >= formDelta {
			deltas = append(deltas, id)
		}
	}
	slices.SortFunc(deltas, func(a, b ID) int { return int(m.objects[a].frame) - int(m.objects[b].frame) })
	return m.store.Write(func(batch *Batch) error {
		for _, id := range deltas {
			delta, _, err := m.store.stored(id)
			if err != nil {
				return err
			}
			if m.objects[(&Decoder{Data: delta}).ID()].live {
				continue
			}
			content, err := m.store.Read(id)
			if err != nil {
				return err
			}
			if batch.append(id, formWhole, content); len(batch.content) >= treeFrameSize {
				if err := batch.Flush(); err != nil {
					return err
				}
			}
			object := m.objects[id]
			frame := m.frames[int64(object.frame)]
			frame.live -= int64(object.size) + 1
			m.frames[int64(object.frame)], object.frame = frame, 0
			m.objects[id] = object
		}
		return nil
	})
}

func (m *Marker) sweep() (deleted int, err error) {
	// Synced, because the commits that made these objects dead must not be lost while the deletion is kept.
	err = m.store.Update(safefile.Synced, func(tx Tx) error {
		for id, object := range m.objects {
			if !object.live {
				deleted++
				if err := tx.db.Exec("DELETE FROM objects WHERE id = ?", id[:]); err != nil {
					return err
				}
			}
		}
		for id, frame := range m.frames {
			if frame.live == 0 {
				if err := tx.db.Exec("DELETE FROM frames WHERE id = ?", id); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return deleted, err
}

// repack moves the live objects of partly dead frames into new ones. Each transaction frees as much as it
// writes, so a full store does not grow.
func (m *Marker) repack(ctx context.Context, thoroughness Thoroughness) error {
	byFrame := map[int64][]ID{}
	for id, object := range m.objects {
		if object.live && object.frame != 0 {
			byFrame[int64(object.frame)] = append(byFrame[int64(object.frame)], id)
		}
	}
	batch := m.store.NewWriter().NewBatch()
	var emptied []int64
	for _, id := range slices.Sorted(maps.Keys(byFrame)) {
		frame := m.frames[id]
		dead := frame.content - (frame.live - int64(len(byFrame[id])))
		if dead <= 0 || thoroughness == Thrifty && dead < frame.content/20 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := m.carryOver(batch, byFrame[id]); errors.Is(err, ErrDamaged) && thoroughness == Thrifty {
			continue // it stays for verify to report
		} else if err != nil {
			return err
		}
		if emptied = append(emptied, id); len(batch.content) >= frameSize/2 {
			if err := m.replaceFrames(emptied, batch); err != nil {
				return err
			}
			emptied = nil
		}
	}
	return m.replaceFrames(emptied, batch)
}

// carryOver adds all of one frame's objects to the batch, in their old order, or none.
func (m *Marker) carryOver(batch *Batch, ids []ID) error {
	objects := make([]packedObject, len(ids))
	for i, id := range ids {
		at, _, err := m.store.locate(id)
		if err != nil {
			return err
		}
		objects[i] = packedObject{id, at}
	}
	slices.SortFunc(objects, func(a, b packedObject) int { return a.start - b.start })
	content, _, err := m.store.frame(objects[0].frame, maxFrameSize)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(objects, func(o packedObject) bool { return o.start < 0 || o.size < 0 || o.size > len(content)-o.start }) {
		return ErrDamaged
	}
	for _, object := range objects {
		batch.append(object.id, object.form, content[object.start:object.start+object.size])
	}
	return nil
}

func (m *Marker) replaceFrames(old []int64, batch *Batch) error {
	if len(old) == 0 {
		return nil
	}
	frame := batch.pack()
	return m.store.Update(safefile.Atomic, func(tx Tx) error {
		for _, id := range old {
			if err := tx.db.Exec("DELETE FROM frames WHERE id = ?", id); err != nil {
				return err
			}
		}
		return insertFrames(tx.db, []packedFrame{frame})
	})
}
