package conversation_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"checkpoint/internal/conversation"
	"checkpoint/internal/sandbox"
)

// FuzzFork gives each row any parent, earlier, later, itself or missing. In the fork, every row must lead to a root.
func FuzzFork(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3})
	f.Add([]byte{0, 3, 9, 2})
	f.Add([]byte{0, 2, 4, 9, 9})
	f.Add([]byte{0, 4, 2, 9, 3})
	f.Add([]byte{2, 1})
	dir := sandbox.Dir(f)
	f.Fuzz(func(t *testing.T, parents []byte) {
		if len(parents) == 0 || len(parents) > 12 {
			return
		}
		var text bytes.Buffer
		for i, parent := range parents {
			quoted := "null"
			if parent%16 != 0 {
				quoted = fmt.Sprintf(`"%d"`, parent%16)
			}
			fmt.Fprintf(&text, `{"type":"user","uuid":"%d","parentUuid":%s,"message":{"content":"x"}}`+"\n", i+1, quoted)
		}
		path := filepath.Join(dir, fmt.Sprint(os.Getpid(), ".jsonl"))
		check(os.WriteFile(path, text.Bytes(), 0o600))
		forked := must(conversation.Fork(path, conversation.Cut{}, conversation.ForkOptions{}))
		output := must(os.ReadFile(forked.Transcript))
		check(os.Remove(forked.Transcript))

		links := map[string]string{}
		for line := range bytes.Lines(output) {
			var row struct{ UUID, ParentUUID string }
			check(json.Unmarshal(line, &row))
			links[row.UUID] = row.ParentUUID
		}
		if len(links) != len(parents) {
			t.Fatalf("rows were lost:\n%s", output)
		}
		for row := range links {
			for steps := 0; row != ""; steps++ {
				parent, present := links[row]
				if row = parent; !present || steps > len(links) {
					t.Fatalf("%v gives\n%s", parents, output)
				}
			}
		}
	})
}
