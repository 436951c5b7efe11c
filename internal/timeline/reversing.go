package timeline

import "checkpoint/internal/store"

// Reversing returns the command that finishes a restore or undo which has begun and has no step yet, or "".
// It is under way, or was interrupted and nothing has been recorded since.
func (h *History) Reversing() (string, error) {
	head, err := store.Get(h.Store, store.Tx.Head)
	if head.Reversal == nil {
		return "", explain(err)
	}
	return head.Reversal.Finish, nil
}
