package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
)

// sayHelp writes the parser's own help, wrapped to the terminal.
func (c *invocation) sayHelp(command *cobra.Command, _ []string) {
	for _, line := range c.unbreak(cmp.Or(command.Long, command.Short)) {
		c.sayHelpLine(line)
	}
	c.say("")
	command.DisableFlagsInUseLine = true // it would put "[flags]" after "-- CMD...", where they are the command's
	for line := range strings.Lines(command.UsageString()) {
		c.sayHelpLine(strings.TrimSuffix(line, "\n"))
	}
}

// unbreak returns the lines of a description. For a terminal, it joins those that were broken in mid-sentence.
func (c *invocation) unbreak(text string) (lines []string) {
	open := false
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		prose := line != "" && !isIndented(line)
		if open && prose {
			lines[len(lines)-1] += " " + line
		} else {
			lines = append(lines, line)
		}
		open = c.columns > 0 && prose && !strings.HasSuffix(line, ".")
	}
	return lines
}

func isIndented(line string) bool {
	return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t")
}

// sayHelpLine wraps prose, and what is said beside a command or a flag. An example stays whole, to be copied.
func (c *invocation) sayHelpLine(line string) {
	switch beside := strings.LastIndex(line, "  ") + len("  "); {
	case !isIndented(line):
		c.sayProse("%s", line)
	case strings.Contains(strings.TrimSpace(line), "  "):
		c.say("%s%s", line[:beside], strings.Join(c.wrap(line[beside:], beside), "\n"+strings.Repeat(" ", beside)))
	default:
		c.say("%s", line)
	}
}
