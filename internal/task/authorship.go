package task

import "checkpoint/internal/journal"

// Authorship says whether a task made a step.
type Authorship int

// Perhaps is for a command that ran on into a pause, when the person is likely to have been at work too.
const (
	NotOurs Authorship = iota
	Perhaps
	Ours
)

// JudgeCalls runs look with a function that says whether the call behind a step was a task's. A call that the
// journal lacks is judged by its session.
func (k *Keeper) JudgeCalls(task string, look func(judge func(session, call string) Authorship) error) (err error) {
	readErr := k.Journal.Read(func(tx *journal.Tx) {
		err = look(func(session, call string) Authorship {
			entries := tx.ByRef(journal.KindCall, call)
			for _, entry := range entries {
				if entry.Task == task && entry.Call.Paused {
					return Perhaps
				} else if entry.Task == task {
					return Ours
				}
			}
			if len(entries) == 0 && tx.Session(session).Task == task {
				return Ours
			}
			return NotOurs
		})
	})
	if readErr != nil {
		return readErr
	}
	return err
}
