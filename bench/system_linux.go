package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	measuresResources = true
	clockTick         = 10 * time.Millisecond
)

func resourcesOf(pid int) resources {
	status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))
	bytes := func(key string) int64 {
		_, rest, _ := strings.Cut(status, "\n"+key+":")
		kilobytes, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		return must(strconv.ParseInt(kilobytes, 10, 64)) << 10
	}
	stat := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")"):])
	user, system := must(strconv.Atoi(fields[12])), must(strconv.Atoi(fields[13]))
	return resources{resident: bytes("VmRSS"), peak: bytes("VmHWM"), cpu: time.Duration(user+system) * clockTick}
}

// peakMemory errs high: Linux never reports less for a child than its parent's own peak.
func (p process) peakMemory() int64 { return int64(p.state.SysUsage().(*syscall.Rusage).Maxrss) << 10 } //nolint:unconvert // 32 bits on some systems

func flushDisks() { syscall.Sync() }
