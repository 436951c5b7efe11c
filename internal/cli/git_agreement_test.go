package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"checkpoint/internal/cli"
	"checkpoint/internal/sandbox"
)

// gitPeer is a project on which the command line, run in this process, is compared with git.
type gitPeer struct {
	*testing.T
	dir string
	env []string
}

func newGitPeer(t *testing.T) gitPeer {
	if runtime.GOOS == "windows" {
		t.Skip("these names and links do not exist on Windows")
	}
	return gitPeer{t, sandbox.Dir(t), append(sandbox.Env(t), "CHECKPOINT_RECORDER=off")}
}

func (p gitPeer) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p gitPeer) checkpoint(args ...string) []byte {
	p.Helper()
	var out, faults bytes.Buffer
	if code := cli.Run(p.Context(), cli.Process{Args: args, Env: p.env, Dir: p.dir, Stdout: &out, Stderr: &faults}); code != 0 {
		p.Fatalf("checkpoint %v: exit %d: %s", args, code, &faults)
	}
	return out.Bytes()
}

func (p gitPeer) git(dir string, input []byte, args ...string) ([]byte, error) {
	command := exec.Command(sandbox.Program(p.T, "git"), args...)
	command.Dir, command.Env, command.Stdin = dir, p.env, bytes.NewReader(input)
	return command.CombinedOutput()
}

// peerFile is a text file, or a link.
type peerFile struct {
	text       string
	executable bool
	link       bool
}

func (p gitPeer) plant(dir string, files map[string]peerFile) {
	entries, err := os.ReadDir(dir)
	p.must(err)
	for _, entry := range entries {
		p.must(os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	for name, file := range files {
		path := filepath.Join(dir, name)
		p.must(os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case file.link:
			p.must(os.Symlink(file.text, path))
		case file.executable:
			p.must(os.WriteFile(path, []byte(file.text), 0o755))
		default:
			p.must(os.WriteFile(path, []byte(file.text), 0o644))
		}
	}
}

func TestIgnoreFilesAreReadAsGitReadsThem(t *testing.T) {
	rules := []string{"first.txt", "", "# comment", "*.log  ", "!keep.log ", `space\ `, "tab\t", " lead", "cache/ ", `\#hash`, "last.txt"}
	names := []string{"first.txt", "a.log", "keep.log", "space", "space ", "tab", "tab\t", "lead", " lead", "cache/x", "sub/cache", "#hash", "# comment", "sub/last.txt"}
	for variant, text := range map[string]string{
		"plain":             strings.Join(rules, "\n") + "\n",
		"CRLF":              strings.Join(rules, "\r\n") + "\r\n",
		"BOM":               "\ufeff" + strings.Join(rules, "\n"),
		"BOM, CRLF, no end": "\ufeff" + strings.Join(rules, "\r\n") + "\r",
	} {
		t.Run(variant, func(t *testing.T) {
			p := newGitPeer(t)
			files := map[string]peerFile{".gitignore": {text: text}}
			for _, name := range names {
				files[name] = peerFile{}
			}
			p.plant(p.dir, files)
			_, err := p.git(p.dir, nil, "init", "-q")
			p.must(err)
			said, err := p.git(p.dir, []byte(strings.Join(names, "\x00")), "check-ignore", "-z", "--stdin")
			p.must(err)
			byGit := strings.Split(strings.TrimSuffix(string(said), "\x00"), "\x00")
			slices.Sort(byGit)

			// chosen saves, and picks names by whether the checkpoint holds them and marks them ignored.
			chosen := func(save string, verdict func(held, ignored bool) bool) (found []string) {
				var listed []struct {
					Path    string
					Ignored bool
				}
				p.checkpoint("save", save)
				p.must(json.Unmarshal(p.checkpoint("list", save, "--json"), &listed))
				ignored := map[string]bool{}
				for _, file := range listed {
					ignored[file.Path] = file.Ignored
				}
				for _, name := range slices.Sorted(slices.Values(names)) {
					if marked, held := ignored[name]; verdict(held, marked) {
						found = append(found, name)
					}
				}
				return found
			}
			if ours := chosen("git", func(_, ignored bool) bool { return ignored }); !slices.Equal(ours, byGit) {
				t.Errorf(".gitignore: we ignore %q, and git %q", ours, byGit)
			}
			p.must(os.Rename(filepath.Join(p.dir, ".gitignore"), filepath.Join(p.dir, ".vigilignore")))
			if ours := chosen("own", func(held, _ bool) bool { return !held }); !slices.Equal(ours, byGit) {
				t.Errorf(".vigilignore: we leave out %q, and git %q", ours, byGit)
			}
		})
	}
}
