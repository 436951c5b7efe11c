// Package textdiff compares and merges text by lines, and writes patches that git applies.
//
// A line ends after "\n" and is otherwise opaque bytes, so CRLF, a missing final newline and invalid UTF-8
// all survive. Every function is safe for concurrent use.
package textdiff

import (
	"slices"
	"sort"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Past its deadline a comparison reports what it has not aligned yet as replaced: still true, but not short.
// A merge gets longer, because there the price is a conflict.
const (
	diffDeadline  = time.Second
	mergeDeadline = 10 * time.Second
	wordsDeadline = 50 * time.Millisecond
)

// anchorFrom is the number of tokens from which a shortest edit script may cost more than a few milliseconds.
const anchorFrom = 2000

// edit replaces a[aFrom:aTo] with b[bFrom:bTo].
type edit struct{ aFrom, aTo, bFrom, bTo int }

// token is a line or a word: id is the same for equal text, and at is its index on its side.
type token struct{ id, at int32 }

// aligner marks the tokens of two sides that are not common to both.
type aligner struct {
	changedA, changedB []bool
	deadline           time.Time
	gaveUp             bool
}

// compare returns the edits that turn a into b, in order, with at least one common token between any two.
func compare(a, b []string, limit time.Duration) (edits []edit, gaveUp bool) {
	head, tail := commonEnds(a, b, func(x, y string) bool { return x == y })
	al := aligner{changedA: make([]bool, len(a)), changedB: make([]bool, len(b)), deadline: time.Now().Add(limit)}
	for i := head; i < len(a)-tail; i++ {
		al.changedA[i] = true
	}
	for i := head; i < len(b)-tail; i++ {
		al.changedB[i] = true
	}
	al.align(sharedTokens(a[head:len(a)-tail], b[head:len(b)-tail], head))
	slide(a, al.changedA, al.changedB)
	slide(b, al.changedB, al.changedA)
	return al.edits(), al.gaveUp
}

func commonEnds[T any](a, b []T, equal func(x, y T) bool) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && equal(a[head], b[head]) {
		head++
	}
	for head+tail < shorter && equal(a[len(a)-1-tail], b[len(b)-1-tail]) {
		tail++
	}
	return head, tail
}

// sharedTokens numbers the texts, and drops those that only one side has: they cannot be common,
// and without them most real edits leave little to search. Ids are below distinct.
func sharedTokens(a, b []string, offset int) (inA, inB []token, distinct int) {
	if len(a) == 0 || len(b) == 0 {
		return nil, nil, 0
	}
	ids := make(map[string]int32, min(len(a), 1<<16))
	inA, inB = make([]token, len(a)), make([]token, 0, len(b))
	for i, text := range a {
		id, known := ids[text]
		if !known {
			id = int32(len(ids))
			ids[text] = id
		}
		inA[i] = token{id, int32(offset + i)}
	}
	shared := make([]bool, len(ids))
	for i, text := range b {
		if id, known := ids[text]; known {
			shared[id] = true
			inB = append(inB, token{id, int32(offset + i)})
		}
	}
	return slices.DeleteFunc(inA, func(t token) bool { return !shared[t.id] }), inB, len(ids)
}

// align splits a long comparison at tokens that each side has once, and searches only between them.
func (al *aligner) align(a, b []token, distinct int) {
	var from pair
	if len(a)+len(b) >= anchorFrom {
		for _, anchor := range anchors(a, b, distinct) {
			al.search(a[from.a:anchor.a], b[from.b:anchor.b])
			al.keep(a[anchor.a:anchor.a+1], b[anchor.b:anchor.b+1])
			from = pair{anchor.a + 1, anchor.b + 1}
		}
	}
	al.search(a[from.a:], b[from.b:])
}

// pair is an index into each side.
type pair struct{ a, b int32 }

// anchors returns the longest chain of tokens that occur once on each side, and in the same order.
func anchors(a, b []token, distinct int) []pair {
	inA, inB := solePlaces(a, distinct), solePlaces(b, distinct)
	var unique []pair
	for i, t := range a {
		if inA[t.id] > 0 && inB[t.id] > 0 {
			unique = append(unique, pair{int32(i), inB[t.id] - 1})
		}
	}
	// A few unique lines among many repeated ones prove little: they may be all that moved.
	if len(unique)*4 < min(len(a), len(b)) {
		return nil
	}
	var ends []int // ends[n] is the last link of the best chain of n+1 links
	previous := make([]int, len(unique))
	for i, link := range unique {
		n := sort.Search(len(ends), func(n int) bool { return unique[ends[n]].b > link.b })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	chain := make([]pair, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		chain[n] = unique[ends[n]]
		if n > 0 {
			ends[n-1] = previous[ends[n]]
		}
	}
	return chain
}

// solePlaces gives for each id its index plus one, or 0 if it is absent, or -1 if it repeats.
func solePlaces(tokens []token, distinct int) []int32 {
	places := make([]int32, distinct)
	for i, t := range tokens {
		if places[t.id] == 0 {
			places[t.id] = int32(i + 1)
		} else {
			places[t.id] = -1
		}
	}
	return places
}

// search keeps a longest common subsequence of a and b, if it can find one by the deadline.
func (al *aligner) search(a, b []token) {
	head, tail := commonEnds(a, b, func(x, y token) bool { return x.id == y.id })
	al.keep(a[:head], b[:head])
	al.keep(a[len(a)-tail:], b[len(b)-tail:])
	a, b = a[head:len(a)-tail], b[head:len(b)-tail]
	if len(a) == 0 || len(b) == 0 {
		return
	}
	// Without a DiffTimeout the library leaves out its "half match", which is neither shortest nor bounded
	// in time. DiffBisect takes a deadline all the same, but needs two tokens a side.
	var library diffmatchpatch.DiffMatchPatch
	var script []diffmatchpatch.Diff
	if len(a) == 1 || len(b) == 1 {
		script = library.DiffMain(asRunes(a), asRunes(b), false)
	} else {
		script = library.DiffBisect(asRunes(a), asRunes(b), al.deadline)
		al.gaveUp = al.gaveUp || time.Now().After(al.deadline)
	}
	for _, run := range script {
		n := utf8.RuneCountInString(run.Text)
		switch run.Type {
		case diffmatchpatch.DiffEqual:
			al.keep(a[:n], b[:n])
			a, b = a[n:], b[n:]
		case diffmatchpatch.DiffDelete:
			a = a[n:]
		case diffmatchpatch.DiffInsert:
			b = b[n:]
		}
	}
}

// asRunes spells tokens as the library wants them. Ids wrap around at the number of valid runes.
func asRunes(tokens []token) string {
	const firstSurrogate, surrogates = 0xD800, 0x800
	text := make([]byte, 0, 3*len(tokens))
	for _, t := range tokens {
		r := t.id % (utf8.MaxRune + 1 - surrogates)
		if r >= firstSurrogate {
			r += surrogates
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}

// keep marks two runs of one length as common, but for any pair that only shared a rune.
func (al *aligner) keep(a, b []token) {
	for i := range a {
		if a[i].id == b[i].id {
			al.changedA[a[i].at], al.changedB[b[i].at] = false, false
		}
	}
}

func (al *aligner) edits() []edit {
	var edits []edit
	for a, b := 0, 0; a <= len(al.changedA); a, b = a+1, b+1 {
		e := edit{a, runEnd(al.changedA, a), b, runEnd(al.changedB, b)}
		if e.aTo > a || e.bTo > b {
			edits = append(edits, e)
		}
		a, b = e.aTo, e.bTo
	}
	return edits
}
