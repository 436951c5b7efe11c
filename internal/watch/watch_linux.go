package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	mask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_MOVE |
		unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	// Past this many paths, a full scan is as quick and takes no memory.
	maxPaths = 50_000
	// The kernel merges repeats of an event while it waits, so a pause makes a busy writer cheap.
	readPause = 25 * time.Millisecond
)

// Watcher watches folders through inotify. The kernel queues an event before the call that caused it
// returns, so a drain sees every change that was finished before it. It is safe for concurrent use.
type Watcher struct {
	file *os.File

	mu      sync.Mutex
	fd      int // -1 once blind or closed
	blind   string
	folders map[int32]folder
	round   int
	events  Events
	buffer  []byte
	add     func(fd int, path string, mask uint32) (int, error)
}

type folder struct {
	path  string
	round int
}

// New returns a Watcher that watches nothing yet. If inotify cannot be had, it is always in doubt.
func New() *Watcher {
	w := &Watcher{fd: -1, folders: map[int32]folder{}, events: Events{Doubt: true}, add: unix.InotifyAddWatch}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		w.blind = fmt.Sprintf("inotify is not available (%v); raise fs.inotify.max_user_instances", err)
		return w
	}
	w.fd, w.file, w.buffer = fd, os.NewFile(uintptr(fd), "inotify"), make([]byte, 64<<10)
	go w.keepQueueShort()
	return w
}

// keepQueueShort reads events between drains, because the kernel's queue is small.
func (w *Watcher) keepQueueShort() {
	conn, err := w.file.SyscallConn()
	for err == nil {
		err = conn.Read(func(uintptr) bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.read()
		})
		time.Sleep(readPause)
	}
}

// Add watches a folder. Call it before listing the folder, and again whenever it is listed under a new path.
func (w *Watcher) Add(path string) {
	if isShared(path) {
		w.giveUp(path + " is on a network or shared file system, which does not report every change")
		return
	}
	w.mu.Lock()
	var err error
	if w.fd >= 0 {
		var descriptor int
		if descriptor, err = w.add(w.fd, path, mask); err == nil {
			err = w.remember(int32(descriptor), path)
		}
	}
	w.mu.Unlock()
	switch {
	case errors.Is(err, unix.ENOSPC):
		w.giveUp("the system's limit on watched folders was reached; raise fs.inotify.max_user_watches")
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.EACCES), errors.Is(err, unix.ENAMETOOLONG):
		// It cannot be listed either, and its parent reports when that changes.
	case err != nil:
		w.giveUp(fmt.Sprintf("%s cannot be watched: %v", path, err))
	}
}

func (w *Watcher) remember(descriptor int32, path string) error {
	if known, ok := w.folders[descriptor]; ok && known.path != path {
		// Usually a rename. If both paths still lead to it, one watch cannot report for both.
		was, errWas := os.Lstat(known.path)
		now, errNow := os.Lstat(path)
		if errWas == nil && errNow == nil && os.SameFile(was, now) {
			return fmt.Errorf("it is also mounted at %s", known.path)
		}
	}
	w.folders[descriptor] = folder{path, w.round}
	return nil
}

func isShared(path string) bool {
	var system unix.Statfs_t
	return unix.Statfs(path, &system) == nil && changesFromElsewhere(uint32(system.Type))
}

func changesFromElsewhere(systemType uint32) bool {
	const vboxsf, lustre, gpfs, gfs2, parallels, hgfs = 0x786f4256, 0x0bd00bd0, 0x47504653, 0x01161970, 0x7c7c6673, 0xbacbacbc
	switch systemType {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC,
		unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.CODA_SUPER_MAGIC,
		unix.OCFS2_SUPER_MAGIC, vboxsf, lustre, gpfs, gfs2, parallels, hgfs:
		return true
	}
	return false
}

// giveUp frees the watches, which other programs need too.
func (w *Watcher) giveUp(why string) {
	w.mu.Lock()
	open := w.fd >= 0
	if open {
		w.fd, w.blind, w.folders = -1, why, nil
	}
	w.mu.Unlock()
	if open {
		_ = w.file.Close() // waits for the reader, which needs the lock
	}
}

// Close stops watching.
func (w *Watcher) Close() { w.giveUp("the watcher was closed") }

// Blind says why every scan is a full one, or returns "".
func (w *Watcher) Blind() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.blind
}

// Renew runs a scan that adds every folder, then drops the watches of those that it did not add.
func (w *Watcher) Renew(scan func() error) error {
	w.mu.Lock()
	w.round++
	w.mu.Unlock()
	if err := scan(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for descriptor, folder := range w.folders {
		if folder.round != w.round {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(descriptor)) // it may be gone already
			delete(w.folders, descriptor)
		}
	}
	return nil
}

// Drain returns what happened since the last drain. The first is in doubt.
func (w *Watcher) Drain() Events {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read()
	events := w.events
	events.Doubt = events.Doubt || w.fd < 0
	w.events = Events{}
	return events
}

// read empties the kernel's queue and reports whether it held anything.
func (w *Watcher) read() (found bool) {
	for w.fd >= 0 {
		n, err := unix.Read(w.fd, w.buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			w.events.Doubt = w.events.Doubt || !errors.Is(err, unix.EAGAIN)
			return found
		}
		for data := w.buffer[:n]; len(data) >= unix.SizeofInotifyEvent; {
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(data[12:]))
			name := bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00")
			w.note(int32(binary.NativeEndian.Uint32(data)), binary.NativeEndian.Uint32(data[4:]), name)
			data = data[end:]
		}
		// Room was left for another event, so the queue was empty. A busy writer must not hold us here.
		if found = true; len(w.buffer)-n > unix.SizeofInotifyEvent+unix.NAME_MAX+1 {
			break
		}
	}
	return true
}

func (w *Watcher) note(descriptor int32, what uint32, name []byte) {
	folder, known := w.folders[descriptor]
	switch {
	case what&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 || len(w.events.Paths) >= maxPaths:
		w.events.Doubt = true
	case !known:
	case len(name) == 0:
		// The folder itself: its parent reports that too, but the top folder has none.
		if what&unix.IN_IGNORED != 0 {
			delete(w.folders, descriptor)
		}
		w.mark(folder.path, false)
	default:
		w.mark(folder.path+"/"+string(name), what&(unix.IN_MODIFY|unix.IN_CLOSE_WRITE) != 0)
	}
}

func (w *Watcher) mark(path string, written bool) {
	if w.events.Paths == nil {
		w.events.Paths = map[string]bool{}
	}
	w.events.Paths[path] = w.events.Paths[path] || written
}
