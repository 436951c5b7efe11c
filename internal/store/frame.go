package store

import (
	"bytes"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"checkpoint/internal/sqlite"
)

// A frame is the content of neighbouring objects, compressed together.
const (
	frameSize = 1 << 20
	// Trees get small frames, because every diff reads a few of them from all over the history.
	treeFrameSize = 64 << 10
	maxFrameSize  = 1 << 30
)

// The constructors of zstd fail only on bad options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		// Objects are checked by SHA-256, so frames need no checksum of zstd's.
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(frameSize), zstd.WithZeroFrames(true), zstd.WithLowerEncoderMem(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFrameSize), zstd.WithDecoderConcurrency(0))
		return d
	})
	streamDecoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxWindow(frameSize), zstd.WithDecoderConcurrency(1))
		return d
	}}
)

func compress(content []byte) []byte {
	return encoder().EncodeAll(content, make([]byte, 0, len(content)/4+64))
}

func frameSum(data []byte) int64 { return int64(crc32.ChecksumIEEE(data)) }

// frame returns a frame's content, at least as far as end. If it is damaged, what could be decoded is returned:
// each object has its own check.
func (s *Store) frame(id int64, end int) (content []byte, found bool, err error) {
	content, readBefore := s.frames.get(id)
	if readBefore && len(content) >= end {
		return content, true, nil
	}
	var packed []byte
	var size int
	s.mu.Lock()
	err = s.db.Query("SELECT size, data FROM frames WHERE id = ?", []any{id}, func(row sqlite.Row) error {
		size, packed, found = min(max(row.ColumnInt(0), 0), 4*frameSize), row.ColumnBlob(1, nil), true
		return nil
	})
	s.mu.Unlock()
	if err != nil || !found {
		return nil, false, damageOr(err)
	}
	// Scattered files need one object from each frame, so a first read stops early.
	if content = nil; !readBefore && size >= frameSize/2 && end > 0 && end < size-size/8 {
		content = decodeStart(packed, end)
	}
	if content == nil {
		content, _ = decoder().DecodeAll(packed, make([]byte, 0, size))
	}
	s.frames.put(id, content)
	return content, true, nil
}

// decodeStart returns the first bytes of a frame's content, or nil.
func decodeStart(packed []byte, length int) []byte {
	stream := streamDecoders.Get().(*zstd.Decoder)
	defer streamDecoders.Put(stream)
	if stream.Reset(bytes.NewReader(packed)) != nil {
		return nil
	}
	content := make([]byte, length)
	if _, err := io.ReadFull(stream, content); err != nil {
		return nil
	}
	return content
}
