package shell

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Longer paths and names, and longer chains of links, are refused by the system too.
const (
	maxPath  = 4096
	maxName  = 255
	maxLinks = 40
)

type kind int

const (
	kindMissing kind = iota
	kindFile
	kindFolder
	kindLink
)

type entry struct {
	kind kind
	link string
}

// disk caches what is at each path, and holds the folders and links that the command has made so far.
type disk map[string]entry

func (a *analyzer) stat(path string) entry {
	found, cached := a.disk[path]
	if cached || path == "" || !a.spend(1) {
		return found
	}
	switch info, err := os.Lstat(path); {
	case err != nil:
	case info.IsDir():
		found.kind = kindFolder
	case info.Mode()&fs.ModeSymlink != 0:
		found.kind = kindLink
		found.link, _ = os.Readlink(path)
	default:
		found.kind = kindFile
	}
	a.disk[path] = found
	return found
}

// absolute puts path below dir without cleaning it, since link/.. is not where it seems.
func absolute(dir, path string) string {
	if runtime.GOOS == "windows" && strings.HasPrefix(path, "/") {
		if len(path) > 2 && path[2] == '/' { // Git Bash writes C:\ as /c/
			return strings.ToUpper(path[1:2]) + ":" + path[2:]
		}
		return unknown
	}
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// locate returns the real path that path names, or "" if it is unresolved. A link at its end is
// followed if follow is set or a slash comes after it.
func (a *analyzer) locate(dir, path string, follow bool) string {
	path = absolute(dir, path)
	if !resolved(path) || len(path) > maxPath || strings.Contains(path, "\x00") {
		return ""
	}
	var located string
	for links, more := 0, true; more; {
		if volume := filepath.VolumeName(path); located == "" {
			located, path = volume+string(filepath.Separator), filepath.ToSlash(path[len(volume):])
		}
		var name string
		name, path, more = strings.Cut(path, "/")
		next := filepath.Join(located, name)
		if !more && !follow || name == "" || a.stat(next).kind != kindLink || links == maxLinks {
			located = next
			continue
		}
		links++
		link := a.stat(next).link
		if filepath.IsAbs(link) {
			located = ""
		}
		if more {
			link += "/" + path
		}
		path, more = link, true
	}
	return located
}

func (a *analyzer) isFolder(dir, path string) bool {
	return path != "" && a.stat(a.locate(dir, path, true)).kind == kindFolder
}

func (a *analyzer) exists(dir, path string) bool {
	return path != "" && a.stat(a.locate(dir, path, false)).kind != kindMissing
}

// makeFolder notes a folder, with its parents, that the command creates.
func (a *analyzer) makeFolder(dir, path string) {
	for path = a.locate(dir, path, true); path != "" && a.stat(path).kind == kindMissing; path = filepath.Dir(path) {
		a.disk[path] = entry{kind: kindFolder}
	}
}

// firstLine reads one of git's small pointer files.
func firstLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxPath {
		return ""
	}
	content, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(content), "\n")
	return strings.TrimSpace(line)
}
