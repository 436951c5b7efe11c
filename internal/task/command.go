package task

import "strings"

// keptCommand is the form in which a shell command enters the journal. A here-document is as a rule a file's content,
// so only a digest stands for it, which tells two commands apart.
func keptCommand(command string) string {
	var text strings.Builder
	for {
		opening, rest, more := strings.Cut(command, "\n")
		if !more {
			return kept(text.String()+command, maxCommand)
		}
		text.WriteString(opening + "\n")
		for _, end := range documentEnds(opening) {
			size := documentSize(rest, end)
			text.WriteString("[here-document " + textDigest(rest[:size]) + "]\n")
			closing, after, _ := strings.Cut(rest[size:], "\n")
			text.WriteString(closing + when(after != "", "\n"))
			rest = after
		}
		command = rest
	}
}

// documentEnds returns the words that end the here-documents which a line opens. It does not follow quoting:
// taking "a << b" for one costs only text.
func documentEnds(line string) (ends []string) {
	for _, after := range strings.Split(strings.ReplaceAll(line, "<<<", ""), "<<")[1:] {
		word := strings.TrimLeft(strings.TrimPrefix(after, "-"), " \t'\"\\")
		if stop := strings.IndexAny(word, " \t\r'\";&|<>()"); stop >= 0 {
			word = word[:stop]
		}
		ends = append(ends, word)
	}
	return ends
}

// documentSize returns how much of text comes before the line that ends a here-document: all, if none does.
func documentSize(text, end string) (size int) {
	for line := range strings.Lines(text) {
		if end != "" && strings.TrimRight(strings.TrimLeft(line, "\t"), "\r\n") == end {
			break
		}
		size += len(line)
	}
	return size
}
