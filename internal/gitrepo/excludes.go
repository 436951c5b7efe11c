package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxIncludes bounds the config files read for one answer, which ends a cycle of includes.
const maxIncludes = 100

// ExcludeFiles returns the ignore files that git reads besides each .gitignore, lowest priority first:
// core.excludesFile or its default, then the repository's info/exclude. They need not exist.
// userConfigDir is $XDG_CONFIG_HOME; if empty, it is .config in userHome.
//
// Includes are followed, but not those conditional on a remote's URL, nor config given in the environment.
func ExcludeFiles(workTree, userHome, userConfigDir string) []string {
	if userConfigDir == "" && userHome != "" {
		userConfigDir = filepath.Join(userHome, ".config")
	}
	search := excludeSearch{home: userHome}
	dirs, inRepository := Locate(workTree)
	search.gitDir = dirs.Git
	if os.Getenv("GIT_CONFIG_NOSYSTEM") == "" {
		search.read("/etc/gitconfig")
	}
	if userConfigDir != "" {
		search.excludesFile = cmp.Or(search.excludesFile, new(filepath.Join(userConfigDir, "git", "ignore")))
		search.read(filepath.Join(userConfigDir, "git", "config"))
	}
	if userHome != "" {
		search.read(filepath.Join(userHome, ".gitconfig"))
	}
	if inRepository {
		search.read(filepath.Join(dirs.Common, "config"))
		if search.worktreeConfig {
			search.read(filepath.Join(dirs.Git, "config.worktree"))
		}
	}

	var files []string
	if search.excludesFile != nil && *search.excludesFile != "" {
		files = append(files, search.resolve(*search.excludesFile, workTree))
	}
	if inRepository {
		files = append(files, filepath.Join(dirs.Common, "info", "exclude"))
	}
	return files
}

// excludeSearch reads config files in git's order, in which the last value wins.
type excludeSearch struct {
	home, gitDir   string
	filesRead      int
	excludesFile   *string // set to "" it turns the default off
	worktreeConfig bool
}

func (s *excludeSearch) read(path string) {
	if s.filesRead++; s.filesRead > maxIncludes {
		return
	}
	text, _ := readText(path) // a file that cannot be read sets nothing
	for _, entry := range parseConfig(text) {
		switch entry.section + "." + entry.key {
		case "core.excludesfile":
			if entry.subsection == "" {
				s.excludesFile = &entry.value
			}
		case "extensions.worktreeconfig":
			switch strings.ToLower(entry.value) {
			case "false", "no", "off", "0", "":
				s.worktreeConfig = false
			default:
				s.worktreeConfig = true
			}
		case "include.path":
			s.read(s.resolve(entry.value, filepath.Dir(path)))
		case "includeif.path":
			if s.applies(entry.subsection, filepath.Dir(path)) {
				s.read(s.resolve(entry.value, filepath.Dir(path)))
			}
		}
	}
}

func (s *excludeSearch) resolve(path, from string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(s.home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(from, path)
}

// applies evaluates the condition of an includeIf section in a file in configDir.
func (s *excludeSearch) applies(condition, configDir string) bool {
	if s.gitDir == "" {
		return false
	}
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch kind {
	case "onbranch":
		head, _ := readText(filepath.Join(s.gitDir, "HEAD"))
		branch, ok := strings.CutPrefix(symbolicTarget(head), branchPrefix)
		return ok && doublestar.MatchUnvalidated(pattern, branch)
	case "gitdir", "gitdir/i":
		if strings.HasPrefix(pattern, "~/") || strings.HasPrefix(pattern, "./") {
			pattern = filepath.ToSlash(s.resolve(pattern, configDir))
		} else if !filepath.IsAbs(pattern) {
			pattern = "**/" + pattern
		}
		resolved, _ := filepath.EvalSymlinks(s.gitDir)
		for _, dir := range []string{filepath.ToSlash(s.gitDir), filepath.ToSlash(resolved)} {
			if kind == "gitdir/i" {
				pattern, dir = strings.ToLower(pattern), strings.ToLower(dir)
			}
			if doublestar.MatchUnvalidated(pattern, dir) {
				return true
			}
		}
	}
	return false
}
