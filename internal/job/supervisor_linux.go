package job

import "golang.org/x/sys/unix"

// adoptOrphans keeps even a process that daemonizes among our descendants. If the kernel refuses,
// orphans are still found by their session.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
