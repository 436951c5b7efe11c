// Package gate keeps the pause markers: files that a hook can read before, and without, anything else.
//
// Only their existence counts, so a pause works on a full disk and no marker can be damaged. In the
// folder "gate" of the state folder, a session is paused if "paused-ID" exists, or if "all" exists
// and "resumed-ID" does not. Every change is synced.
package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"checkpoint/internal/problem"
	"checkpoint/internal/safefile"
)

const (
	pausedPrefix  = "paused-"
	resumedPrefix = "resumed-"
)

// Gate is the markers of one state folder.
type Gate struct{ dir string }

// In returns the gate of a state folder. It touches nothing.
func In(home string) Gate { return Gate{filepath.Join(home, "gate")} }

// Markers are the files that decide whether one session is paused, for a mod to poll:
// it is if Session exists, or if All exists and Resumed does not.
type Markers struct {
	Session string `json:"session"`
	All     string `json:"all"`
	Resumed string `json:"resumed"`
}

// Markers returns a session's markers.
func (g Gate) Markers(session string) Markers {
	name := fileName(session)
	return Markers{
		Session: filepath.Join(g.dir, pausedPrefix+name),
		All:     filepath.Join(g.dir, "all"),
		Resumed: filepath.Join(g.dir, resumedPrefix+name),
	}
}

// fileName keeps an ordinary id readable, and turns any other into a safe name.
func fileName(session string) string {
	if session != "" && len(session) <= 100 && strings.Trim(session, "abcdefghijklmnopqrstuvwxyz0123456789-_") == "" {
		return session
	}
	return "=" + digest(session)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// State says whether calls are held.
type State struct {
	Paused bool      `json:"paused"`
	All    bool      `json:"all,omitempty"` // only because every session is
	Since  time.Time `json:"since,omitzero"`
	// Fault says why the markers cannot be read. Paused is then true.
	Fault string `json:"fault,omitempty"`
}

// Check returns a session's state. It costs two stats when nothing is paused.
func (g Gate) Check(session string) State {
	markers := g.Markers(session)
	if own := look(markers.Session); own.Paused {
		return own
	}
	all := g.CheckAll()
	if all.Paused {
		if _, err := os.Lstat(markers.Resumed); err == nil {
			return State{}
		}
	}
	return all
}

// CheckAll returns the state of the pause of all sessions.
func (g Gate) CheckAll() State {
	state := look(g.Markers("").All)
	state.All = state.Paused && state.Fault == ""
	return state
}

// CheckAny is Check for a caller that cannot tell which session it serves: any pause counts.
func (g Gate) CheckAny() State {
	entries, err := os.ReadDir(g.dir)
	if errors.Is(err, fs.ErrPermission) {
		if !openWay(g.dir) {
			return State{}
		}
		entries, err = os.ReadDir(g.dir)
	}
	if err != nil && !absent(err) {
		return State{Paused: true, Fault: err.Error()}
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), pausedPrefix) {
			return look(filepath.Join(g.dir, entry.Name()))
		}
	}
	return g.CheckAll()
}

// CheckEvery is the pause of all, unless a session has resumed from it.
func (g Gate) CheckEvery() State {
	entries, _ := os.ReadDir(g.dir) // CheckAll meets the same faults
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), resumedPrefix) }) {
		return State{}
	}
	return g.CheckAll()
}

func look(marker string) State {
	info, err := os.Lstat(marker)
	if errors.Is(err, fs.ErrPermission) {
		if !openWay(filepath.Dir(marker)) {
			return State{}
		}
		info, err = os.Lstat(marker)
	}
	switch {
	case err == nil:
		return State{Paused: true, Since: info.ModTime()}
	case absent(err):
		return State{}
	}
	return State{Paused: true, Fault: err.Error()}
}

// openWay deals with permissions that hide the gate, so that they neither lift a pause nor hold calls without one.
// It makes the state folder and the gate readable again. It reports false if another user's folder is in the
// way: we cannot have written a pause behind that.
func openWay(gateDir string) (ours bool) {
	home := filepath.Dir(gateDir)
	for _, dir := range []string{home, gateDir} {
		info, err := os.Stat(dir)
		for ; errors.Is(err, fs.ErrPermission); info, err = os.Stat(dir) {
			dir = filepath.Dir(dir)
		}
		if err != nil {
			return true
		}
		mode := info.Mode()
		if dir == home || dir == gateDir {
			mode |= 0o500
		}
		if errors.Is(os.Chmod(dir, mode), syscall.EPERM) {
			return false
		}
	}
	return true
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Pause pauses one session. Pausing again keeps the first time.
func (g Gate) Pause(session string) error {
	return failed("pause", g.create(g.Markers(session).Session))
}

// PauseAll pauses every session, also those that resumed from an earlier PauseAll and those yet to start.
func (g Gate) PauseAll() error {
	return failed("pause", errors.Join(g.create(g.Markers("").All), g.removeAll(resumedPrefix)))
}

// Resume lets one session go on, even while all others stay paused.
func (g Gate) Resume(session string) error {
	markers := g.Markers(session)
	if g.CheckAll().Paused {
		if err := g.create(markers.Resumed); err != nil {
			return failed("resume", err)
		}
	}
	return failed("resume", g.remove(markers.Session))
}

// ResumeAll lifts every pause, of single sessions too.
func (g Gate) ResumeAll() error {
	return failed("resume", errors.Join(g.remove(g.Markers("").All), g.removeAll(pausedPrefix), g.removeAll(resumedPrefix)))
}

// Carry moves a session's state to the id that succeeds it.
func (g Gate) Carry(from, to string) error {
	old, next := g.Markers(from), g.Markers(to)
	for _, move := range [...][2]string{{old.Session, next.Session}, {old.Resumed, next.Resumed}} {
		err := os.Rename(move[0], move[1])
		if err == nil {
			err = safefile.SyncDir(g.dir)
		}
		if err != nil && !absent(err) {
			return failed("carry the pause over", err)
		}
	}
	return nil
}

// Forget removes the markers of a session that is over.
func (g Gate) Forget(session string) error {
	markers := g.Markers(session)
	return errors.Join(g.remove(markers.Session), g.remove(markers.Resumed))
}

func failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	return problem.New("cannot %s: %w", verb, err).Hint("make the state folder writable, then try again")
}

func (g Gate) create(marker string) error {
	if err := os.MkdirAll(g.dir, safefile.DirMode); err != nil {
		return err
	}
	file, err := os.OpenFile(marker, os.O_CREATE|os.O_EXCL|os.O_WRONLY, safefile.FileMode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Close(), safefile.SyncDir(g.dir), safefile.SyncDir(filepath.Dir(g.dir)))
}

func (g Gate) remove(marker string) error {
	if err := os.Remove(marker); absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	return safefile.SyncDir(g.dir)
}

func (g Gate) removeAll(prefix string) error {
	entries, err := os.ReadDir(g.dir)
	if absent(err) {
		return nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			err = errors.Join(err, g.remove(filepath.Join(g.dir, entry.Name())))
		}
	}
	return err
}
