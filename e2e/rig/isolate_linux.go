package rig

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// exitNoLoopback is how the inner process says that the namespace is of no use. No test run ends with it.
const exitNoLoopback = 77

// rerunIsolated runs this binary again in a new namespace and exits as it does. It returns only if that is not allowed.
func rerunIsolated() error {
	// The binary under test is built inside, where modules cannot be downloaded. That build reports any fault.
	_ = exec.Command("go", "list", "-deps", "checkpoint/cmd/...").Run()

	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolationVariable+"="+entering)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code != exitNoLoopback {
		os.Exit(code)
	}
	return errors.New("loopback cannot be brought up in it")
}

func raiseLoopback() {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		os.Exit(exitNoLoopback)
	}
	defer unix.Close(socket)
	request, _ := unix.NewIfreq("lo") // fails only on a long name
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request) != nil {
		os.Exit(exitNoLoopback)
	}
}
