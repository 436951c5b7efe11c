package terminal

import "testing"

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain 报告 🎉": "plain 报告 🎉", "a\nb\tc\r": `a\nb\tc\r`, "\x1b[2J": `\x1b[2J`, "bad\xff": `bad\xff`, "\u009b": `\u009b`, "a\u202eb": `a\u202eb`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestClip(t *testing.T) {
	if got := Clip("报告报告", 5) + Clip("short", 5); got != "报告…short" {
		t.Errorf("got %s", got)
	}
}
