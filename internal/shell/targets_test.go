package shell_test

import (
	"path/filepath"
	"testing"

	"checkpoint/internal/shell"
)

type prediction struct{ command, targets string }

// syntaxCases and programCases are also run for real, so they may name nothing outside the scene.
func syntaxCases() []prediction {
	return []prediction{
		{`rm a; rm b && rm x.log || rm y.log`, "delete a, delete b, delete x.log, delete y.log"},
		{`true | rm a & wait`, "delete a"},
		{`(cd dir && rm a); rm b`, "delete b, delete dir/a"},
		{`cd dir; rm a; cd -; rm b`, "delete b, delete dir/a"},
		{`cd dir | cat; rm a`, "delete a"},
		{`cd; rm notes`, "delete ../home/notes"},
		{`cd dirlink; cd ..; rm a`, "delete a"},
		{`cd dirlink; rm ../file`, "delete ../out/file"},
		{`cd missing; rm a`, "delete a, delete missing/a"},
		{`cd missing && rm a`, "delete missing/a"},
		{`cd missing || exit 1; rm a`, "delete missing/a"},
		{`set -euo pipefail; cd missing; rm a`, "delete missing/a"},
		{`mkdir -p new/sub; cd new/sub; echo >f`, "overwrite new/sub/f"},
		{`test -d x && cd dir; rm a`, "delete a, delete dir/a"},
		{`pushd dir; pushd deep; popd; rm a; popd; rm b`, "delete b, delete dir/a"},
		{`echo >a 2>>b; echo &>x.log; echo >|y.log`, "overwrite a, modify b, overwrite x.log, overwrite y.log"},
		{`{ echo; } >&a; exec 3<>b`, "overwrite a, modify b"},
		{`echo >link`, "overwrite ../out/file"},
		{`rm link dirlink`, "delete dirlink, delete link"},
		{`rm -r dirlink/`, "delete ../out/data"},
		{`rm dirlink/e dirlink/../file`, "delete ../out/data/e, delete ../out/file"},
		{`ln -s ../out new; rm new/file`, "delete ../out/file"},
		{`rm *.log`, "delete x.log, delete y.log"},
		{`shopt -s dotglob; rm *.log`, "delete .hidden.log, delete x.log, delete y.log"},
		{`rm .*.log d*/?.log [ab]`, "delete .hidden.log, delete a, delete b, delete dir/c.log"},
		{`rm -r e*/ */a`, "delete dir/a, delete empty"},
		{`rm -f "*.log" \*`, "delete *, delete *.log"},
		{`rm dir/**/*.log`, "delete dir/..."},
		{`rm {x,y}.log dir/{a..b}`, "delete dir/a, delete dir/b, delete x.log, delete y.log"},
		{`rm ~/notes '~/x'`, "delete ../home/notes, delete ~/x"},
		{`rm "$HOME/notes" ${OUT}/file $PWD/a`, "delete ../home/notes, delete ../out/file, delete a"},
		{`rm $PAIR "$PAIR"`, "delete a, delete a b, delete b"},
		{`r\m two\ words; "r"'m' $'\x61'`, "delete a, delete two words"},
		{`d=dir; f=$d/a; f+=.x; rm $f`, "delete dir/a.x"},
		{`d=dir; (d=x); d=y true; rm $d/a`, "delete dir/a"},
		{`if test -f q; then f=a; elif test -f r; then f=b; else f=x.log; fi; rm $f`, "delete a, delete b, delete x.log"},
		{`case q in q) rm a;; *) rm b;; esac`, "delete a, delete b"},
		{`files=(a "two words"); rm "${files[@]}"`, "delete a, delete two words"},
		{`for f in *.log; do mv "$f" "${f%.log}.txt"; done`, "move x.log, overwrite x.txt, move y.log, overwrite y.txt"},
		{`f=dir/c.log; rm ${f##*/} ${f/c.log/a} ${OUT:?}/file`, "delete ../out/file, delete c.log, delete dir/a"},
		{`for d in dir missing; do pushd $d || continue; rm a; popd; done`, "delete dir/a, delete missing/a"},
		{`ls *.log | while read -r f; do rm "$f"; done`, "delete x.log, delete y.log"},
		{`while IFS= read -r -d '' f; do rm "$f"; done < <(find dir -type f -print0)`, "delete dir/..."},
		{`f=b; drop() { local f=$1; rm "$f"; }; drop a; rm $f`, "delete a, delete b"},
		{`never() { rm a; }`, ""},
		{`(rm() { :; }; rm a); rm b`, "delete b"},
		{`sh -c 'rm() { :; }'; rm b`, "delete b"},
		{"echo $(rm a) `rm b`; cat <(rm x.log)", "delete a, delete b, delete x.log"},
		{`rm "$(pwd)/a" $(dirname dir/a)/c.log "$(realpath link)"`, "delete ../out/file, delete a, delete dir/c.log"},
		{`rm $(find dir -name '*.log')`, "delete dir/..."},
		{"cat >a <<'EOF'\n$(rm b)\nrm b\nEOF", "overwrite a"},
		{"cat <<EOF\n$(rm b)\nEOF", "delete b"},
		{"bash <<'EOF'\ncd dir\nrm a\nEOF", "delete dir/a"},
		{`echo 'rm a' | sh; bash <<<"rm b"`, "delete a, delete b"},
		{`bash -ec "cd dir && sh -c 'rm a'"; rm b`, "delete b, delete dir/a"},
		{`F=a sh -c 'rm $F "$1"' sh b`, "delete a, delete b"},
		{`export F=a; bash -o pipefail -c 'rm $F'`, "delete a"},
		{`eval "cd dir;" rm a; rm c.log`, "delete dir/a, delete dir/c.log"},
		{`trap 'rm a' EXIT`, "delete a"},
		{`env -u X A=1 nohup nice -n 5 timeout -s KILL 10 rm a`, "delete a"},
		{`time command rm a; exec rm b`, "delete a, delete b"},
		{`command -v rm a; echo rm a # rm b`, ""},
	}
}

func programCases() []prediction {
	return []prediction{
		{`rm -rf -- dir -x`, "delete -x, delete dir"},
		{`rm a dir`, "delete a"},
		{`unlink a; rmdir empty`, "delete a, delete empty"},
		{`shred -n 1 -u a`, "delete a"},
		{`mv a b`, "move a, overwrite b"},
		{`mv a b dir/`, "move a, move b, overwrite dir/a, overwrite dir/b"},
		{`mv -t dirlink a`, "overwrite ../out/data/a, move a"},
		{`mv dir new/`, "move dir, overwrite new"},
		{`mv a link`, "move a, overwrite link"},
		{`mv -b a b`, "move a, overwrite b, overwrite b~"},
		{`mkdir new && mv a new`, "move a, overwrite new/a"},
		{`cp a dir`, "overwrite dir/a"},
		{`cp a link`, "overwrite ../out/file"},
		{`cp -n a b`, ""},
		{`cp -r dir/. ../out`, "overwrite ../out/..."},
		{`cp -rT dir ../out`, "overwrite ../out/..."},
		{`ln -sf a b; ln -s a new`, "overwrite b"},
		{`ln -sfn dir dirlink`, "overwrite dirlink"},
		{`install -m 755 a dir; install -d new`, "overwrite dir/a"},
		{`sed s/t/x/ a; sed -n -e /i/p b`, ""},
		{`sed -i s/t/x/ a b`, "modify a, modify b"},
		{`sed -Ei.bak -e s/t/x/ a`, "modify a, overwrite a.bak"},
		{`sed -i '' s/t/x/ a`, "modify a"},
		{`sed -i .bak s/t/x/ a`, "modify a, overwrite a.bak"},
		{`sed s/t/x/ a --in-place=.old`, "modify a, overwrite a.old"},
		{`sed -i -e s/t/x/ link`, "modify link"},
		{`sed -i --follow-symlinks s/t/x/ link`, "modify ../out/file"},
		{`perl -pi -e s/t/x/ a; perl -0777 -i.bak -pe s/t/x/ b`, "modify a, modify b, overwrite b.bak"},
		{`perl -Mstrict -ne print a`, ""},
		{`echo | tee a /dev/null | tee -a b`, "overwrite a, modify b"},
		{`dd if=a of=~/notes`, "overwrite ../home/notes"},
		{`truncate -s 0 a; sort -o b x.log`, "overwrite a, overwrite b"},
		{`chmod -x a; chmod -R 700 dir; touch new`, "modify a, modify dir, modify new"},
		{`find dir ../out -name '*.log' -delete`, "delete ../out/..., delete dir/..."},
		{`find dir -delete`, "delete dir"},
		{`find dirlink/ -type f -delete`, "delete ../out/data/..."},
		{`find . -name a -print`, ""},
		{`find dir -type f -exec sed -i s/t/x/ {} +`, "modify dir/..."},
		{`find dir -name a -exec sh -c 'mv "$1" ../out' _ {} \;`, "overwrite ../out/..., move dir/..."},
		{`find dir -name d -execdir rm d \;`, "delete dir/..."},
		{`find dir -type f -print0 | sort -z | xargs -0 rm`, "delete dir/..."},
		{`grep -rl text dir | xargs sed -i s/t/x/`, "modify dir/..."},
		{`echo a b | xargs -n1 rm`, "delete a, delete b"},
		{`printf '%s\n' a b | xargs -I% cp % dir/%`, "overwrite dir/a, overwrite dir/b"},
		{`rsync -a --delete dir/ ../out`, "delete ../out/..."},
		{`rsync -a --delete --exclude x dir ../out`, "delete ../out/dir/..."},
		{`rsync -an --delete dir/ ../out; rsync a dir`, "overwrite dir/a"},
		{`tar czf t.tgz a; tar -xzf t.tgz -C ../out`, "overwrite ../out/..., overwrite t.tgz"},
		{`gzip a; gzip -k b; gzip -c x.log`, "move a, overwrite a.gz, overwrite b.gz"},
	}
}

func TestTargets(t *testing.T) {
	in := scene(t)
	cases := append(syntaxCases(), programCases()...)
	cases = append(cases, []prediction{
		{`sudo -u root -- /bin/rm -f ../out/file`, "delete ../out/file"},
		{`env -C dir rm a; env -S 'rm b'`, "delete b, delete dir/a"},
		{`flock lock -c 'rm a'; flock lock sh -c 'rm b'`, "delete a, delete b"},
		{`rm -r dir/!(a)`, "delete dir/..."},
		{`rm dir/*.log(N)`, "delete dir/..."},
		{`rm dir/@(a|q)`, "delete dir/a"},
		{`echo ${(U)PAIR}; rm a`, "delete a"},
		{`npx -y rimraf@5 dir`, "delete dir"},
		{`parallel rm ::: a b`, "delete a, delete b"},
		{`fd -e log . dir -x rm`, "delete dir/..."},
		{`curl -fsSLo a https://example.invalid/x; wget -qO- https://example.invalid`, "overwrite a"},
		{`scp host:data/a dir`, "overwrite dir/a"},
		{`unzip -o z.zip -d ../out`, "overwrite ../out/..."},
		{`gawk -i inplace '{print}' a; yq -i .x=1 b`, "modify a, modify b"},
		{`sqlite3 a 'delete from t'; sqlite3 b 'select 1;'`, "modify a"},
		{`checkpoint run -- rm a`, "delete a"},
	}...)
	for _, c := range cases {
		got := shell.Analyze(c.command, in)
		if targets := describe(got.Targets, in); targets != c.targets || got.Incomplete != "" {
			t.Errorf("%s\n got %s (incomplete: %q)\nwant %s", c.command, targets, got.Incomplete, c.targets)
		}
	}
}

func TestWhatCannotBeResolvedIsSaidAndNeverGuessed(t *testing.T) {
	in := scene(t)
	for _, c := range []prediction{
		{`rm -rf $UNSET/`, ""},
		{`rm -rf "$UNSET"/* a`, "delete a"},
		{`rm -rf dir/$UNSET`, ""},
		{`cd $UNSET; rm -rf *`, ""},
		{`cd "$(mktemp -d)" && rm a $OUT/file`, "delete ../out/file"},
		{`rm $(cat list)`, ""},
		{`xargs rm <list`, ""},
		{`rm ~nobody/x`, ""},
		{`f=a; unset f; rm dir/$f`, ""},
		{`f=a; read f; rm $f`, ""},
		{`f=1; ((f++)); rm $f`, ""},
		{`d=dir; sh -c 'rm -r $d/deep'`, ""},
		{`sh -c "rm '$UNSET/a' b"`, "delete b"},
		{`rm ${UNSET:-dir}/a`, "delete dir/a"},
		{`cp "$UNSET" dir`, "overwrite dir/..."},
		{"rm a\nif then (", "delete a"},
	} {
		got := shell.Analyze(c.command, in)
		if targets := describe(got.Targets, in); targets != c.targets || got.Incomplete == "" || !got.Destructive {
			t.Errorf("%s\n got %s (incomplete: %q, destructive: %v)\nwant %s", c.command, targets, got.Incomplete, got.Destructive, c.targets)
		}
	}
}

func gitCases() []prediction {
	return []prediction{
		{`git clean -fdx`, "delete ./..."},
		{`git -C dir clean -fd -e keep`, "delete dir/..."},
		{`git clean -nd; git reset HEAD a; git restore --staged a; git rm --cached b; git checkout -b topic; git switch main`, ""},
		{`cd dir && git reset --hard`, "overwrite ./..."},
		{`git checkout -- a`, "overwrite a"},
		{`git checkout HEAD dir`, "overwrite dir/..."},
		{`git checkout .`, "overwrite ./..."},
		{`git checkout -f main`, "overwrite ./..."},
		{`git switch --discard-changes main`, "overwrite ./..."},
		{`git restore -s HEAD 'dir/*.log'`, "overwrite dir/..."},
		{`git stash -m note`, "overwrite ./..."},
		{`git stash push -u -- dir`, "delete dir/..."},
		{`git stash list`, ""},
		{`git rm -f a; git mv b dir`, "delete a, move b, overwrite dir/b"},
		{`git ls-files -z | xargs -0 rm -f`, "delete ./..."},
		{`cd dir; rm "$(git rev-parse --show-toplevel)/a"`, "delete a"},
		{`git worktree remove --force ../linked`, "delete ../linked, delete .git/worktrees/linked"},
		{`git worktree remove linked`, "delete ../linked, delete .git/worktrees/linked"},
		{`git -C ../linked reset --hard`, "overwrite ../linked/..."},
		{`git -C ../linked gc --prune=now`, "delete .git/..."},
		{`cd dir/deep; git reflog expire --expire=now --all`, "delete .git/..."},
		{`git stash drop; git stash clear; git prune`, "delete .git/..."},
		{`find . -type f -delete`, "delete ./..., delete .git/..."},
		{`find . -name .git -prune -exec rm -rf {} +`, "delete ./..., delete .git/..."},
		{`find . -name '*.log' -delete`, "delete ./..."},
		{`find . -maxdepth 1 -type f -delete`, "delete ./..."},
		{`find . -type f -not -path './.git/*' -delete`, "delete ./..."},
		{`find . -name .git -prune -o -type f -exec rm {} +`, "delete ./..."},
	}
}

func TestGitTargets(t *testing.T) {
	in := repository(t)
	for _, c := range append(gitCases(), prediction{`git filter-branch -f HEAD`, "overwrite ./..., delete .git/..."}) {
		got := shell.Analyze(c.command, in)
		if targets := describe(got.Targets, in); targets != c.targets || got.Incomplete != "" || got.Destructive != (targets != "") {
			t.Errorf("%s\n got %s (incomplete: %q, destructive: %v)\nwant %s", c.command, targets, got.Incomplete, got.Destructive, c.targets)
		}
	}
}

func TestFolderIsNotCopiedForItsOwnModeOrTime(t *testing.T) {
	in := scene(t)
	if got := describe(shell.Analyze("chmod 700 dir; touch dir a", in).Targets, in); got != "modify a" {
		t.Errorf("got %s", got)
	}
}

func TestArgvIsNotExpanded(t *testing.T) {
	in := scene(t)
	if got := describe(shell.AnalyzeArgv([]string{"rm", "*.log", "$OUT"}, in).Targets, in); got != "delete $OUT, delete *.log" {
		t.Errorf("got %s", got)
	}
	got := shell.AnalyzeArgv([]string{"sh", "-c", "rm $OUT/file"}, in).Targets
	if len(got) != 1 || got[0] != (shell.Target{Path: filepath.Join(in.Vars["OUT"], "file"), Action: shell.Delete}) {
		t.Errorf("got %v", got)
	}
}
