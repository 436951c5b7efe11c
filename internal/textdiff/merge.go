package textdiff

import (
	"bytes"
	"slices"
	"time"
)

// Conflict is a place that both sides changed in different ways. Lines keep their endings.
type Conflict struct {
	Line               int // in ours, from 1
	Base, Ours, Theirs []string
}

// Merge combines the changes from base to ours with those from base to theirs. As in git, changes conflict
// when they overlap or touch, unless they are the same. Where there are conflicts, merged holds their
// Theirs lines and no markers, so it is only for a caller who means to overrule ours.
//
// Where repeated lines allow several shortest alignments, git may pick another and so reach another result.
// Binary content, and text that cannot be compared in time, is a single conflict that lists no lines.
func Merge(base, ours, theirs []byte) (merged []byte, conflicts []Conflict) {
	return merge(base, ours, theirs, mergeDeadline)
}

func merge(base, ours, theirs []byte, limit time.Duration) (merged []byte, conflicts []Conflict) {
	switch {
	case bytes.Equal(base, ours):
		return theirs, nil
	case bytes.Equal(base, theirs), bytes.Equal(ours, theirs):
		return ours, nil
	case IsBinary(base) || IsBinary(ours) || IsBinary(theirs):
		return theirs, []Conflict{{Line: 1}}
	}
	baseLines := splitLines(base)
	our, their := mergeSide{lines: splitLines(ours)}, mergeSide{lines: splitLines(theirs)}
	for _, side := range []*mergeSide{&our, &their} {
		var gaveUp bool
		if side.edits, gaveUp = compare(baseLines, side.lines, limit/2); gaveUp {
			return theirs, []Conflict{{Line: 1}}
		}
	}

	merged = make([]byte, 0, max(len(ours), len(theirs)))
	done := 0
	for len(our.edits)+len(their.edits) > 0 {
		from := min(our.nextEdit(len(baseLines)), their.nextEdit(len(baseLines)))
		ourFrom, theirFrom := from+our.shift, from+their.shift
		to := from
		for our.take(&to) || their.take(&to) {
			// Each edit taken may reach a further one on the other side.
		}
		place := Conflict{ourFrom + 1, baseLines[from:to], our.lines[ourFrom : to+our.shift], their.lines[theirFrom : to+their.shift]}
		chosen := place.Theirs
		if slices.Equal(place.Theirs, place.Base) {
			chosen = place.Ours
		} else if !slices.Equal(place.Ours, place.Base) && !slices.Equal(place.Ours, place.Theirs) {
			conflicts = append(conflicts, place)
		}
		merged = appendLines(appendLines(merged, baseLines[done:from]), chosen)
		done = to
	}
	return appendLines(merged, baseLines[done:]), conflicts
}

// mergeSide is one side, with the edits from base that are still to merge.
type mergeSide struct {
	lines []string
	edits []edit
	shift int // from an index in base to one in lines, past the edits taken so far
}

func (s *mergeSide) nextEdit(otherwise int) int {
	if len(s.edits) == 0 {
		return otherwise
	}
	return s.edits[0].aFrom
}

// take consumes the next edit if it overlaps or touches the range of base that ends at *to, and extends the range.
func (s *mergeSide) take(to *int) bool {
	if len(s.edits) == 0 || s.edits[0].aFrom > *to {
		return false
	}
	e := s.edits[0]
	s.edits, s.shift, *to = s.edits[1:], e.bTo-e.aTo, max(*to, e.aTo)
	return true
}

func appendLines(data []byte, lines []string) []byte {
	for _, line := range lines {
		data = append(data, line...)
	}
	return data
}
