package job

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"checkpoint/internal/safefile"
	"checkpoint/internal/worktree"
)

const (
	logFile      = "log"
	olderLogFile = "log.1"
	// scantPart takes the place of a log's part while the disk is below its floor. It still fills a tail.
	scantPart = tailWindow
)

// logWriter keeps the newest output in two files of at most LogPart bytes each.
// It drops what it cannot write, so a full disk neither blocks nor ends the job.
type logWriter struct {
	folder  folder
	limits  limits
	file    *os.File
	size    int64
	ceiling int64                 // the size at which to ask again how much room there is
	failure atomic.Pointer[error] // the first
}

func newLog(f folder, limits limits) (*logWriter, error) {
	w := &logWriter{folder: f, limits: limits}
	return w, w.open()
}

func (w *logWriter) open() error {
	file, err := os.OpenFile(w.folder.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, safefile.FileMode)
	if err == nil {
		w.file, w.size, w.ceiling = file, 0, min(scantPart, w.limits.LogPart)
	}
	return err
}

func (w *logWriter) Write(data []byte) (int, error) {
	if err := w.store(data); err != nil {
		w.failure.CompareAndSwap(nil, &err)
	}
	return len(data), nil
}

func (w *logWriter) store(data []byte) error {
	for len(data) > 0 {
		if w.size == w.ceiling {
			if err := w.makeRoom(); err != nil {
				return err
			}
		}
		written, err := w.file.Write(data[:min(int64(len(data)), w.ceiling-w.size)])
		w.size += int64(written)
		if err != nil {
			return err
		}
		data = data[written:]
	}
	return nil
}

// makeRoom lets the file grow a little further, unless it is full or the disk nearly is.
func (w *logWriter) makeRoom() error {
	if w.size == w.limits.LogPart {
		return w.rotate()
	}
	if free, err := worktree.FreeSpace(string(w.folder)); err == nil && free-scantPart < w.limits.FreeFloor {
		if _, err := os.Lstat(w.folder.path(olderLogFile)); err == nil {
			w.failure.CompareAndSwap(nil, new(errors.New("the disk was nearly full, so only the end was kept")))
		}
		return w.rotate()
	}
	w.ceiling = min(w.size+scantPart, w.limits.LogPart)
	return nil
}

// rotate can be tried again after a failure at any point.
func (w *logWriter) rotate() error {
	_ = w.file.Close()
	if err := os.Rename(w.folder.path(logFile), w.folder.path(olderLogFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return w.open()
}

// readLogEnd returns up to limit bytes from the end of the log, and whether any came before them.
func readLogEnd(f folder, limit int64) (data []byte, cut bool, err error) {
	var newer fs.FileInfo
	for _, name := range [...]string{logFile, olderLogFile} {
		end, info, err := readEnd(f.path(name), limit-int64(len(data)))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, false, err
		}
		if newer != nil && os.SameFile(newer, info) {
			return data, true, nil // rotated meanwhile
		}
		if data, newer = append(end, data...), info; int64(len(end)) < info.Size() {
			return data, true, nil
		}
	}
	return data, false, nil
}

func readEnd(path string, limit int64) ([]byte, fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	size := min(limit, info.Size())
	data, err := io.ReadAll(io.NewSectionReader(file, info.Size()-size, size))
	return data, info, err
}
