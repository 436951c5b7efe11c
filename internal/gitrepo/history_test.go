package gitrepo_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"checkpoint/internal/gitrepo"
	"checkpoint/internal/sandbox"
)

// historyRepo runs a shell script in a new folder, where `put PATH TEXT` commits a file.
func historyRepo(t *testing.T, script string) string {
	t.Helper()
	sandbox.Program(t, "git")
	dir := sandbox.Dir(t)
	const put = `put() { printf "$2" >"./$1"; git add -A; git commit -qm x; }; `
	cmd := exec.Command(sandbox.Program(t, "sh"), "-ec", put+script)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

func TestHistoryFindsEveryCommittedContent(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := historyRepo(t, `git init -qb main --object-format=`+format+`
			put a 'root\n'; put ':(é) *' odd; put '-n
l' newline; put bin 'x\0\n'; put cr 'a\rb\n\r'
			git checkout -qb side; put a 'side\n'; git checkout -qb unmerged; put a 'unmerged\n'
			git checkout -q main; put a 'main\n'; git merge -q side >/dev/null || put a 'resolved\n'
			git rm -q a; git commit -qm gone`)
		for _, paths := range [][]string{{"a", ":(é) *", "bin", "cr", "never"}, {"a", ":(é) *", "bin", "cr", "-n\nl"}} {
			history, err := gitrepo.ReadHistory(t.Context(), dir, paths)
			if err != nil {
				t.Fatal(err)
			}
			for state, want := range map[[2]string]bool{
				{"a", "root\n"}: true, {"a", "side\n"}: true, {"a", "unmerged\n"}: true, {"a", "resolved\n"}: true,
				{"a", "main\r\n"}: true, {"cr", "a\rb\r\n\r"}: true, {":(é) *", "odd"}: true, {"-n\nl", "newline"}: paths[4] != "never",
				{"a", "odd"}: false, {"a", "main"}: false, {"a", ""}: false, {"bin", "x\x00\r\n"}: false, {"never", "root\n"}: false,
			} {
				if commit, err := history.Find(state[0], strings.NewReader(state[1])); err != nil || (len(commit) >= 40) != want {
					t.Errorf("%s: %q gives %q, %v", format, state, commit, err)
				}
			}
		}
	}
}

func TestHistoryRunsNothingThatTheRepositoryConfigures(t *testing.T) {
	dir := historyRepo(t, `git init -q; put .gitattributes '* diff=x filter=x'; put a one
		git cat-file commit HEAD | awk '/^$/ && !n++ {print "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----"} 1' >.git/signed
		git update-ref HEAD "$(git hash-object -wt commit .git/signed)"
		printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" >.git/spy; chmod +x .git/spy
		for key in core.fsmonitor core.pager diff.external diff.x.textconv diff.x.command filter.x.clean gpg.program; do git config $key "$PWD/.git/spy"; done
		git config log.showSignature true; git config log.follow true; git config log.showRoot false; git config color.ui always`)
	history, err := gitrepo.ReadHistory(t.Context(), dir, []string{"a"})
	if err != nil {
		t.Fatal(err)
	}
	if commit, _ := history.Find("a", strings.NewReader("one")); len(commit) != 40 {
		t.Errorf("found %q", commit)
	}
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
		t.Error("a configured program ran")
	}
}

func TestHistoryDoesNotFetchIntoAPartialClone(t *testing.T) {
	dir := historyRepo(t, `git init -q origin; cd origin; git config uploadpack.allowFilter true; put a one; put a two; cd ..
		git clone -q --filter=tree:0 "file://$PWD/origin" treeless; git clone -q --filter=blob:none "file://$PWD/origin" blobless`)
	packs := func() int {
		found, _ := filepath.Glob(filepath.Join(dir, "*less", ".git", "objects", "pack", "*"))
		return len(found)
	}
	before := packs()
	if _, err := gitrepo.ReadHistory(t.Context(), filepath.Join(dir, "treeless"), []string{"a"}); err == nil {
		t.Error("a history with missing trees passed for whole")
	}
	history, err := gitrepo.ReadHistory(t.Context(), filepath.Join(dir, "blobless"), []string{"a"})
	if err != nil {
		t.Fatal(err)
	}
	if commit, _ := history.Find("a", strings.NewReader("one")); commit == "" || packs() != before {
		t.Errorf("found %q, and %d pack files became %d", commit, before, packs())
	}
}

func TestHistoryOfEmptyBrokenAndGitless(t *testing.T) {
	dir := historyRepo(t, `git init -q; mkdir -p broken/.git`)
	if _, err := gitrepo.ReadHistory(t.Context(), dir, []string{"a"}); err != nil {
		t.Errorf("no commits: %v", err)
	}
	if _, err := gitrepo.ReadHistory(t.Context(), filepath.Join(dir, "broken"), []string{"a"}); err == nil {
		t.Error("a broken repository passed for the one around it")
	}
	t.Setenv("PATH", "")
	if _, err := gitrepo.ReadHistory(t.Context(), dir, []string{"a"}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("no git: %v", err)
	}
}
