package task

import "checkpoint/internal/journal"

// UnrecordedCrash returns the entry that a session's crash will get when the next session starts and finds it.
func UnrecordedCrash(session journal.Session) (entry journal.Entry, found bool) {
	entry = journal.Entry{Kind: journal.KindCrash, Task: session.Task, Session: session.ID, Project: session.Project, Time: session.Seen}
	return entry, session.Ended == "" && crashed(session)
}
