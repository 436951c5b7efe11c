package conversation

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/zstd"

	"checkpoint/internal/problem"
	"checkpoint/internal/safefile"
)

const (
	format       = 1
	idPrefix     = "conversation-"
	manifestName = "copy.json"
	lockName     = "lock"
	partPrefix   = "part-"
	partSuffix   = ".zst"
)

// ErrNoCopy says that a copy is not on the shelf.
var ErrNoCopy = errors.New("the copy of the conversation is gone")

// Shelf is the folder of our copies, a private folder each. It may hold other things too, which are never touched.
// Several processes may use it at once.
type Shelf struct{ Dir string }

// Copy describes a kept conversation.
type Copy struct {
	ID         string    `json:"id"`
	Transcript string    `json:"transcript"` // the original
	Created    time.Time `json:"created"`
	Place      Place     `json:"place"`
	Final      bool      `json:"final"` // false while [Shelf.Complete] may add to it
	Faults     Faults    `json:"faults"`
	Bytes      int64     `json:"bytes"` // on disk
}

type manifest struct {
	Format int `json:"format"`
	Copy
	Cut     cutJSON           `json:"cut"`
	Settled position          `json:"settled"`
	Parts   []string          `json:"parts"`
	Loose   string            `json:"loose,omitempty"`
	Spilled map[string]string `json:"spilled,omitempty"` // by original path
	Written int               `json:"written"`           // numbers the next file
}

type cutJSON struct {
	AfterCall  string    `json:"after_call,omitempty"`
	BeforeCall string    `json:"before_call,omitempty"`
	Time       time.Time `json:"time,omitzero"`
}

// position is where in the original the settled parts end.
type position struct {
	Place       Place  `json:"place"`
	Offset      int64  `json:"offset"`
	Fingerprint string `json:"fingerprint"`
}

func (m *manifest) parts() []string {
	if m.Loose == "" {
		return m.Parts
	}
	return append(slices.Clone(m.Parts), m.Loose)
}

func isID(id string) bool {
	digits, ok := strings.CutPrefix(id, idPrefix)
	return ok && len(digits) == 32 && strings.Trim(digits, "0123456789abcdef") == ""
}

func isPart(name string) bool {
	return strings.HasPrefix(name, partPrefix) && strings.HasSuffix(name, partSuffix) && filepath.Base(name) == name
}

func (s Shelf) path(id, name string) string { return filepath.Join(s.Dir, id, name) }

func (s Shelf) load(id string) (*manifest, error) {
	data, err := []byte(nil), fs.ErrNotExist
	if isID(id) {
		data, err = os.ReadFile(s.path(id, manifestName))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New("%w from %s", ErrNoCopy, s.Dir).Hint("check that CLAUDE_CHECKPOINTS_DIR is what it was at the checkpoint")
	}
	var m manifest
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	switch {
	case m.Format > format:
		return nil, problem.New("%s was written by a newer version", s.path(id, manifestName)).Hint("upgrade checkpoint")
	case err != nil:
		return nil, damaged(err)
	}
	m.ID = id
	return &m, nil
}

// damaged does not wrap the cause, so that a missing part cannot pass for a missing transcript.
func damaged(cause error) error {
	return problem.New("the copy of the conversation is damaged: %s", cause.Error()).Hint("use another checkpoint")
}

func (s Shelf) save(m *manifest) error {
	m.Bytes = 0
	names := slices.Clone(m.parts())
	for _, name := range m.Spilled {
		names = append(names, name)
	}
	for _, name := range names {
		if info, err := os.Stat(s.path(m.ID, name)); err == nil {
			m.Bytes += info.Size()
		}
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return safefile.Write(s.path(m.ID, manifestName), data, safefile.Synced)
}

// lock returns a copy's manifest, which nobody else changes until unlock.
func (s Shelf) lock(id string) (m *manifest, unlock func(), err error) {
	if _, err := s.load(id); err != nil {
		return nil, nil, err
	}
	lock := flock.New(s.path(id, lockName))
	if err := lock.Lock(); err != nil {
		return nil, nil, fmt.Errorf("locking the copy of the conversation: %w", err)
	}
	unlock = func() { _ = lock.Unlock() }
	if m, err = s.load(id); err != nil {
		unlock()
		return nil, nil, err
	}
	return m, unlock, nil
}

// compress writes a new file of a copy and returns its name.
func (s Shelf) compress(m *manifest, fill func(io.Writer) error) (string, error) {
	name := fmt.Sprint(partPrefix, m.Written, partSuffix)
	m.Written++
	return name, safefile.Stream(s.path(m.ID, name), safefile.FileMode, safefile.Synced, func(w io.Writer) error {
		encoder, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20))
		if err != nil {
			return err
		}
		return errors.Join(fill(encoder), encoder.Close())
	})
}

func (s Shelf) dropParts(m *manifest, previous []string) {
	for _, name := range previous {
		if isPart(name) && !slices.Contains(m.parts(), name) {
			_ = os.Remove(s.path(m.ID, name)) // Delete gets it otherwise
		}
	}
}

// decompressor reads a copy's files as one stream, and checks them as it goes.
type decompressor struct {
	decoder *zstd.Decoder
	files   []*os.File
}

func (s Shelf) decompress(id string, names ...string) (io.ReadCloser, error) {
	d := &decompressor{}
	var streams []io.Reader
	for _, name := range names {
		file, err := os.Open(s.path(id, filepath.Base(name)))
		if err != nil {
			return nil, errors.Join(damaged(err), d.Close())
		}
		d.files, streams = append(d.files, file), append(streams, file)
		if info, err := file.Stat(); err == nil && info.Size() == 0 {
			return nil, errors.Join(damaged(fmt.Errorf("%s is empty", file.Name())), d.Close())
		}
	}
	var err error
	if d.decoder, err = zstd.NewReader(io.MultiReader(streams...), zstd.WithDecoderConcurrency(1)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.decoder.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func (d *decompressor) Close() error {
	if d.decoder != nil {
		d.decoder.Close()
	}
	for _, file := range d.files {
		_ = file.Close() // only read
	}
	return nil
}

func (s Shelf) copyOut(w io.Writer, id string, names ...string) error {
	in, err := s.decompress(id, names...)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(w, in)
	return err
}

// Get describes one copy.
func (s Shelf) Get(id string) (Copy, error) {
	m, err := s.load(id)
	if err != nil {
		return Copy{}, err
	}
	return m.Copy, nil
}

// Export writes a copy as a transcript. It is verbatim, secrets included.
func (s Shelf) Export(id string, w io.Writer) error {
	m, unlock, err := s.lock(id)
	if err != nil {
		return err
	}
	defer unlock()
	return s.copyOut(w, id, m.parts()...)
}

// List returns the copies that can be read, oldest first. Another state folder's may be among them.
func (s Shelf) List() ([]Copy, error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var copies []Copy
	for _, entry := range entries {
		if m, err := s.load(entry.Name()); err == nil {
			copies = append(copies, m.Copy)
		}
	}
	slices.SortFunc(copies, func(a, b Copy) int { return a.Created.Compare(b.Created) })
	return copies, nil
}

// Delete removes a copy, damaged or not, and nothing else: a file that someone put beside ours stays.
// Deleting one that is gone is no error.
func (s Shelf) Delete(id string) error {
	if !isID(id) {
		return fmt.Errorf("%q does not name a copy of a conversation", id)
	}
	dir := filepath.Join(s.Dir, id)
	if info, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
		return nil
	}
	if err := s.empty(id); err != nil {
		return err
	}
	_ = os.Remove(s.path(id, lockName))
	_ = os.Remove(dir) // fails if it holds something that is not ours
	return nil
}

// empty waits for a running update, which would otherwise bring the copy back.
func (s Shelf) empty(id string) error {
	if lock := flock.New(s.path(id, lockName)); lock.Lock() == nil {
		defer lock.Close()
	}
	entries, err := os.ReadDir(filepath.Join(s.Dir, id))
	var names []string
	for _, entry := range entries {
		if isPart(entry.Name()) || strings.HasPrefix(entry.Name(), safefile.StagedPrefix) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range append(names, manifestName) {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = os.Remove(s.path(id, name))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
