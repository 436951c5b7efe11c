package terminal

import "strings"

// Wrap breaks escaped text at spaces into lines of at most a number of columns. A word, or a command in backticks,
// stays whole however long it is, so that it can be copied.
func Wrap(text string, columns int) (lines []string) {
	start, lastSpace, inCommand := 0, -1, false
	for i := 0; i <= len(text); i++ {
		if i < len(text) && text[i] == '`' {
			inCommand = !inCommand
		}
		if i < len(text) && (text[i] != ' ' || inCommand) {
			continue
		}
		if lastSpace > start && Width(text[start:i]) > columns {
			lines, start = append(lines, strings.TrimRight(text[start:lastSpace], " ")), lastSpace+1
		}
		lastSpace = i
	}
	return append(lines, text[start:])
}
