package shell

import (
	"slices"
	"strings"
	"unicode"
)

// Quote joins words so that sh, bash and zsh read them back as the same arguments. Plain words stay as they are.
func Quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || word[0] == '=' || strings.ContainsFunc(word, needsQuotes) { // zsh expands =name
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=/.,:@%", r)
}
