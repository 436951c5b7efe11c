//go:build unix

package worktree

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func statusOf(raw *unix.Stat_t) status {
	s := status{
		mode: uint16(raw.Mode & 0o7777), size: raw.Size, modified: raw.Mtim.Nano(), changed: raw.Ctim.Nano(),
		inode: raw.Ino, links: uint64(raw.Nlink), //nolint:unconvert // narrower on some systems
	}
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		// Owners are not kept, so another user's set-id program would come back running as us.
		if raw.Mode&(unix.S_ISUID|unix.S_ISGID) != 0 && int(raw.Uid) != os.Geteuid() {
			s.mode &^= unix.S_ISUID | unix.S_ISGID
		}
	case unix.S_IFDIR:
		s.kind = fs.ModeDir
	case unix.S_IFLNK:
		s.kind, s.mode = fs.ModeSymlink, 0
	default:
		s.kind = fs.ModeIrregular
	}
	return s
}

// uninterrupted repeats a system call that a signal cut short, as happens on some network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func lstat(path string) (status, error) { return lstatAt(unix.AT_FDCWD, path) }

func lstatAt(dir int, name string) (status, error) {
	var raw unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstatat(dir, name, &raw, unix.AT_SYMLINK_NOFOLLOW) })
	return statusOf(&raw), err
}

// listed is one name in a folder.
type listed struct {
	name   string
	status status
	err    error
}

// list returns a folder's names with their status, in no order.
func list(path string) ([]listed, error) {
	dir, err := open(path, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	var buffer [16 << 10]byte
	var names []string
	for {
		var n int
		if err := uninterrupted(func() (err error) { n, err = unix.ReadDirent(int(dir), buffer[:]); return err }); err != nil {
			return nil, err
		}
		if n <= 0 {
			break
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	entries := make([]listed, len(names))
	for i, name := range names {
		entries[i].name = name
		entries[i].status, entries[i].err = lstatAt(int(dir), name)
	}
	return entries, nil
}

// handle is a file open for reading. It spares each small file the set-up of an [os.File].
type handle int

// openFile never follows a link, and never waits for a FIFO that has taken a file's place.
func openFile(path string) (handle, error) { return open(path, unix.O_NONBLOCK) }

func open(path string, flags int) (h handle, err error) {
	err = uninterrupted(func() error {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NOCTTY|flags, 0)
		h = handle(fd)
		return err
	})
	return h, err
}

func (h handle) Read(buffer []byte) (n int, err error) {
	err = uninterrupted(func() (err error) { n, err = unix.Read(int(h), buffer); return err })
	if n == 0 && err == nil && len(buffer) > 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

func (h handle) Close() error { return unix.Close(int(h)) }

func (h handle) status() (status, error) {
	var raw unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstat(int(h), &raw) })
	return statusOf(&raw), err
}

// holdCheckpoints keeps SQLite from moving pages out of a database's log, by sharing the lock that a
// checkpoint needs in its -shm file. Readers and writers are not held up. It returns nil if it cannot.
func holdCheckpoints(shmPath string) io.Closer {
	const checkpointLock = 121
	shm, err := openFile(shmPath)
	if err != nil {
		return nil
	}
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: checkpointLock, Len: 1}
	if unix.FcntlFlock(uintptr(shm), unix.F_SETLK, &lock) != nil {
		_ = shm.Close()
		return nil
	}
	return shm
}

// FreeSpace returns the bytes that we may still write on the file system of path.
func FreeSpace(path string) (int64, error) {
	var system unix.Statfs_t
	if err := unix.Statfs(path, &system); err != nil {
		return 0, &os.PathError{Op: "statfs", Path: path, Err: err}
	}
	if system.Blocks == 0 {
		return 1 << 60, nil // it does not say
	}
	return int64(system.Bavail) * int64(system.Bsize), nil //nolint:unconvert // narrower on some systems
}
