package cli

import (
	"slices"
	"strings"
	"testing"

	"checkpoint/plugin"
)

func TestSlashArguments(t *testing.T) {
	for line, want := range map[string][]string{
		"pause all now --stop-jobs":          {"pause", "all", "--now", "--stop-jobs"},
		"save":                               {"save", "--message="},
		"save it's  done; rm $x":             {"save", "--message=it's done; rm $x"},
		`save -m "all green" --name='a b'`:   {"save", "--message=all green", "--", "a b"},
		"reset start don't use --force":      {"reset", "start", "don't use --force"},
		`restore ~quicksave ~/a "~/b" c\d *`: {"restore", "~quicksave", "/home/a", "~/b", `c\d`, "*"},
		"forget t_1":                         {"forget", "--yes", "t_1"},
		"save --name":                        nil,
		`undo "3`:                            nil,
		"setup --uninstall":                  nil,
	} {
		name, rest := cutWord(line)
		if got, err := slashArguments(name, rest, "/home"); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: %q, %v", line, got, err)
		}
	}
}

func TestEachSlashCommandIsInThePluginAndHiddenFromTheModel(t *testing.T) {
	files, err := plugin.Files("")
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range slashCommands {
		path := "commands/" + command.name + ".md"
		if !strings.Contains(string(files[path]), "\ndisable-model-invocation: true\n") {
			t.Errorf("%s is %q", path, files[path])
		}
		delete(files, path)
	}
	for path := range files {
		if strings.HasPrefix(path, "commands/") {
			t.Errorf("nothing answers %s", path)
		}
	}
}
