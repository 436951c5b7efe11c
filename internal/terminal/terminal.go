// Package terminal lays out text for people: escaped, aligned and, where that is wanted, coloured.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"
)

// Escape returns text as one line that cannot move the cursor, change colours or reorder what follows.
func Escape(text string) string { return escape(text, "") }

// EscapeLines is [Escape] for text whose line breaks and tabs are meant.
func EscapeLines(text string) string { return escape(text, "\n\t") }

func escape(text, allowed string) string {
	unsafe := func(r rune) bool {
		return (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029') && !strings.ContainsRune(allowed, r)
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unsafe(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(text[:size])
			escaped.WriteString(quoted[1 : len(quoted)-1])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// Width returns how many columns escaped text takes. Colour codes take none.
func Width(text string) (columns int) {
	inCode := false
	for _, r := range text {
		switch {
		case r == '\x1b' || inCode:
			inCode = r != 'm'
		case r < utf8.RuneSelf:
			columns++
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case width.LookupRune(r).Kind() == width.EastAsianWide || width.LookupRune(r).Kind() == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

// Clip shortens uncoloured text to a number of columns, ending it with an ellipsis.
func Clip(text string, columns int) string {
	if Width(text) <= columns {
		return text
	}
	used := 0
	for i, r := range text {
		if used += Width(string(r)); used >= columns {
			return text[:i] + "…"
		}
	}
	return text
}

// Palette colours text, or with its zero value leaves it alone.
type Palette bool

func (p Palette) paint(code, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold is for what the eye should find first.
func (p Palette) Bold(text string) string { return p.paint("1", text) }

// Dim is for detail.
func (p Palette) Dim(text string) string { return p.paint("2", text) }

// Red is for what was deleted or went wrong.
func (p Palette) Red(text string) string { return p.paint("31", text) }

// Green is for what was added or went well.
func (p Palette) Green(text string) string { return p.paint("32", text) }

// Yellow is for what was modified or needs care.
func (p Palette) Yellow(text string) string { return p.paint("33", text) }

// Cyan is for what can be typed: commands, REFs and ids.
func (p Palette) Cyan(text string) string { return p.paint("36", text) }

// Bytes returns a size such as "4.2 MB".
func Bytes(size int64) string { return humanize.Bytes(uint64(max(size, 0))) }

// Count returns a number with its noun, as in "1 file" and "1,200 files".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return humanize.Comma(int64(n)) + " " + noun + "s"
}

// Ago returns how long ago a time was, such as "5m ago".
func Ago(at time.Time) string {
	const day = 24 * time.Hour
	switch age := time.Since(at); {
	case age < 5*time.Second:
		return "just now"
	case age < time.Minute:
		return fmt.Sprintf("%ds ago", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", age/day)
	}
}

// Clock returns a time of today as 14:30:05, and any other with its date.
func Clock(at time.Time) string {
	if at = at.Local(); at.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return at.Format(time.TimeOnly)
	}
	return at.Format("2006-01-02 15:04")
}
