package mcpserver_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"checkpoint/internal/sandbox"
)

func TestSlotsFillAndTheLimitIsStored(t *testing.T) {
	d := newDesk(t, map[string]string{"a.txt": "a\n", "node_modules/x/i.js": "x"})
	d.ok("vigil_list", nil).has("No checkpoints yet", `vigil: 0/3 \| quicksave: none`)
	d.ok("vigil_save", object{"name": "v1", "description": "\"first\" →\nsecond line", "colour": "dropped"}).
		has(`Saved "v1" \(c_\w+\): 1 file`, "node_modules/", `\.vigilignore`, "vigil: 1/3")
	d.refused("vigil_save", object{"name": "v1"}).has("already exists")
	d.ok("vigil_save", object{"name": "v2"}).lacks("First checkpoint")
	d.ok("vigil_save", object{"name": "v3", "description": nil})
	d.refused("vigil_save", object{"name": "v4"}).has("Ask the person", `^  v1 \(.+\)\n  v2 `, "vigil: 3/3")
	d.ok("vigil_save", object{"name": "v4", "max_checkpoints": 5}).has("vigil: 4/5")
	d.refused("vigil_save", object{"name": "v5", "max_checkpoints": 2}).has("vigil: 4/2")
	d.ok("vigil_list", object{"name": "", "glob": "unused"}).has(`^v1  .*1 file\n    "first" →\n    second line\nv2`, "vigil: 4/2")

	d.refused("vigil_delete", nil).has("give name, or all=true")
	d.ok("vigil_delete", object{"name": "v2"}).has("Deleted v2; reclaimed", "vigil: 3/2")
	d.refused("vigil_restore", object{"name": "v2"}).has("no checkpoint is called", "vigil_list").lacks("`checkpoint list`")
	d.ok("vigil_delete", object{"name": "v1", "all": true}).has("v1, v3, v4", "vigil: 0/2")
}

func TestBadInputIsRefusedWithWhatWouldWork(t *testing.T) {
	d := newDesk(t, map[string]string{"a.txt": "a\n"})
	d.refused("vigil_diff", object{"name": "v1"}).has("nothing is recorded")
	d.ok("vigil_save", object{"name": "v1"})
	d.write("a.txt", "later\n")
	for _, test := range []struct {
		tool      string
		arguments object
		want      string
	}{
		{"vigil_save", nil, "name is missing; give a string"},
		{"vigil_save", object{"name": 7}, "name cannot be 7; give a string"},
		{"vigil_save", object{"name": ""}, "it is empty"},
		{"vigil_save", object{"name": "~quicksave"}, "cannot name a checkpoint"},
		{"vigil_save", object{"name": "../x"}, "cannot name a checkpoint"},
		{"vigil_save", object{"name": "x", "max_checkpoints": 0}, "from 1 to 50"},
		{"vigil_save", object{"name": "x", "max_checkpoints": 51}, "from 1 to 50"},
		{"vigil_save", object{"name": "x", "max_checkpoints": 4.5}, "a whole number"},
		{"vigil_save", object{"name": "x", "max_checkpoints": "9"}, "a whole number"},
		{"vigil_list", object{"name": "v1", "glob": "[a"}, "not a valid glob"},
		{"vigil_list", object{"name": "v1", "glob": "../*"}, "inside the project"},
		{"vigil_list", object{"name": "v1", "offset": 9}, "past the end"},
		{"vigil_diff", object{"name": "v2"}, "nearest names: v1"},
		{"vigil_diff", object{"name": "v1", "against": "nope"}, `"nope"`},
		{"vigil_diff", object{"name": "*"}, "add search"},
		{"vigil_diff", object{"name": "v1", "summary": "yes"}, "true or false"},
		{"vigil_diff", object{"name": "v1", "file": "b.txt"}, "b.txt is not in v1"},
		{"vigil_diff", object{"name": "v1", "file": "../x"}, "leaves the project"},
		{"vigil_diff", object{"name": "v1", "file": filepath.Join(d.root, "..", "x")}, "outside the project"},
		{"vigil_diff", object{"name": "v1", "file": ".env", "FILE": "a.txt"}, `no argument "FILE"`},
		{"vigil_diff", object{"name": "v1", "offset": 1 << 40}, "past the end"},
		{"vigil_restore", object{"name": "v1", "files": "a.txt"}, "a list of strings"},
		{"vigil_restore", object{"name": "v1", "files": []string{}}, "leave it out"},
		{"vigil_restore", object{"name": "v1", "files": []any{nil}}, "empty path"},
		{"vigil_restore", object{"name": "v1", "files": []string{"a.txt", "../x"}}, "leaves the project"},
		{"vigil_undo", object{"steps": []string{"@1"}}, "a list of whole numbers"},
		{"vigil_undo", object{"steps": []int{99}}, "no step 99"},
		{"vigil_undo", object{"steps": []int{0}}, "no step 0"},
		{"vigil_log", object{"limit": -1}, "1 or more"},
		{"vigil_delete", object{"name": "~quicksave"}, "not a checkpoint that can be deleted"},
	} {
		d.refused(test.tool, test.arguments).has(regexp.QuoteMeta(test.want), "vigil: 1/3")
	}
	if d.read("a.txt") != "later\n" {
		t.Error("a refused call changed a file")
	}
}

func TestDiffComparesReadsAndSearches(t *testing.T) {
	d := newDesk(t, map[string]string{
		"src/auth.ts": "1\n2\n3\nvalidate(old)\n5\n6\n7\n", "src/deep/x.ts": "x", "gone.txt": "bye\n", "icon.bin": "\x00validate\xff", "old-name": "moved\n",
	})
	d.ok("vigil_save", object{"name": "v1"})
	d.ok("vigil_diff", object{"name": "v1"}).has("^0 changes")
	d.write("src/auth.ts", "1\n2\n3\nvalidate(new)\nextra\n5\n6\n7\n")
	d.write("icon.bin", "\x00\x01")
	d.write("added.txt", "hi\n")
	d.must(os.Remove(filepath.Join(d.root, "gone.txt")))
	d.must(os.Rename(filepath.Join(d.root, "old-name"), filepath.Join(d.root, "new-name")))

	counts := []string{`modified src/auth.ts \(\+2 -1\)`, `added +added.txt \(\+1 -0\)`, "deleted +gone.txt", `icon.bin \(binary, 10 B -> 2 B\)`, "renamed +old-name -> new-name"}
	d.ok("vigil_diff", object{"name": "v1", "summary": true}).has(counts...).lacks("@@")
	d.ok("vigil_diff", object{"name": "v1"}).has(counts...).has(`^-validate\(old\)\n\+validate\(new\)$`, `^\+hi$`).lacks("\x00")
	d.ok("vigil_diff", object{"name": "v1", "file": "src/"}).has("^1 change").lacks("added.txt")
	d.ok("vigil_diff", object{"name": "v1", "file": "./src/auth.ts"}).has(`^3\nvalidate\(old\)\n5$`, `Diff to now \(\+2 -1\)`, `^\+extra`)
	d.ok("vigil_diff", object{"name": "v1", "file": "gone.txt"}).has("^bye$", "Deleted by now").lacks("@@")
	d.ok("vigil_diff", object{"name": "v1", "file": "icon.bin"}).has("It is binary").lacks("\x00", "\uFFFD")

	d.ok("vigil_save", object{"name": "v2"})
	d.ok("vigil_save", object{"name": "v3"})
	d.write("added.txt", "only now\n")
	d.ok("vigil_diff", object{"name": "v1", "against": "v2"}).has(counts...).lacks("only now")
	d.ok("vigil_diff", object{"name": "*", "file": "src/auth.ts", "search": "validate("}).
		has(`^src/auth.ts in v1 \([^)]+\)\n  2: 2\n  3: 3\n> 4: validate\(old\)\n  5: 5\n  6: 6\n\n`, `in v2 \(.+\), v3 `)
	d.ok("vigil_diff", object{"name": "*", "search": "bye"}).has("^gone.txt in v1").lacks("v2")
	d.ok("vigil_diff", object{"name": "v2", "search": "bye"}).has("No match")
	d.ok("vigil_diff", object{"name": "*", "file": "nowhere", "search": "x"}).has("No match")

	d.ok("vigil_list", object{"name": "v1", "glob": "src/*.ts"}).has("^src/auth.ts").lacks("deep")
	d.ok("vigil_list", object{"name": "v1", "glob": "**/de?p/**"}).has(`1 of \d+ files matching`, "^src/deep/x.ts")
}

func TestRestoreAndUndoCanBeTakenBack(t *testing.T) {
	d := newDesk(t, map[string]string{"a.txt": "old a\n", "b.txt": "old b\n"})
	d.ok("vigil_save", object{"name": "v1"})
	d.command(nil, "run", "--", sandbox.Program(t, "sh"), "-c", "echo new a > a.txt; echo new > c.txt")
	d.command(nil, "run", "--", sandbox.Program(t, "sh"), "-c", "echo new b > b.txt")
	want := func(a, b, c string) {
		t.Helper()
		if got := d.read("a.txt") + d.read("b.txt") + d.read("c.txt"); got != a+b+c {
			t.Fatalf("the files hold %q, want %q", got, a+b+c)
		}
	}
	d.ok("vigil_log", object{"limit": 1}).has(`^@2 .* run: .*\n  modified b.txt`, "before=2")
	d.ok("vigil_log", object{"file": "./c.txt"}).has("^@1 ").lacks("@2")

	d.ok("vigil_restore", object{"name": "v1", "dry_run": true}).has("Dry run", "deleted +c.txt")
	want("new a\n", "new b\n", "new\n")
	restored := d.ok("vigil_restore", object{"name": "v1"}).has(`name="before@3"`).lacks("quicksave: none")
	want("old a\n", "old b\n", "(absent)")
	kept, err := os.ReadFile(filepath.Join(regexp.MustCompile(`are kept in (.*)`).FindStringSubmatch(restored.text)[1], "c.txt"))
	if string(kept) != "new\n" {
		t.Errorf("the displaced file holds %q: %v", kept, err)
	}
	d.ok("vigil_diff", object{"name": "*", "search": "new b"}).has("b.txt in ~quicksave")
	d.ok("vigil_restore", object{"name": "~quicksave"})
	want("new a\n", "new b\n", "new\n")

	d.ok("vigil_undo", object{"steps": []int{1}})
	want("old a\n", "new b\n", "(absent)")
	d.write("b.txt", "mine\n")
	d.refused("vigil_undo", object{"steps": []int{2}}).has("Conflict in b.txt", "now: mine")
	d.write("a.txt", "mine\n")
	d.ok("vigil_restore", object{"name": "v1", "files": []string{"./b.txt"}})
	want("mine\n", "old b\n", "(absent)")
}

func TestPagesAddUpToTheWhole(t *testing.T) {
	var long strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&long, "línea %d\n", i)
	}
	files := map[string]string{"long.txt": long.String(), "one-line.txt": strings.Repeat("é", 40_001) + "\n"}
	for i := range 250 {
		files[fmt.Sprintf("many/%03d", i)] = ""
	}
	d := newDesk(t, files)
	d.ok("vigil_save", object{"name": "v1"})
	d.ok("vigil_list", object{"name": "v1", "glob": "many"}).has("many/199", `50 more.*offset=200`).lacks("many/200")
	d.ok("vigil_list", object{"name": "v1", "glob": "many", "offset": 200}).has("many/200", "many/249").lacks("many/199", "offset")
	d.ok("vigil_diff", object{"name": "*", "search": "línea"}).has("There are more matches")

	for name, joint := range map[string]string{"long.txt": "\n", "one-line.txt": ""} {
		var pages []string
		for offset, more := 0, true; more; {
			var page, note string
			page, note, more = strings.Cut(d.ok("vigil_diff", object{"name": "v1", "file": name, "offset": offset}).text, "\n[Cut here. For the rest, repeat with offset=")
			number, _, _ := strings.Cut(note, ";")
			offset, _ = strconv.Atoi(number)
			pages = append(pages, page)
		}
		if len(pages) < 3 || !strings.Contains(strings.Join(pages, joint), files[name]) {
			t.Errorf("the %d pages of %s do not hold it whole", len(pages), name)
		}
	}
}

func TestARealVigilStoreComesAlong(t *testing.T) {
	d := newDesk(t, nil)
	fixture := filepath.Join("..", "vigil", "testdata")
	d.must(os.CopyFS(filepath.Join(d.root, ".claude", "vigil"), os.DirFS(filepath.Join(fixture, "store"))))
	d.command(nil, "import", "vigil")
	d.ok("vigil_list", nil).has(`^v1 .*10 files\n    First draft: "ten" files → baseline`, "^before-refactor ", "^vigil-quicksave ", "vigil: 2/")
	d.ok("vigil_diff", object{"name": "v1", "against": "before-refactor", "summary": true}).has("modified src/")
	d.ok("vigil_log", object{"file": "src/main.js"}).has("^Imported versions", "^c_.* vigil-quicksave").lacks("No such step")

	d.write(".gitignore", "src/\n")
	d.ok("vigil_diff", object{"name": "v1", "against": "before-refactor"}).has("src/.* withheld: git-ignored").lacks("+++ b/src/")

	expected, err := os.ReadFile(filepath.Join(fixture, "expected.sha256"))
	d.must(err)
	checked := 0
	for line := range strings.Lines(string(expected)) {
		sum, place, _ := strings.Cut(strings.TrimSpace(line), "  ")
		state, path, _ := strings.Cut(strings.TrimPrefix(place, "./"), "/")
		state = strings.Replace(state, "quicksave", "vigil-quicksave", 1)
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(d.command(nil, "show", state, path)))); got != sum {
			t.Errorf("%s differs in %s", path, state)
		}
		checked++
	}
	if checked != 30 {
		t.Errorf("%d files were checked", checked)
	}
}
