package gitrepo

import "strings"

// configEntry is one variable of a config file. Its section and key are in lower case.
type configEntry struct{ section, subsection, key, value string }

// parseConfig reads the syntax in git-config(1), up to the first thing that it cannot make out.
func parseConfig(text string) []configEntry {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	var entries []configEntry
	var entry configEntry
	for {
		text = strings.TrimLeft(text, " \t\r\n")
		switch {
		case text == "":
			return entries
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			entry.section, text = cutConfigName(text[1:])
			entry.subsection, text = cutSubsection(text)
		default:
			if entry.key, text = cutConfigName(text); entry.key == "" {
				return entries
			}
			entry.value = "true"
			if rest, ok := strings.CutPrefix(text, "="); ok {
				entry.value, text = cutConfigValue(rest)
			}
			entries = append(entries, entry)
		}
	}
}

func cutConfigName(text string) (name, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.")
	return strings.ToLower(text[:len(text)-len(rest)]), strings.TrimLeft(rest, " \t")
}

// cutSubsection reads the rest of a section's header: `]` or `"name"]`.
func cutSubsection(text string) (subsection, rest string) {
	var name []byte
	if strings.HasPrefix(text, `"`) {
		for text = text[1:]; len(text) > 1 && text[0] != '"'; text = text[1:] {
			if text[0] == '\\' {
				text = text[1:]
			}
			name = append(name, text[0])
		}
	}
	_, rest, _ = strings.Cut(text, "]")
	return string(name), rest
}

func cutConfigValue(text string) (value, rest string) {
	var out []byte
	quoted := false
	kept := 0 // the length of out without unquoted blanks at its end
	for ; text != "" && text[0] != '\n'; text = text[1:] {
		switch c := text[0]; {
		case !quoted && (c == '#' || c == ';'):
			return string(out[:kept]), text
		case !quoted && (c == ' ' || c == '\t'):
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\' && len(text) > 1:
			text = text[1:]
			if i := strings.IndexByte(`ntb"\`, text[0]); i >= 0 {
				out = append(out, "\n\t\b\"\\"[i])
			}
		default:
			out = append(out, c)
		}
		kept = len(out)
	}
	return string(out[:kept]), text
}
