package watch

import (
	"context"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// displacements returns a function that waits until the file at path loses a link, or it or a folder above it moves.
// The function returns at once if that cannot be watched.
func displacements(ctx context.Context, path string) (await func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return func() {}
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if watchWayTo(fd, path) {
		context.AfterFunc(ctx, func() { _ = events.Close() })
	} else {
		_ = events.Close()
	}
	return func() { _, _ = events.Read(make([]byte, 4096)) }
}

// watchWayTo reports false if the way has a link or a shared file system in it, or a folder that cannot be watched.
func watchWayTo(fd int, path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err != nil || resolved != path || isShared(path) {
		return false
	}
	for what := uint32(unix.IN_MOVE_SELF | unix.IN_ATTRIB); path != filepath.Dir(path); path, what = filepath.Dir(path), unix.IN_MOVE_SELF {
		if _, err := unix.InotifyAddWatch(fd, path, what); err != nil {
			return false
		}
	}
	return true
}
