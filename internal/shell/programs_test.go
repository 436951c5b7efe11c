package shell

import (
	"strings"
	"testing"
)

func TestEveryProgramIsListedOnceAndSurvivesMissingArguments(t *testing.T) {
	words := []string{"", "-", "--", "-c", "-i", "-t", "run", "cp", "x:", "{}", "-exec", "+", unknown, something}
	in := Context{Dir: t.TempDir()}
	seen := map[string]bool{}
	for _, row := range table() {
		names := strings.Fields(row.names)
		for _, name := range names {
			if seen[name] {
				t.Errorf("%s is listed twice", name)
			}
			seen[name] = true
		}
		for _, first := range words {
			for _, second := range words {
				argv := []string{names[0], first, second}
				for n := range argv {
					if got := AnalyzeArgv(argv[:n+1], in); strings.HasPrefix(got.Incomplete, internalError) {
						t.Fatalf("%q: %s", argv[:n+1], got.Incomplete)
					}
				}
			}
		}
	}
}
