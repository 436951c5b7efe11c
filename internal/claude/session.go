package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"checkpoint/internal/proc"
)

// LiveSession is a running client and the session that it has open now.
type LiveSession struct {
	Session string
	Cwd     string
	Idle    bool // waiting for a prompt: neither at work nor showing a dialog
	Process proc.ID
}

// LiveSessions lists the clients that are running, oldest first. A killed client leaves its file behind,
// and a file may be half written: both are passed over.
func LiveSessions(claudeDir string) []LiveSession {
	type started struct {
		LiveSession
		began time.Time
	}
	var found []started
	dir := filepath.Join(claudeDir, "sessions")
	entries, _ := os.ReadDir(dir) // no folder, no sessions
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" || !entry.Type().IsRegular() {
			continue
		}
		var file struct {
			PID       int    `json:"pid"`
			Session   string `json:"sessionId"`
			Cwd       string `json:"cwd"`
			StartedAt int64  `json:"startedAt"`
			Status    string `json:"status"`
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil || json.Unmarshal(data, &file) != nil || file.PID <= 0 || !IsPlainName(file.Session) {
			continue
		}
		process, err := proc.Describe(file.PID)
		if err != nil || !process.Alive() {
			continue
		}
		// A process that began after the session did has only inherited the pid.
		const clockSlack = 2 * time.Second
		if file.StartedAt != 0 && process.Began.After(time.UnixMilli(file.StartedAt).Add(clockSlack)) {
			continue
		}
		found = append(found, started{LiveSession{file.Session, file.Cwd, file.Status == "idle", process.ID}, process.Began})
	}
	slices.SortStableFunc(found, func(a, b started) int { return a.began.Compare(b.began) })
	sessions := make([]LiveSession, len(found))
	for i := range found {
		sessions[i] = found[i].LiveSession
	}
	return sessions
}
