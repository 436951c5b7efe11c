package task

import (
	"regexp"
	"testing"
)

func TestHereDocumentsStayOutOfTheJournal(t *testing.T) {
	r := newRig(t)
	r.say("work")
	r.bash("cat > a.txt <<'EOF'\nCONTENT\nEOF\ngit push origin main")
	if r.stateHolds("CONTENT") || !r.stateHolds("git push origin main") {
		t.Error("the journal holds the file's content, or lacks the rest of the command")
	}
	if keptCommand("psql <<EOF\none\nEOF") == keptCommand("psql <<EOF\ntwo\nEOF") {
		t.Error("two commands cannot be told apart")
	}
}

func TestKeptCommand(t *testing.T) {
	digest := regexp.MustCompile(`\[here-document [0-9a-f]+\]`)
	for command, want := range map[string]string{
		"make\nmake test\n":                                  "make\nmake test\n",
		"grep x <<< word\nls":                                "grep x <<< word\nls",
		"cat <<EOF >a\nx\n EOF\nx << y\nEOF":                 "cat <<EOF >a\n#\nEOF",
		"cat <<- \"END\" | tee a\n\tx\n\tEND\nls":            "cat <<- \"END\" | tee a\n#\n\tEND\nls",
		"paste <<A 3<<\\B\nx\nA\nx\nB\nls":                   "paste <<A 3<<\\B\n#\nA\n#\nB\nls",
		"git commit -m \"$(cat <<'EOF'\nx\nEOF\n)\" && make": "git commit -m \"$(cat <<'EOF'\n#\nEOF\n)\" && make",
		"cat > a <<EOF\nnever ended":                         "cat > a <<EOF\n#\n",
		"cat > a <<'THE END'\nx\nTHE END\nls":                "cat > a <<'THE END'\n#\n",
	} {
		if got := digest.ReplaceAllString(keptCommand(command), "#"); got != want {
			t.Errorf("%q is kept as %q, want %q", command, got, want)
		}
	}
}
