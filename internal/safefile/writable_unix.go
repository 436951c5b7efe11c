//go:build unix

package safefile

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// CheckWritable says why no file could be made in a folder, without making one.
func CheckWritable(dir string) error {
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return &fs.PathError{Op: "write in", Path: dir, Err: err}
	}
	return nil
}
