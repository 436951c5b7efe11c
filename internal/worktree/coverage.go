package worktree

import (
	"bytes"
	"hash/fnv"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"checkpoint/internal/gitrepo"
	"checkpoint/internal/safefile"
	"checkpoint/internal/store"
	"checkpoint/internal/vigil"
)

const (
	// BulkLimit is how much git-ignored data a snapshot holds. Outside git it applies to large files.
	BulkLimit = 1 << 30
	// largeFile is the size above which a file is bulk outside git, and an ignored one may go stale.
	largeFile = 8 << 20

	maxRulesFile = 4 << 20
)

// Coverage is what decides, besides the files themselves, what a snapshot leaves out.
type Coverage struct {
	Root       string
	UserHome   string
	UserConfig string
	RulesFile  string   // the person's rules; a line that starts with // names an absolute path
	State      []string // our own state and the agent's, never saved or restored
}

// rules are the Coverage's files as they are at the start of one scan.
type rules struct {
	Coverage
	own      *gitignore.Matcher // nil if the person has none
	absolute *gitignore.Matcher
	sum      uint64
}

func (c Coverage) load() *rules {
	r := &rules{Coverage: c}
	var own, absolute []byte
	if data := readRules(join(c.Root, ".claude/vigil/.vigilignore")); data != nil {
		own = append(vigil.IgnoreRules(data), '\n')
	}
	own = append(own, readRules(join(c.Root, ".vigilignore"))...)
	for line := range bytes.Lines(readRules(c.RulesFile)) {
		if bytes.HasPrefix(line, []byte("//")) {
			absolute = append(absolute, line[1:]...)
		} else {
			own = append(own, line...)
		}
	}
	r.own, r.absolute = compile(own), compile(absolute)
	r.sum = sumOf(0, string(own), string(absolute), strings.Join(c.State, "\x00"))
	return r
}

func compile(patterns []byte) *gitignore.Matcher {
	if len(bytes.TrimSpace(patterns)) == 0 {
		return nil
	}
	matcher := gitignore.New("")
	matcher.AddPatterns(patterns, "")
	return matcher
}

// readRules returns an ignore file as git reads it, without a byte-order mark or carriage returns, or nil.
func readRules(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxRulesFile))
	return bytes.ReplaceAll(append(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), '\n'), []byte("\r\n"), []byte("\n"))
}

func sumOf(seed uint64, parts ...string) uint64 {
	sum := fnv.New64a()
	for _, part := range parts {
		_, _ = io.WriteString(sum, part+"\x00")
	}
	return (seed*0x9e3779b97f4a7c15 ^ sum.Sum64()) | 1
}

// scope holds the rules for the names in a folder. Folders that add nothing share their parent's.
type scope struct {
	repo    string // the folder that git's patterns are relative to, with a final slash
	sources []source
	matcher func() *gitignore.Matcher
	sum     uint64

	inGit   bool
	ignored bool // the folder is git-ignored, perhaps by a repository around its own
	kept    bool // the person brought the folder back, with all that is in it
	raw     bool // inside a version-control folder, where no rule applies
}

type source struct {
	patterns []byte
	dir      string // relative to the repository
}

// enter returns the scope inside the folder at path. has reports whether the folder holds a name.
func (r *rules) enter(outer *scope, path string, dir *node, has func(string) bool) *scope {
	inner := scope{repo: join(path, ""), sum: r.sum}
	if outer != nil {
		inner = *outer
	}
	if inner.raw {
		return outer
	}
	inner.ignored, inner.kept, inner.raw = dir.Has(store.Ignored), dir.is(kept), outer != nil && isVersionControl(dir.Name)
	changed := outer == nil || inner.ignored != outer.ignored || inner.kept != outer.kept || inner.raw
	add := func(patterns []byte) {
		if patterns != nil {
			rel := strings.TrimSuffix(strings.TrimPrefix(join(path, ""), inner.repo), "/")
			inner.sources = append(slices.Clip(inner.sources), source{patterns, rel})
			inner.sum, inner.matcher = sumOf(inner.sum, string(patterns), rel), nil
		}
	}
	if has(".git") {
		inner.repo, inner.sources, inner.matcher, inner.inGit = join(path, ""), nil, nil, true
		inner.sum = sumOf(inner.sum, "repository")
		for _, file := range gitrepo.ExcludeFiles(path, r.UserHome, r.UserConfig) {
			add(readRules(file))
		}
	}
	if has(".gitignore") {
		add(readRules(join(path, ".gitignore")))
	}
	if inner.matcher == nil {
		// Compiled only if a verdict is not cached.
		inner.matcher = sync.OnceValue(func() *gitignore.Matcher {
			matcher := gitignore.New("")
			for _, source := range inner.sources {
				matcher.AddPatterns(source.patterns, source.dir)
			}
			return matcher
		})
	} else if !changed {
		return outer
	}
	if inner.kept {
		inner.sum = sumOf(inner.sum, "kept")
	}
	return &inner
}

// judge returns the verdicts on a path.
func (r *rules) judge(in *scope, path string, isDir bool) (verdict mark) {
	if isDir {
		verdict |= ruledAsDir
	}
	if in.raw {
		return verdict | kept
	}
	if in.kept {
		verdict |= kept
	}
	if len(in.sources) > 0 && in.matcher().MatchPath(strings.TrimPrefix(path, in.repo), isDir) {
		verdict |= matched
	}
	if r.absolute != nil && r.absolute.MatchPath(strings.TrimPrefix(path, "/"), isDir) {
		verdict |= excluded
	}
	if rel, inside := strings.CutPrefix(path, join(r.Root, "")); inside && r.own != nil {
		if isDir {
			rel += "/"
		}
		if result := r.own.MatchDetail(rel); result.Ignored {
			verdict |= excluded
		} else if result.Negate {
			verdict |= kept
		}
	}
	return verdict
}

// reasonToSkip decides by the path alone, once its verdicts are made. 0 means that it is covered.
func (r *rules) reasonToSkip(n *node, path string, isDir bool) store.Reason {
	switch {
	case slices.Contains(r.State, path):
		return store.State
	case n.is(excluded):
		return store.Excluded
	case isDir && !n.is(kept) && isDerivedName(n.Name, n.is(matched)):
		return store.Derived
	}
	return 0
}

// hasDerivedMarker reports whether a folder says itself that a tool can rebuild it.
func hasDerivedMarker(has func(string) bool) bool { return has("CACHEDIR.TAG") || has("pyvenv.cfg") }

// shapesScope reports whether a name, by coming, going or changing, alters the rules for its folder.
func shapesScope(name string) bool {
	return name == ".gitignore" || name == ".git" || name == "CACHEDIR.TAG" || name == "pyvenv.cfg"
}

func isVersionControl(name string) bool {
	switch name {
	case ".git", ".hg", ".svn", ".jj", ".bzr", ".sl", "_darcs", ".pijul":
		return true
	}
	return false
}

func isDerivedName(name string, ignored bool) bool {
	switch name {
	case "node_modules", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".parcel-cache", ".dart_tool", ".stack-work":
		return true
	case "target", "dist", "dist-newstyle", "build", "_build", ".build", "out", ".output", "bin", "obj", "coverage", "htmlcov",
		".venv", "venv", "env", ".tox", ".nox", ".eggs", ".pixi", "packages", "vendor", "deps", "bower_components", "jspm_packages",
		".pnpm-store", "lua_modules", "elm-stuff", "Pods", "DerivedData", ".gradle", ".cache", ".next", ".nuxt", ".svelte-kit",
		".turbo", ".angular", ".docusaurus", ".terraform", ".direnv", "zig-cache", ".zig-cache", "zig-out", "CMakeFiles":
		return ignored
	}
	return ignored && (strings.HasPrefix(name, "cmake-build-") || strings.HasSuffix(name, ".egg-info"))
}

// isStaged reports whether a name is that of a file that a restore is about to rename into place.
func isStaged(name string) bool {
	return strings.HasPrefix(name, safefile.StagedPrefix) && len(name) == len(safefile.StagedPrefix)+stagedSuffixLength
}

// CheckRule says what is wrong with a gitignore pattern, or returns "".
func CheckRule(pattern string) string {
	switch trimmed := strings.TrimSpace(pattern); {
	case trimmed == "" || trimmed == "!":
		return "it is empty"
	case strings.ContainsAny(pattern, "\r\n"):
		return "it has a line break"
	case strings.HasPrefix(pattern, "#"):
		return `it would be a comment (write \# for a name that starts with #)`
	}
	if faults := compile([]byte(pattern)).Errors(); len(faults) > 0 {
		return faults[0].Message
	}
	return ""
}

// LiteralRule returns the rule for exactly one path: relative to the project, or absolute outside it.
func LiteralRule(path string) string {
	// A line break cannot be written in a rule, so it matches any one character.
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?").Replace(path)
}
