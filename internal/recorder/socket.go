package recorder

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"

	"checkpoint/internal/express"
	"checkpoint/internal/project"
	"checkpoint/internal/safefile"
)

// longestAddress is within the 104 bytes that the strictest system allows a socket's path.
const longestAddress = 100

// socketPath returns where a project's socket is. Only Linux can reach one whose path is too long; elsewhere
// that goes in the temporary folder, which those systems keep for each user.
func socketPath(p project.Project) string {
	path := filepath.Join(p.Dir, express.SocketName)
	if len(path) <= longestAddress || runtime.GOOS == "linux" {
		return path
	}
	return filepath.Join(os.TempDir(), project.FileName("checkpoint", p.Dir), express.SocketName)
}

// withAddress calls use with a name for the project's socket that is short enough to bind or connect to.
func withAddress[T any](p project.Project, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	path := socketPath(p)
	if len(path) > longestAddress && runtime.GOOS == "linux" {
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return result, err
		}
		defer dir.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), express.SocketName)
	}
	return use(&net.UnixAddr{Name: path, Net: "unix"})
}

func dial(p project.Project) (*net.UnixConn, error) {
	return withAddress(p, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
}

// listen replaces the socket of any recorder that died. The caller holds the recorder's lock.
func listen(p project.Project) (*net.UnixListener, error) {
	path := socketPath(p)
	if err := os.MkdirAll(filepath.Dir(path), safefile.DirMode); err != nil {
		return nil, err
	}
	_ = os.Remove(path) // if it stays, binding says so
	listener, err := withAddress(p, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(path, safefile.FileMode) // its folder is private in any case
	return listener, nil
}
