package shell_test

import (
	"os/exec"
	"strings"
	"testing"

	"checkpoint/internal/sandbox"
	"checkpoint/internal/shell"
)

func TestQuotedWordsReachAProgramUnchanged(t *testing.T) {
	words := []string{"", "a b", "it's", "$HOME", "~", "*", "{a,b}", "#", "a;b", "!", "=ls", "a\\b", "a\nb", "é", "\xff"}
	for _, name := range []string{"sh", "bash"} {
		output, err := exec.Command(sandbox.Program(t, name), "-c", "printf '[%s]' "+shell.Quote(words...)).Output()
		if want := "[" + strings.Join(words, "][") + "]"; err != nil || string(output) != want {
			t.Errorf("%s printed %q (%v), want %q", name, output, err, want)
		}
	}
	if got := shell.Quote("make", "-C", "src/é", "V=1"); got != "make -C src/é V=1" {
		t.Errorf("plain words became %s", got)
	}
}
