package proc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	descriptorDir = "/dev/fd"
	zombieState   = 5 // SZOMB in sys/proc.h
	lsofTimeout   = 10 * time.Second
)

func lookup(pid int) (entry, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return entry{}, err
	}
	if len(rows) == 0 {
		return entry{}, ErrGone
	}
	return entryOf(&rows[0]), nil
}

func list() ([]entry, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var table []entry
	for i := len(rows) - 1; i >= 0; i-- { // the kernel lists the newest first
		if rows[i].Proc.P_pid > 0 {
			table = append(table, entryOf(&rows[i]))
		}
	}
	return table, nil
}

func entryOf(row *unix.KinfoProc) entry {
	pid := int(row.Proc.P_pid)
	began := time.Unix(row.Proc.P_starttime.Unix())
	session, err := unix.Getsid(pid)
	if err != nil {
		session = 0
	}
	return entry{
		Process: Process{
			ID:     ID{PID: pid, Start: strconv.FormatInt(began.UnixMicro(), 10)},
			Parent: int(row.Eproc.Ppid), Group: int(row.Eproc.Pgid), Session: session,
			Name:  unix.ByteSliceToString(row.Proc.P_comm[:]),
			Began: began,
		},
		zombie: row.Proc.P_stat == zombieState,
	}
}

func arguments(pid int) []string {
	args, _ := startedWith(pid)
	return args
}

func environment(pid int) []string {
	_, env := startedWith(pid)
	return env
}

// startedWith reads a count, the program's path, padding, and then that many strings before the environment.
func startedWith(pid int) (args, env []string) {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil, nil
	}
	count := int(binary.NativeEndian.Uint32(data))
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	all := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count = min(count, len(all))
	return all[:count:count], all[count:]
}

// Holders returns, for each of paths that has any, the other processes that have that file open.
// Only root sees those of other users. A path that does not exist has none.
func Holders(paths []string) (map[string][]Process, error) {
	holders := map[string][]Process{}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		pids, err := lsof(path)
		if err != nil {
			return nil, fmt.Errorf("lsof cannot tell who has %s open: %w", path, err)
		}
		for _, text := range pids {
			pid, _ := strconv.Atoi(text)
			if holder, err := Describe(pid); err == nil && pid != os.Getpid() {
				holders[path] = append(holders[path], holder)
			}
		}
	}
	return holders, nil
}

func lsof(path string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lsofTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, "/usr/sbin/lsof", "-t", "--", path).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		err = nil // nobody has it open
	}
	return strings.Fields(string(output)), err
}
