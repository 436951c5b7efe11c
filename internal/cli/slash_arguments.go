package cli

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"checkpoint/internal/problem"
	"checkpoint/internal/terminal"
)

// slashArguments returns the command line that a slash command stands for.
func slashArguments(name, rest, home string) ([]string, error) {
	if !slices.ContainsFunc(slashCommands[:], func(command slashCommand) bool { return command.name == name }) {
		return nil, problem.New("there is no command /check:%s", terminal.Clip(name, 40)).Hint("/check:help lists them")
	}
	// These two take free text, in which an apostrophe opens no quotation.
	if name == "save" {
		return saveArguments(rest)
	}
	if name == "reset" {
		target, note, err := cutQuoted(rest)
		return slices.DeleteFunc([]string{name, target, note}, func(word string) bool { return word == "" }), err
	}
	args := []string{name}
	for rest != "" {
		word, after, err := cutQuoted(rest)
		switch {
		case err != nil:
			return nil, err
		case name == "pause" && word == "now":
			word = "--now"
		case strings.HasPrefix(rest, "~/") && home != "":
			word = home + word[1:]
		}
		args, rest = append(args, word), after
	}
	switch {
	case name == "list" && len(args) == 1:
		args[0] = "list-in-reach"
	case name == "forget":
		args = slices.Insert(args, 1, "--yes")
	}
	return args, nil
}

func saveArguments(text string) ([]string, error) {
	var why, name []string
	for text != "" {
		word, rest := cutWord(text)
		if value, joined := strings.CutPrefix(text, "--name="); joined || word == "--name" {
			if !joined {
				value = rest
			}
			var err error
			if word, rest, err = cutQuoted(value); err != nil || word == "" {
				return nil, cmp.Or(err, error(problem.New("--name needs a name")))
			}
			name = []string{"--", word}
		} else if word != "-m" || len(why) > 0 {
			why = append(why, word)
		}
		text = rest
	}
	description := strings.Join(why, " ")
	if unquoted, rest, err := cutQuoted(description); err == nil && rest == "" && strings.IndexAny(description, `"'`) == 0 {
		description = unquoted
	}
	return append([]string{"save", "--message=" + description}, name...), nil
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// cutQuoted returns the first word as a shell would quote it. Nothing is expanded, and nothing is run.
func cutQuoted(text string) (word, rest string, err error) {
	var built strings.Builder
	var quote rune
	escaped := false
	for i, r := range text {
		switch {
		case escaped:
			if escaped = false; !strings.ContainsRune(` "'\`, r) {
				built.WriteByte('\\') // as in a Windows path
			}
			built.WriteRune(r)
		case r == '\\' && quote != '\'':
			escaped = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == 0 && unicode.IsSpace(r):
			return built.String(), strings.TrimSpace(text[i:]), nil
		default:
			built.WriteRune(r)
		}
	}
	if quote != 0 || escaped {
		return "", "", problem.New("a quotation is not closed, so nothing was done").Hint(`put a name that holds a quote inside the other kind, as in "it's"`)
	}
	return built.String(), "", nil
}
