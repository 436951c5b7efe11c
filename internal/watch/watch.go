// Package watch reports which paths may have changed, so that a scan can look at those alone.
// It only ever narrows a scan: when it is in any doubt, it says so and the caller scans everything.
// [Displaced] is apart from that, and lets an idle process sleep.
package watch

// Events is what happened since the last drain.
type Events struct {
	// Paths holds each path that had an event, and whether it was opened for writing.
	// A write through a memory map may leave no other trace.
	Paths map[string]bool
	// Doubt means that events may have been lost.
	Doubt bool
}
