package worktree

import (
	"io/fs"
	"time"
)

// status is what the file system says about a path, never following a link.
type status struct {
	kind     fs.FileMode // the type bits only
	mode     uint16
	size     int64
	modified int64
	changed  int64 // ctime, which no program can set back; mtime where there is none
	inode    uint64
	links    uint64
}

func (s status) isDir() bool  { return s.kind == fs.ModeDir }
func (s status) isFile() bool { return s.kind == 0 }
func (s status) isLink() bool { return s.kind == fs.ModeSymlink }

// stamp differs whenever the size, the times, the mode or the inode do. It is never 0.
func (s status) stamp() uint64 {
	sum := uint64(0x9e3779b97f4a7c15)
	for _, value := range [...]uint64{uint64(s.size), uint64(s.modified), uint64(s.changed), s.inode, uint64(s.mode) | uint64(s.kind)} {
		sum = (sum ^ value) * 0xbf58476d1ce4e5b9
		sum ^= sum >> 29
	}
	return sum | 1
}

// trustedStamp is the stamp of a file that was read at a given time, or 0 if the file is racy: so new that
// another write within the same tick of the file system's clock would leave the stamp as it is.
func (s status) trustedStamp(readAt time.Time) uint64 {
	tick := 50 * time.Millisecond
	if s.changed%int64(10*time.Millisecond) == 0 {
		tick = 2100 * time.Millisecond // a file system that keeps whole seconds, or even ones
	}
	if readAt.UnixNano()-s.changed < int64(tick) {
		return 0
	}
	return s.stamp()
}

// ChangedAt returns when a path's content or attributes last changed.
func ChangedAt(path string) (time.Time, bool) {
	s, err := lstat(path)
	return time.Unix(0, s.changed), err == nil
}

func fileMode(mode uint16) fs.FileMode {
	converted := fs.FileMode(mode & 0o777)
	for bit, flag := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&(0o1000<<bit) != 0 {
			converted |= flag
		}
	}
	return converted
}
