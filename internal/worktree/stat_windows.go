package worktree

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func statusOf(info fs.FileInfo, err error) (status, error) {
	if err != nil {
		return status{}, err
	}
	modified := info.ModTime().UnixNano()
	s := status{kind: info.Mode().Type(), mode: uint16(info.Mode().Perm()), size: info.Size(), modified: modified, changed: modified, links: 1}
	if s.isLink() {
		s.mode = 0
	}
	return s, nil
}

func lstat(path string) (status, error) { return statusOf(os.Lstat(path)) }

// listed is one name in a folder.
type listed struct {
	name   string
	status status
	err    error
}

// list returns a folder's names with their status. The listing's own copy of a status can lag, so each is asked for.
func list(path string) ([]listed, error) {
	found, err := os.ReadDir(path)
	entries := make([]listed, len(found))
	for i, entry := range found {
		entries[i].name = entry.Name()
		entries[i].status, entries[i].err = lstat(join(path, entry.Name()))
	}
	return entries, err
}

// handle is a file open for reading.
type handle struct{ *os.File }

func openFile(path string) (handle, error) {
	file, err := os.Open(path)
	return handle{file}, err
}

func (h handle) status() (status, error) { return statusOf(h.Stat()) }

func holdCheckpoints(string) io.Closer { return nil }

// FreeSpace returns the bytes that we may still write on the volume of path.
func FreeSpace(path string) (int64, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return int64(free), err
}
