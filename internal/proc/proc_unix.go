//go:build linux || darwin

package proc

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func send(id ID, sig signal) error {
	if id.PID <= 0 {
		return ErrGone
	}
	// Where there are pidfds this takes one, so the process that is checked is the one that is signalled.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if !id.Alive() {
		return ErrGone
	}
	numbers := [...]syscall.Signal{interrupt: unix.SIGINT, terminate: unix.SIGTERM, kill: unix.SIGKILL, freeze: unix.SIGSTOP, thaw: unix.SIGCONT}
	if err := handle.Signal(numbers[sig]); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return ErrGone
}

// Detach makes cmd start in a session of its own, so that it outlives the caller, and with no descriptor
// but those that cmd names. Call it last, after setting ExtraFiles. The caller's descriptors are unchanged.
func Detach(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	// A nil entry closes that descriptor in the child.
	for highest := highestInheritable(); 3+len(cmd.ExtraFiles) <= highest; {
		cmd.ExtraFiles = append(cmd.ExtraFiles, nil)
	}
}

func highestInheritable() (highest int) {
	for _, fd := range openDescriptors() {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			highest = max(highest, fd)
		}
	}
	return highest
}

// openDescriptors lists ours, or where the system will not, every number in common use.
func openDescriptors() []int {
	fds, err := numberedEntries(descriptorDir)
	if err != nil {
		for fd := range 1024 {
			fds = append(fds, fd)
		}
	}
	return fds
}

func numberedEntries(path string) ([]int, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	var numbers []int
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}
