package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	descriptorDir = "/proc/self/fd"
	tick          = 10 * time.Millisecond // USER_HZ is 100 wherever Go runs
)

var bootID = sync.OnceValue(func() string {
	// Where it is hidden, the start time alone still tells nearly every reboot apart.
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// bootTime is not kept, because the wall clock may be set at any time.
func bootTime() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // fails only for an unknown clock
	return time.Now().Round(0).Add(-time.Duration(up.Nano()))
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func lookup(pid int) (entry, error) { return readStat(pid, bootTime()) }

func list() ([]entry, error) {
	pids, err := numberedEntries("/proc")
	if err != nil {
		return nil, err
	}
	booted := bootTime()
	table := make([]entry, 0, len(pids))
	for _, pid := range pids {
		if row, err := readStat(pid, booted); err == nil {
			table = append(table, row)
		}
	}
	return table, nil
}

func readStat(pid int, booted time.Time) (entry, error) {
	data, err := os.ReadFile(procPath(pid, "stat"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return entry{}, ErrGone
	}
	if err != nil {
		return entry{}, err
	}
	// The name is in brackets and may hold anything, brackets too. The indexes count from after it.
	const state, parent, group, session, threads, started = 0, 1, 2, 3, 17, 19
	text := string(data)
	from, to := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[to+1:])
	if from < 0 || to < from || len(fields) <= started {
		return entry{}, fmt.Errorf("%s has an unknown form", procPath(pid, "stat"))
	}
	number := func(index int) int {
		value, _ := strconv.Atoi(fields[index])
		return value
	}
	return entry{
		Process: Process{
			ID:     ID{PID: pid, Start: fields[started] + "@" + bootID()},
			Parent: number(parent), Group: number(group), Session: number(session),
			Name:  text[from+1 : to],
			Began: booted.Add(time.Duration(number(started)) * tick),
		},
		// A process whose first thread has ended shows as a zombie while the others run.
		zombie: fields[state] == "X" || fields[state] == "Z" && number(threads) <= 1,
	}, nil
}

func arguments(pid int) []string { return readStrings(procPath(pid, "cmdline")) }

func environment(pid int) []string { return readStrings(procPath(pid, "environ")) }

func readStrings(path string) []string {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

// Holders returns, for each of paths that has any, the other processes that have that file open under
// any name. Only root sees those of other users. A path that does not exist has none.
func Holders(paths []string) (map[string][]Process, error) {
	type fileID struct{ device, inode uint64 }
	identify := func(path string) (fileID, bool) {
		var stat unix.Stat_t
		err := unix.Stat(path, &stat)
		return fileID{uint64(stat.Dev), stat.Ino}, err == nil //nolint:unconvert // Dev is narrower on some processors
	}
	wanted := map[string]fileID{}
	for _, path := range paths {
		if id, ok := identify(path); ok {
			wanted[path] = id
		}
	}
	holders := map[string][]Process{}
	if len(wanted) == 0 {
		return holders, nil
	}
	table, err := list()
	if err != nil {
		return nil, err
	}
	for _, row := range table {
		if row.PID == os.Getpid() {
			continue
		}
		open := map[fileID]bool{}
		fds, _ := numberedEntries(procPath(row.PID, "fd")) // another user's, or gone
		for _, fd := range fds {
			if id, ok := identify(procPath(row.PID, "fd/"+strconv.Itoa(fd))); ok {
				open[id] = true
			}
		}
		for path, id := range wanted {
			if open[id] {
				holders[path] = append(holders[path], withArgs(row.Process))
			}
		}
	}
	return holders, nil
}
