// Package scrub masks secrets in text, and recognises the names of variables and files that usually
// hold one. It knows forms, not meanings: docs/scrubbing.md lists the rules and what they miss.
package scrub

import (
	"strings"
	"unicode/utf8"
)

// Mask stands in for a secret.
const Mask = "[REDACTED]"

const (
	// margin is how much text beyond their cut Head and Tail read. It exceeds any real private key.
	margin = 32 << 10
	// maxRounds bounds the repeats of Text: a mask can make the secret next to it recognisable.
	maxRounds = 8
)

// Text returns s with each secret replaced by [Mask]. It takes linear time, and scrubbing its result changes nothing.
func Text(s string) string {
	for range maxRounds {
		scrubbed := maskNamedValues(maskArguments(maskURLs(maskTokens(maskPrivateKeys(s)))))
		if scrubbed == s {
			break
		}
		s = scrubbed
	}
	return s
}

// Head returns the first chars characters of Text(s), without reading all of a huge s.
func Head(s string, chars int) string {
	chars = max(0, min(chars, len(s)*len(Mask)))
	enough := chars*utf8.UTFMax + margin
	for size := enough + margin/4; size < len(s); size *= 4 {
		if scrubbed := Text(s[:size]); len(scrubbed) >= enough {
			return first(scrubbed, chars)
		}
	}
	return first(Text(s), chars)
}

// Tail returns the last chars characters of Text(s), without reading all of a huge s.
func Tail(s string, chars int) string {
	chars = max(0, min(chars, len(s)*len(Mask)))
	enough := chars*utf8.UTFMax + margin
	for size := enough + margin/4; size < len(s); size *= 4 {
		if scrubbed := Text(s[len(s)-size:]); len(scrubbed) >= enough {
			return last(scrubbed, chars)
		}
	}
	return last(Text(s), chars)
}

func first(s string, chars int) string {
	for i := range s {
		if chars == 0 {
			return s[:i]
		}
		chars--
	}
	return s
}

func last(s string, chars int) string {
	start := len(s)
	for ; chars > 0 && start > 0; chars-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return s[start:]
}

// masker copies a text, masking spans from left to right. It allocates only once it masks something.
type masker struct {
	text string
	out  strings.Builder
	done int
}

func (m *masker) mask(start, end int) {
	if start < m.done || start >= end || m.text[start:end] == Mask {
		return
	}
	m.out.WriteString(m.text[m.done:start])
	m.out.WriteString(Mask)
	m.done = end
}

func (m *masker) result() string {
	if m.done == 0 {
		return m.text
	}
	m.out.WriteString(m.text[m.done:])
	return m.out.String()
}
