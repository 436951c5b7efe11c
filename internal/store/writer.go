package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/restic/chunker"

	"checkpoint/internal/safefile"
	"checkpoint/internal/sqlite"
)

const (
	// ChunkAbove is the size above which a file is split by content, so that a small change stores little.
	ChunkAbove = 1 << 20

	// commitSize bounds the compressed bytes in one transaction, and so the log and our memory.
	commitSize = 8 << 20

	// Chunks average 64 kB. The search for a cut is slow and starts at the minimum, so that is high.
	minChunk, maxChunk, chunkBits = 48 << 10, 256 << 10, 14
	// Any irreducible polynomial of degree 53 will do. Changing it costs deduplication, not readability.
	chunkPolynomial = chunker.Pol(0x3DA3358B4DC173)
	// rowCost is roughly what an object's row takes on disk.
	rowCost = 64
)

// ErrNoRoom means that an object would take a [Writer] past its limit.
var ErrNoRoom = errors.New("no room in the disk budget")

// Writer adds objects. Nothing is certain to be stored until every [Batch] and then the Writer are flushed.
type Writer struct {
	// Replace stores objects again even if they have a row. It heals damaged ones.
	Replace bool

	store *Store
	// sole means that the store holds only what this Writer has put there, so that claimed lists all of it.
	sole bool

	mu      sync.Mutex
	claimed map[ID]struct{} // taken by a batch and not yet committed
	waiting []packedFrame
	queued  int
	written int64
	limit   int64
}

type packedFrame struct {
	data    []byte
	size    int
	objects []packedObject
}

type packedObject struct {
	id ID
	location
}

// NewWriter returns a Writer with no limit.
func (s *Store) NewWriter() *Writer {
	return &Writer{store: s, claimed: map[ID]struct{}{}, limit: 1<<63 - 1}
}

// ExpectMany spares each object a lookup if the store is still empty, as it is for a first snapshot.
// Call it before anything is put.
func (w *Writer) ExpectMany() {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	empty, err := w.store.db.Int("SELECT NOT EXISTS (SELECT 1 FROM objects)")
	w.sole = err == nil && empty == 1
}

// Limit makes new content fail with [ErrNoRoom] once the Writer has stored about this many bytes in all.
// Trees are exempt: without them nothing could be recorded.
func (w *Writer) Limit(bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = bytes
}

// Written returns about how many bytes the Writer has added to the store.
func (w *Writer) Written() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.written
}

// claim reports whether the caller should store the object.
func (w *Writer) claim(id ID, limited bool) (bool, error) {
	if !w.Replace && !w.sole {
		if stored, err := w.store.Has(id); stored || err != nil {
			return false, err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, taken := w.claimed[id]; taken {
		return false, nil
	}
	if limited && w.written >= w.limit {
		return false, ErrNoRoom
	}
	w.claimed[id] = struct{}{}
	return true, nil
}

func (w *Writer) enqueue(frame packedFrame) error {
	w.mu.Lock()
	w.waiting = append(w.waiting, frame)
	cost := len(frame.data) + rowCost*len(frame.objects)
	w.queued += cost
	w.written += int64(cost)
	full := w.queued >= commitSize
	w.mu.Unlock()
	if full {
		return w.Flush()
	}
	return nil
}

// Flush commits the frames that batches have finished.
func (w *Writer) Flush() error {
	// The store's lock is taken first, so that frames commit in the order in which they were finished.
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.mu.Lock()
	frames := w.waiting
	w.waiting, w.queued = nil, 0
	w.mu.Unlock()
	if len(frames) == 0 {
		return nil
	}
	if err := w.store.db.Write(safefile.Atomic, func() error { return insertFrames(w.store.db, frames) }); err != nil || w.sole {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, frame := range frames {
		for _, object := range frame.objects {
			delete(w.claimed, object.id)
		}
	}
	return nil
}

func insertFrames(db *sqlite.DB, frames []packedFrame) error {
	var objects []packedObject
	for _, frame := range frames {
		if err := db.Exec("INSERT INTO frames (size, sum, data) VALUES (?, ?, ?)", frame.size, frameSum(frame.data), frame.data); err != nil {
			return err
		}
		for _, object := range frame.objects {
			object.frame = db.LastID()
			objects = append(objects, object)
		}
	}
	slices.SortStableFunc(objects, func(a, b packedObject) int { return bytes.Compare(a.id[:], b.id[:]) })
	for _, o := range objects {
		if err := db.Exec("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?, ?)", o.id[:], o.frame, o.start, o.size, o.form); err != nil {
			return err
		}
	}
	return nil
}

// Batch packs objects into frames for one goroutine. Neighbours compress together, so give it related files.
type Batch struct {
	writer  *Writer
	content []byte
	objects []packedObject
	chunker *chunker.Chunker
	chunk   []byte
}

// NewBatch returns an empty batch.
func (w *Writer) NewBatch() *Batch { return &Batch{writer: w} }

// Flush hands the unfinished frame to the Writer.
func (b *Batch) Flush() error {
	if len(b.objects) == 0 {
		return nil
	}
	frame := b.pack()
	return b.writer.enqueue(frame)
}

func (b *Batch) pack() packedFrame {
	frame := packedFrame{compress(b.content), len(b.content), b.objects}
	b.content, b.objects = b.content[:0], nil
	return frame
}

func (b *Batch) append(id ID, form int, data []byte) {
	b.objects = append(b.objects, packedObject{id, location{start: len(b.content), size: len(data), form: form}})
	b.content = append(b.content, data...)
}

func (b *Batch) put(id ID, form int, data []byte) error {
	if mine, err := b.writer.claim(id, true); !mine {
		return err
	}
	b.append(id, form, data)
	if len(b.content) >= frameSize {
		return b.Flush()
	}
	return nil
}

// Put stores content that is already in memory.
func (b *Batch) Put(content []byte) (ID, error) {
	if len(content) > ChunkAbove {
		id, _, err := b.PutStream(context.Background(), bytes.NewReader(content))
		return id, err
	}
	id := Sum(content)
	return id, b.put(id, formWhole, content)
}

// PutStream stores what r holds, one chunk at a time, and returns its ID and size.
func (b *Batch) PutStream(ctx context.Context, r io.Reader) (ID, int64, error) {
	if b.chunker == nil {
		b.chunker, b.chunk = chunker.NewWithBoundaries(r, chunkPolynomial, minChunk, maxChunk), make([]byte, maxChunk)
	}
	b.chunker.ResetWithBoundaries(r, chunkPolynomial, minChunk, maxChunk)
	b.chunker.SetAverageBits(chunkBits)
	whole := sha256.New()
	var list []byte
	var size int64
	for ctx.Err() == nil {
		chunk, err := b.chunker.Next(b.chunk)
		if errors.Is(err, io.EOF) {
			id := ID(whole.Sum(nil))
			if len(list) == len(id) {
				return id, size, nil // its one chunk is the object
			}
			sum := Sum(list)
			return id, size, b.put(id, formChunks, append(list, sum[:]...))
		}
		if err != nil {
			return ID{}, 0, err
		}
		id := Sum(chunk.Data)
		if err := b.put(id, formWhole, chunk.Data); err != nil {
			return ID{}, 0, err
		}
		whole.Write(chunk.Data)
		list, size = append(list, id[:]...), size+int64(len(chunk.Data))
	}
	return ID{}, 0, ctx.Err()
}

// PutTree stores a tree whose entries are sorted by name, after everything that it names has been flushed
// or put in this batch. previous is the tree that it succeeds, if any: most steps change one entry of it.
func (b *Batch) PutTree(entries []Entry, previous ID) (ID, error) {
	if len(entries) == 0 {
		return ID{}, nil
	}
	content := EncodeTree(entries)
	id := Sum(content)
	if mine, err := b.writer.claim(id, false); !mine {
		return id, err
	}
	form, data := b.smallestForm(content, previous)
	b.append(id, form, data)
	if !previous.IsZero() {
		b.writer.store.trees.put(id, content)
	}
	if len(b.content) >= treeFrameSize {
		return id, b.Flush()
	}
	return id, nil
}

func (b *Batch) smallestForm(content []byte, previous ID) (int, []byte) {
	const worthTrying = 256
	s := b.writer.store
	if previous.IsZero() || len(content) < worthTrying || b.writer.Replace {
		return formWhole, content
	}
	at, found, _ := s.locate(previous) // without a sound base, the tree is stored whole
	form := max(at.form+1, formDelta)
	if !found || form >= formDelta+maxDeltaChain {
		return formWhole, content
	}
	if base, err := s.readCached(previous, maxDeltaChain+2); err == nil {
		if delta := encodeDelta(previous, base, content); delta != nil {
			return form, delta
		}
	}
	return formWhole, content
}

// Write runs fill with a batch of its own and commits what it put.
func (s *Store) Write(fill func(*Batch) error) error { return s.NewWriter().With(fill) }

// With runs fill with a new batch and commits what it put.
func (w *Writer) With(fill func(*Batch) error) error {
	batch := w.NewBatch()
	if err := fill(batch); err != nil {
		return err
	}
	if err := batch.Flush(); err != nil {
		return err
	}
	return w.Flush()
}
