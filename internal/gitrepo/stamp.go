package gitrepo

import (
	"io/fs"
	"os"
	"time"
)

// A file written within one tick of its file system's clock can change again and keep its time.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 3 * time.Second // for times in whole seconds; FAT rounds to two
)

// stamp is how a path looked just before it was read.
type stamp struct {
	path    string
	info    fs.FileInfo // nil if there was nothing
	settled bool        // any later change will show
}

func newStamp(path string) stamp {
	now := time.Now()
	info, err := os.Stat(path)
	if err != nil {
		return stamp{path: path, settled: unlessAbsent(err) == nil}
	}
	tick := fineTick
	if info.ModTime().Nanosecond() == 0 {
		tick = coarseTick
	}
	return stamp{path, info, now.Sub(info.ModTime()) > tick}
}

// holds reports whether what was read under the stamp is still true.
func (s stamp) holds() bool {
	if !s.settled {
		return false
	}
	info, err := os.Stat(s.path)
	if err != nil || s.info == nil {
		return err != nil && s.info == nil && unlessAbsent(err) == nil
	}
	return info.ModTime().Equal(s.info.ModTime()) && info.Size() == s.info.Size() && os.SameFile(info, s.info)
}
