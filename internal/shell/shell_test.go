package shell_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"checkpoint/internal/shell"
)

func TestDestructive(t *testing.T) {
	in := scene(t)
	for want, commands := range map[bool][]string{
		true: {"rm a", "rm $X", "mv $X", ": >a", "sed -i s/a/b/ a", "cp a b", "git reset --hard", "git branch -D x", "ls | xargs rm", "find . -delete"},
		false: {
			"ls 2>&1", "ls >/dev/null 2>/dev/stderr", "echo >&2", "exec 3>&-", "docker run --rm image", `grep "=>" a`, "git checkout -b x",
			"echo >>a", "chmod +x a", "rm --help", `git commit -m "rm -rf a > b"`, "[[ a > b ]]", "echo $((2>1))", "npm rm x", "tee >(cat)", "",
		},
	} {
		for _, command := range commands {
			if got := shell.Analyze(command, in); got.Destructive != want {
				t.Errorf("%s: got %+v", command, got)
			}
		}
	}
}

func TestEffects(t *testing.T) {
	in := scene(t)
	for want, commands := range map[string][]string{
		"": {
			"curl -sSL https://x.invalid", "curl -G -d q=1 x", "curl -X GET x", "wget x", "git fetch", "git pull", "git push --dry-run", "git stash push",
			"kubectl -n apply get pods", "kubectl apply --dry-run=client -f x", "kubectl rollout status x", "terraform plan", "npm install", "npm publish --dry-run",
			"gh pr view 1", "gh api repos/x", "gh api graphql -f query={viewer}", "aws s3 ls", "aws ec2 describe-instances", "aws s3 cp s3://b/k .",
			"gcloud compute instances list", "docker pull x", "scp host:a .", "rsync a b", "psql --version", "echo git push", "alembic history", "make -n deploy",
		},
		"push":    {"git push", "git -C dir push -f origin main", "sudo sh -c 'git commit -m x && git push'", "for i in 1 2; do git push; done"},
		"network": {"curl -X POST x", "curl -sd a=1 x", "curl --json {} x", "curl -XDELETE x", "wget --post-data=a x", "http x a=1", "echo >/dev/tcp/x/1"},
		"remote":  {"ssh -i key host 'rm -rf a'", "scp a host:", "rsync -e ssh -a dir/ u@host:/srv", "ansible-playbook site.yml", "kubectl exec p -- ls"},
		"deploy": {
			"kubectl -n prod apply -f x", "terraform -chdir=x apply", "helm upgrade --install x y", "make deploy", "npm run deploy:prod",
			"./scripts/deploy.sh", "bash deploy.sh", "npx vercel --prod", "fly deploy",
		},
		"publish":   {"npm publish", "pnpm --filter x publish", "cargo publish", "docker push x", "python3 -m twine upload x", "gh release create v1"},
		"forge":     {"gh pr create --fill", "gh -R a/b issue comment 1", "gh api -X DELETE x", "gh api x -f a=b"},
		"database":  {"psql -c 'drop table t'", "mysql <a", "redis-cli flushall", "npx prisma migrate deploy", "uv run python manage.py migrate", "bin/rails db:migrate", "alembic upgrade head", "pnpm run migrate"},
		"cloud":     {"aws s3 rm s3://b/k", "aws s3 cp a s3://b", "gcloud compute instances start x", "az group delete -n x"},
		"container": {"docker compose down -v", "docker volume rm x"},
	} {
		for _, command := range commands {
			got := shell.Analyze(command, in)
			var kinds []string
			for _, effect := range got.Effects {
				kinds = append(kinds, effect.Kind)
				if effect.HowToCheck == "" || !strings.Contains(command, effect.Command) {
					t.Errorf("%s: got %+v", command, effect)
				}
			}
			if strings.Join(kinds, " ") != want {
				t.Errorf("%s: got %+v, want %q", command, got.Effects, want)
			}
		}
	}
}

func TestAnEffectNamesItsOwnCommandWithoutSecrets(t *testing.T) {
	got := shell.Analyze("make && curl -u me:hunter2 \\\n  -d x=1 host; git push up main", shell.Context{}).Effects
	if len(got) != 2 || got[0].Command != `curl -u me:[REDACTED] -d x=1 host` || !strings.Contains(got[1].HowToCheck, "git ls-remote up") {
		t.Errorf("got %+v", got)
	}
}

func TestOwnInvocations(t *testing.T) {
	for command, want := range map[string][][]string{
		`checkpoint purge --yes`:                            {{"purge", "--yes"}},
		`checkpoint; /opt/bin/checkpoint.exe log`:           {{}, {"log"}},
		`yes | sudo env A=1 timeout 5 ./check"point" purge`: {{"purge"}},
		`c=checkpoint; bash -c "$c forget 'a b'"`:           {{"forget", "a b"}},
		`"$UNSET/checkpoint" delete $NAME`:                  {{"delete", "?"}},
		`$(which checkpoint) resume`:                        {{"resume"}},
		`echo x y | xargs -n1 checkpoint delete`:            {{"delete", "x"}, {"delete", "y"}},
		`checkpoint run -- checkpoint purge`:                {{"run", "--", "checkpoint", "purge"}, {"purge"}},
		`echo checkpoint purge; go build ./cmd/checkpoint`:  nil,
	} {
		if got := shell.Analyze(command, shell.Context{}).Own; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestChecks(t *testing.T) {
	for want, commands := range map[string][]string{
		"test": {
			"go test ./... 2>&1 | tail", "pytest -q", "python3.12 -m pytest", "npm test", "npm run test:unit", "yarn jest", "cargo +nightly test", "make -j 4 check",
			"go vet && go build && go test", "uv run pytest", "./gradlew test", "bundle exec rspec", "npx vitest run", "./run_tests.sh",
		},
		"build": {"cargo build", "make", "go build ./...", "pnpm build", "npx tsc", "docker build ."},
		"lint":  {"go vet", "golangci-lint run", "npm run lint", "ruff check .", "cargo clippy", "npm run type-check"},
		"":      {"test -f a", "/usr/bin/test -f a", "echo go test", "go run .", "npm install jest", "npm run dev", "make clean", "git checkout test", "pytest --version"},
	} {
		for _, command := range commands {
			if got := shell.Analyze(command, shell.Context{}).Check; got != want {
				t.Errorf("%s: got %q, want %q", command, got, want)
			}
		}
	}
}

func TestVariablesIn(t *testing.T) {
	got := shell.VariablesIn(`rm $B/x "${A:-$C_1}" $1 $(pwd) $B; sh -c 'echo $D $GH_TOKEN' $`)
	if want := []string{"A", "B", "C_1", "D"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimits(t *testing.T) {
	in := scene(t)
	for command, want := range map[string]string{
		strings.Repeat("x", shell.MaxCommandBytes+1):                "too long",
		strings.Repeat("( ", 400_000):                               "too deeply",
		strings.Repeat("$(", 400_000):                               "too deeply",
		strings.Repeat("env ", 200) + "rm a":                        "too deeply",
		"f() { f; f; }; f":                                          "too deeply",
		`x='eval "$x"'; eval "$x"`:                                  "too deeply",
		"rm {1..99999999}":                                          "too many words",
		"rm " + strings.Repeat("{a,b}", 50_000):                     "too many words",
		"x=ab; " + strings.Repeat("x=$x$x; ", 60) + "rm $x":         "too much",
		"for a in {1..999}; do for b in {1..999}; do :; done; done": "too much",
		"echo $((" + strings.Repeat("1+", 400_000) + "1))":          "too much",
		`echo "`: "parse error",
	} {
		if got := shell.Analyze(command, in).Incomplete; !strings.Contains(got, want) {
			t.Errorf("%.60s: got %q, want %q", command, got, want)
		}
	}
}

func TestLongRealCommandsAreWithinTheLimits(t *testing.T) {
	in := scene(t)
	var branches strings.Builder
	for i := range 40 {
		fmt.Fprintf(&branches, "test -f q && v%d=1\n", i)
	}
	for _, command := range []string{
		strings.Repeat("true && ", 5000) + "rm a",
		strings.Repeat("true | ", 5000) + "rm a",
		"cat <<'EOF'\n" + strings.Repeat("(a line of {text}\n", 50_000) + "EOF\nrm a",
		branches.String() + "rm a",
	} {
		if got := shell.Analyze(command, in); describe(got.Targets, in) != "delete a" || got.Incomplete != "" {
			t.Errorf("%.60s: got %+v", command, got)
		}
	}
}

func TestAGlobPastTheLimitGivesItsFolder(t *testing.T) {
	in := scene(t)
	for i := range shell.MaxGlobMatches + 1 {
		write(t, filepath.Join(in.Dir, "empty", fmt.Sprint(i)), "")
	}
	if got := shell.Analyze("rm empty/* a", in); describe(got.Targets, in) != "delete a, delete empty/..." || got.Incomplete == "" {
		t.Errorf("got %.200s, incomplete %q", describe(got.Targets, in), got.Incomplete)
	}
}

// FuzzAnalyze only analyses: nothing is run.
func FuzzAnalyze(f *testing.F) {
	in := scene(f)
	for _, c := range slices.Concat(syntaxCases(), programCases(), gitCases()) {
		f.Add(c.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		for _, got := range []shell.Analysis{shell.Analyze(command, in), shell.AnalyzeArgv(strings.Split(command, " "), in)} {
			if strings.HasPrefix(got.Incomplete, "internal error") {
				t.Fatal(got.Incomplete)
			}
			seen := map[string]bool{}
			for _, target := range got.Targets {
				if !filepath.IsAbs(target.Path) || filepath.Clean(target.Path) != target.Path || seen[target.Path] ||
					target.Action != shell.Modify && !got.Destructive {
					t.Fatalf("bad target %+v in %+v", target, got)
				}
				seen[target.Path] = true
			}
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	in := scene(b)
	for name, command := range map[string]string{
		"reads":   `go test ./... 2>&1 | tail -20`,
		"changes": `cd dir && rm -f *.log && sed -i 's/a/b/' a && git add -A && git commit -m "x" && git push`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				shell.Analyze(command, in)
			}
		})
	}
}
