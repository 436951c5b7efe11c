package cli

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"checkpoint/internal/app"
	"checkpoint/internal/store"
	"checkpoint/internal/terminal"
	"checkpoint/internal/timeline"
)

func (c *invocation) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list [REF [GLOB]]",
		Short:   "List the checkpoints, or the files in one",
		Long:    "List the checkpoints, or the files at a REF. A GLOB without a slash matches names at any depth.\n" + refHelp,
		Example: "  checkpoint list\n  checkpoint list @12 'src/**/*.go'",
		Args:    cobra.MaximumNArgs(2),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			if len(args) == 0 {
				checkpoints, err := a.Checkpoints()
				if err != nil {
					return err
				}
				return c.report(checkpoints, func() { c.sayCheckpoints(checkpoints) })
			}
			files, err := a.Files(ctx, args[0], append(args, "")[1])
			if err != nil {
				return err
			}
			return c.report(files, func() { c.sayFiles(files) })
		}),
	}
}

func (c *invocation) sayCheckpoints(checkpoints []timeline.Checkpoint) {
	if len(checkpoints) == 0 {
		c.say("No checkpoints yet. Make one with: %s", c.colour.Cyan("checkpoint save NAME"))
		return
	}
	checkpoints, folded := foldImported(checkpoints)
	var rows [][]string
	for _, cp := range checkpoints {
		name, kind := c.colour.Bold(terminal.Escape(cp.Name)), ""
		if cp.Kind == store.Context || cp.Kind == store.Imported {
			kind = c.colour.Dim(string(cp.Kind))
		}
		rows = append(rows, []string{
			cmp.Or(name, c.colour.Dim("(unnamed)")), c.colour.Cyan(cp.ID), terminal.Ago(cp.Time), terminal.Count(cp.Files, "file"), kind,
			terminal.Clip(terminal.Escape(cp.Description), pipedColumns),
		})
	}
	c.sayTable("", rows)
	if folded > 0 {
		c.say("%s not shown: %s lists a file's, and --json all.", terminal.Count(folded, "imported checkpoint"), c.colour.Cyan("checkpoint log PATH"))
	}
}

func (c *invocation) sayFiles(files []timeline.File) {
	for _, file := range files {
		if c.columns == 0 {
			c.say("%s", terminal.Escape(file.Path))
			continue
		}
		note := ""
		switch {
		case file.Stale:
			note = "  stale"
		case file.Link:
			note = "  link"
		case file.Ignored:
			note = "  ignored"
		}
		c.say("%8s  %s%s", terminal.Bytes(file.Size), terminal.Escape(file.Path), c.colour.Dim(note))
	}
	if len(files) == 0 && c.columns > 0 {
		c.say("No file matches.")
	}
}

func (c *invocation) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show REF PATH",
		Short:   "Print a file's exact bytes as they were",
		Long:    "Print a file's exact bytes as they were, or a link's target. On a terminal, control characters are escaped.\n" + refHelp,
		Example: "  checkpoint show before@12 .env > .env.old",
		Args:    cobra.ExactArgs(2),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			if !c.json {
				output := c.contentWriter()
				defer output.Close()
				_, err := a.Show(ctx, output, args[0], args[1])
				return err
			}
			var content bytes.Buffer
			file, err := a.Show(ctx, &content, args[0], args[1])
			if err != nil {
				return err
			}
			shown := struct {
				timeline.File
				Content *string `json:"content,omitempty"`
				Base64  []byte  `json:"content_base64,omitempty"`
			}{File: file, Base64: content.Bytes()}
			if utf8.Valid(content.Bytes()) {
				shown.Content, shown.Base64 = new(content.String()), nil
			}
			return c.report(shown, nil)
		}),
	}
}

// contentWriter passes a file's bytes on exactly, unless they would reach a terminal. Close it to write the last line.
func (c *invocation) contentWriter() io.WriteCloser {
	return &lineWriter{out: c.out, escape: c.columns > 0, paint: func(line string) string { return line }}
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
