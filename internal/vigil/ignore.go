package vigil

import (
	"slices"
	"strings"
	"unicode"
)

// IgnoreRules translates a .claude/vigil/.vigilignore into gitignore syntax that matches the same paths.
// To vigil, a pattern is a literal path from the root, or after a leading star a literal suffix.
// Each rule stays on its line; a comment, or a pattern that can match nothing, becomes a blank line.
func IgnoreRules(vigilignore []byte) []byte {
	var rules []byte
	for line := range strings.Lines(string(vigilignore)) {
		rules = append(rules, ignoreRule(strings.TrimFunc(line, isJavaScriptSpace))...)
		rules = append(rules, '\n')
	}
	return rules
}

func ignoreRule(pattern string) string {
	if pattern == "" || pattern[0] == '#' {
		return ""
	}
	// A final slash wins over a leading star, and does not limit the pattern to folders.
	path, hadSlash := strings.CutSuffix(pattern, "/")
	if !isPlainPath(path) {
		return ""
	}
	suffix, hasStar := strings.CutPrefix(path, "*")
	switch {
	case hadSlash || !hasStar:
		return "/" + escapeGlob(path)
	case strings.Contains(suffix, "/"):
		return "**/*" + escapeGlob(suffix)
	default:
		return "*" + escapeGlob(suffix)
	}
}

// isPlainPath reports whether a walk from the root could produce path.
func isPlainPath(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || name == "." || name == ".." || strings.Contains(name, "\x00")
	})
}

func escapeGlob(literal string) string {
	var glob strings.Builder
	for _, c := range []byte(literal) {
		switch c {
		case '\r': // would be dropped at the end of a line, even after a backslash
			glob.WriteString("[\r]")
		case '*', '?', '[', '\\', ' ':
			glob.Write([]byte{'\\', c})
		default:
			glob.WriteByte(c)
		}
	}
	return glob.String()
}

// isJavaScriptSpace reports whether String.prototype.trim removes r, as it does a byte-order mark.
func isJavaScriptSpace(r rune) bool {
	return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r)
}
