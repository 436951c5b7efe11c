package terminal

import (
	"strings"
	"testing"
)

func TestWrapKeepsWordsAndCommandsWhole(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "",
		"fits  right":                 "fits  right",
		"one two three four":          "one two|three four",
		"in /a/very/long/path now":    "in|/a/very/long/path|now",
		"run `checkpoint resume` now": "run|`checkpoint resume`|now",
		"\x1b[31mone two six\x1b[0m":  "\x1b[31mone two six\x1b[0m",
		"日本語 日本語":                     "日本語|日本語",
	} {
		if got := strings.Join(Wrap(text, 11), "|"); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
