package timeline

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"checkpoint/internal/problem"
	"checkpoint/internal/project"
	"checkpoint/internal/safefile"
	"checkpoint/internal/worktree"
)

// Rules returns the person's ignore rules, as they are kept in the state folder.
func Rules(p project.Project) ([]string, error) {
	data, err := os.ReadFile(p.RulesPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules := []string{}
	for line := range strings.Lines(string(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")))) {
		if rule := strings.TrimRight(line, "\r\n"); strings.TrimSpace(rule) != "" {
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// AddRules appends ignore rules. One that is already there moves to the end, where it wins.
func (t *Timeline) AddRules(patterns []string) error {
	rules, err := Rules(t.Project)
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		if why := worktree.CheckRule(pattern); why != "" {
			return problem.New("%q is not a rule: %s", pattern, why).Hint("rules are in gitignore syntax, such as data/ or '!dist/'; none was added")
		}
		// A shell completes paths as ./name, which as a rule would match nothing.
		negation, rest := "", pattern
		if strings.HasPrefix(rest, "!") {
			negation, rest = "!", rest[1:]
		}
		if strings.HasPrefix(rest, "./") {
			pattern = negation + rest[1:]
		} else if below, ok := strings.CutPrefix(rest, t.root()+"/"); ok {
			pattern = negation + "/" + below
		}
		rules = append(slices.DeleteFunc(rules, func(rule string) bool { return rule == pattern }), pattern)
	}
	return explain(safefile.Write(t.Project.RulesPath(), []byte(strings.Join(rules, "\n")+"\n"), safefile.Synced))
}
