package cli

import (
	"bytes"
	"io"
	"strings"

	"checkpoint/internal/terminal"
)

// contentWriter passes a file's bytes on exactly, unless they would reach a terminal. Close it to write the last line.
func (c *invocation) contentWriter() io.WriteCloser {
	return &lineWriter{out: c.out, escape: c.columns > 0, paint: func(line string) string { return line }}
}

// patchWriter passes a patch on exactly, unless it would reach a terminal.
func (c *invocation) patchWriter() io.WriteCloser {
	inHunk := false
	return &lineWriter{out: c.out, escape: c.columns > 0, paint: func(line string) string {
		switch {
		case strings.HasPrefix(line, "diff --git "), strings.HasPrefix(line, "# "):
			inHunk = false
			return c.colour.Bold(line)
		case strings.HasPrefix(line, "@@"):
			inHunk = true
			return c.colour.Cyan(line)
		case !inHunk:
			return c.colour.Dim(line)
		case strings.HasPrefix(line, "+"):
			return c.colour.Green(line)
		case strings.HasPrefix(line, "-"):
			return c.colour.Red(line)
		}
		return line
	}}
}

// lineWriter escapes and colours text line by line, if it is to be escaped at all.
type lineWriter struct {
	out     io.Writer
	escape  bool
	paint   func(string) string
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	const longestLine = 1 << 20
	if !w.escape {
		return w.out.Write(data)
	}
	for line := range bytes.Lines(data) {
		if w.pending = append(w.pending, line...); bytes.HasSuffix(line, []byte("\n")) || len(w.pending) > longestLine {
			if err := w.Close(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (w *lineWriter) Close() error {
	line, ended := bytes.CutSuffix(w.pending, []byte("\n"))
	text := w.paint(terminal.EscapeLines(string(bytes.TrimSuffix(line, []byte("\r")))))
	if w.pending = w.pending[:0]; ended {
		text += "\n"
	}
	_, err := io.WriteString(w.out, text)
	return err
}
