package textdiff

import (
	"strings"
	"unicode"
)

// Span is the bytes from Start up to End of a line. It never splits a character.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Words returns the words that differ between a line and its replacement, in order.
// Changes with only blanks between them form one span.
func Words(before, after string) (inBefore, inAfter []Span) {
	a, startsA := splitWords(before)
	b, startsB := splitWords(after)
	edits, _ := compare(a, b, wordsDeadline)
	for _, e := range edits {
		inBefore = addSpan(inBefore, before, Span{startsA[e.aFrom], startsA[e.aTo]})
		inAfter = addSpan(inAfter, after, Span{startsB[e.bFrom], startsB[e.bTo]})
	}
	return inBefore, inAfter
}

func addSpan(spans []Span, line string, span Span) []Span {
	if span.Start == span.End {
		return spans
	}
	if n := len(spans); n > 0 && strings.TrimSpace(line[spans[n-1].End:span.Start]) == "" {
		spans[n-1].End = span.End
		return spans
	}
	return append(spans, span)
}

// splitWords cuts a line into words, runs of blanks and single other characters.
// It also returns where each starts, and last the line's length.
func splitWords(line string) (words []string, starts []int) {
	previous := single
	for i, r := range line {
		if i > 0 && unicode.IsMark(r) {
			continue // an accent stays with its letter
		}
		class := classOf(r)
		if class == single || class != previous {
			starts = append(starts, i)
		}
		previous = class
	}
	starts = append(starts, len(line))
	for i, end := range starts[1:] {
		words = append(words, line[starts[i]:end])
	}
	return words, starts
}

type runeClass int

const (
	single runeClass = iota
	letter
	blank
)

func classOf(r rune) runeClass {
	switch {
	case r == ' ' || r == '\t':
		return blank
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai): // written without spaces
		return single
	case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
		return letter
	}
	return single
}
