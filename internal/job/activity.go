package job

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"checkpoint/internal/safefile"
)

const (
	activityDir = "activity"
	endedPrefix = "ended-"
	// unknownCountsFor is how long a gateway job that nobody can ask about still counts as running.
	// Without a bound, a gateway that never returns would make every later step uncertain.
	unknownCountsFor = time.Hour
)

// activity is a project's folder of empty marks: a job's id while it may run, and ended-TIME for the
// latest end. All that is needed is in the names, so one listing reads it and writers need no lock.
type activity string

func activityOf(jobsDir, project string) activity {
	sum := sha256.Sum256([]byte(project))
	return activity(filepath.Join(jobsDir, activityDir, hex.EncodeToString(sum[:12])))
}

func (a activity) mark(name string) error {
	if err := os.MkdirAll(string(a), safefile.DirMode); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(a), name), nil, safefile.FileMode)
}

func (a activity) drop(name string) { _ = os.Remove(filepath.Join(string(a), name)) }

// end swaps a job's mark for the time. If that fails the mark stays, and a reader looks at the record.
func (a activity) end(id string, at time.Time) {
	if a.mark(endedPrefix+strconv.FormatInt(at.UnixNano(), 10)) != nil {
		return
	}
	a.drop(id)
	a.dropEndsBefore(at)
}

func (a activity) dropEndsBefore(limit time.Time) {
	marks, _ := os.ReadDir(string(a))
	for _, mark := range marks {
		if ended, ok := endedAt(mark.Name()); ok && ended.Before(limit) {
			a.drop(mark.Name())
		}
	}
}

func endedAt(name string) (time.Time, bool) {
	digits, ok := strings.CutPrefix(name, endedPrefix)
	nanos, err := strconv.ParseInt(digits, 10, 64)
	return time.Unix(0, nanos), ok && err == nil
}

// ActiveSince reports whether a job of the project may have run at any time since then. It costs one
// failed open for a project without jobs, and one small listing when none is running. It never calls the
// gateway, so a gateway job counts until [Manager.Refresh] or another call sees that it ended.
func (m *Manager) ActiveSince(projectRoot string, since time.Time) bool {
	marks, err := os.ReadDir(string(activityOf(m.dir, projectRoot)))
	if err != nil {
		return false
	}
	for _, mark := range marks {
		if ended, ok := endedAt(mark.Name()); ok {
			if !ended.Before(since) {
				return true
			}
			continue
		}
		r, err := m.folder(mark.Name()).read()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || m.observeOwn(r).ranSince(since) {
			return true
		}
	}
	return false
}

// Active reports whether one job may be running, at the cost of [Manager.ActiveSince].
func (m *Manager) Active(id string) bool {
	r, err := m.folder(id).read()
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || m.observeOwn(r).MayRun && r.ranSince(now()))
}

func (r record) ranSince(since time.Time) bool {
	switch {
	case r.Gateway && r.State == Unknown:
		return !r.UnknownSince.Add(unknownCountsFor).Before(since)
	case r.MayRun:
		return true
	}
	return !r.lastSeen().Before(since)
}

// lastSeen is when a job that is over ended, or was found to be gone.
func (r record) lastSeen() time.Time {
	return cmp.Or(r.Over, now()) // Over is missing only when the finding could not be stored
}
