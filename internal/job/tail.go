package job

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"checkpoint/internal/scrub"
)

const (
	// DefaultTailLines is how many lines [Manager.Tail] gives when asked for none.
	DefaultTailLines = 40

	maxTailBytes = 16 << 10
	// tailWindow is far more than is shown, so that a secret that began earlier is still recognised.
	tailWindow = 256 << 10
)

// Output is the end of what a job wrote to standard output and standard error.
type Output struct {
	Job       Job    `json:"job"`
	Text      string `json:"text"`          // scrubbed, without terminal controls or a last newline; 16 KiB at most
	Truncated bool   `json:"truncated"`     // more came before
	Log       string `json:"log,omitempty"` // the path of the raw log, unless the gateway has it
}

// Tail returns the last lines of a job's output. Ref is as for [Manager.Find].
func (m *Manager) Tail(ctx context.Context, ref string, within Filter, lines int) (Output, error) {
	if lines < 0 {
		return Output{}, usage("lines is %d", lines).Hint("ask for 1 or more")
	}
	if lines == 0 {
		lines = DefaultTailLines
	}
	r, err := m.find(ctx, ref, within)
	if err != nil {
		return Output{}, err
	}
	output := Output{Job: r.Job}
	var raw string
	var cut bool
	if r.Gateway {
		raw, cut, err = tailGateway(ctx, m.discovery(), r)
	} else {
		var data []byte
		data, cut, err = readLogEnd(m.folder(r.ID), tailWindow)
		raw, output.Log = string(data), m.folder(r.ID).path(logFile)
	}
	if err != nil {
		return Output{}, fmt.Errorf("cannot read the output of job %q: %w", r.Name, err)
	}
	output.Text, output.Truncated = lastLines(raw, cut, lines)
	return output, nil
}

// lastLines scrubs before it shortens, so that no cut of its own hides a secret's beginning from the scrubber.
func lastLines(raw string, cut bool, count int) (text string, truncated bool) {
	text = strings.TrimRight(scrub.Text(plain(raw)), "\n")
	lines := strings.Split(text, "\n")
	if cut && len(lines) > 1 && len(lines[0]) < 2*maxTailBytes {
		lines = lines[1:] // it may begin in the middle of a secret
	}
	text = strings.Join(lines[max(0, len(lines)-count):], "\n")
	from := max(0, len(text)-maxTailBytes)
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:], cut || len(lines) > count || from > 0
}

// plain leaves what a terminal would show: no escape sequences, and the last drawing of a redrawn line.
func plain(raw string) string {
	var text strings.Builder
	for line := range strings.Lines(raw) {
		line, ends := strings.CutSuffix(line, "\n")
		line = strings.TrimRight(withoutEscapes(line), "\r")
		text.WriteString(strings.Map(func(r rune) rune {
			if r != '\t' && unicode.IsControl(r) {
				return -1
			}
			return r
		}, line[strings.LastIndexByte(line, '\r')+1:]))
		if ends {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func withoutEscapes(line string) string {
	var text strings.Builder
	for {
		before, rest, found := strings.Cut(line, "\x1b")
		text.WriteString(before)
		if !found || rest == "" {
			return text.String()
		}
		var last int // the index in rest of the sequence's last byte
		switch rest[0] {
		case '[': // colours and movement
			last = 1 + strings.IndexFunc(rest[1:], func(r rune) bool { return r >= '@' })
		case ']': // titles and links, up to a bell or the next escape
			last = max(0, strings.IndexAny(rest, "\a\x1b")-1)
		case '(', ')': // a character set
			last = min(1, len(rest)-1)
		}
		line = rest[last+1:]
	}
}
