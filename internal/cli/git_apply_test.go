package cli_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"checkpoint/internal/sandbox"
)

func (p gitPeer) harvest(dir string) map[string]peerFile {
	files := map[string]peerFile{}
	p.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		if target, err := os.Readlink(path); err == nil {
			files[path[len(dir)+1:]] = peerFile{text: target, link: true}
			return nil
		}
		text, err := os.ReadFile(path)
		files[path[len(dir)+1:]] = peerFile{text: string(text), executable: info.Mode()&0o100 != 0}
		return err
	}))
	return files
}

func pickOne[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// nextPeerTree edits, renames, retypes, adds and deletes files. Names are few, so files and folders swap places.
func nextPeerTree(random *rand.Rand, old map[string]peerFile) map[string]peerFile {
	name := func() string {
		part := func() string {
			return pickOne(random, "a", "b", "c.txt", "two words", "日本", `q"uote`, "tab\t", `back\slash`, "-dash", "new\nline")
		}
		return pickOne(random, part(), part(), part()+"/"+part(), "a/b/"+part())
	}
	edit := func(text string) string {
		lines := slices.Collect(strings.Lines(text))
		for range 1 + random.IntN(12) {
			at := random.IntN(len(lines) + 1)
			line := pickOne(random, "}\n", "\n", "dos\r\n", "-- a/b\n", "\\ No newline\n", "latin \xe9\n", "\ufeffmark\n", fmt.Sprintln(random.IntN(50)))
			lines = slices.Replace(lines, at, min(at+random.IntN(4)/3, len(lines)), line)
		}
		text = strings.Join(lines, "")
		return pickOne(random, text, text, text, text, strings.TrimSuffix(text, "\n"), "")
	}
	files := map[string]peerFile{}
	put := func(path string, file peerFile) {
		maps.DeleteFunc(files, func(other string, _ peerFile) bool {
			return strings.HasPrefix(other, path+"/") || strings.HasPrefix(path, other+"/")
		})
		files[path] = file
	}
	for _, path := range slices.Sorted(maps.Keys(old)) {
		switch file := old[path]; random.IntN(12) {
		case 0:
		case 1, 2:
			put(name(), file)
		case 3:
			put(path, peerFile{text: file.text, executable: !file.executable})
		case 4:
			put(path, peerFile{text: "nowhere/" + fmt.Sprint(random.IntN(2)), link: true})
		case 5, 6, 7, 8:
			put(path, peerFile{text: edit(file.text), executable: file.executable})
		default:
			put(path, file)
		}
	}
	for range 3 {
		put(name(), peerFile{text: edit("")})
	}
	return files
}

func TestGitApplyOfAnyDiffReproducesTheTextFiles(t *testing.T) {
	p, applied := newGitPeer(t), sandbox.Dir(t)
	random := rand.New(rand.NewPCG(11, 3))
	var trees []map[string]peerFile
	for round, tree := 0, map[string]peerFile(nil); round < 40; round++ {
		tree = nextPeerTree(random, tree)
		trees = append(trees, tree)
		p.plant(p.dir, tree)
		p.must(os.WriteFile(filepath.Join(p.dir, "binary"), []byte{0, byte(round)}, 0o644))
		p.checkpoint("save", fmt.Sprint("t", round))
		for _, pair := range [][2]int{{max(round-1, 0), round}, {round, random.IntN(round + 1)}} {
			patch := p.checkpoint("diff", fmt.Sprint("t", pair[0]), fmt.Sprint("t", pair[1]))
			p.plant(applied, trees[pair[0]])
			if pair[0] != pair[1] {
				if said, err := p.git(applied, patch, "apply", "--whitespace=nowarn"); err != nil {
					t.Fatalf("git refuses the diff of %v: %s\n%s", pair, said, patch)
				}
			}
			if got, want := p.harvest(applied), trees[pair[1]]; !maps.Equal(got, want) {
				t.Fatalf("the diff of %v gives\n%#v\nwant\n%#v\n%s", pair, got, want, patch)
			}
		}
	}
}
