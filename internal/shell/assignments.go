package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (a *analyzer) declare(c *syntax.DeclClause, s *state) *state {
	export := c.Variant.Value == "export"
	for _, arg := range c.Args {
		if arg.Name == nil {
			word := a.text(arg.Value, s)
			export = export || strings.HasPrefix(word, "-") && strings.Contains(word, "x")
			if name, value, found := strings.Cut(word, "="); found {
				s = a.withVariable(s, name, variable{[]string{value}, export})
			}
			continue
		}
		name := arg.Name.Value
		if oneOf(c.Variant.Value, "local declare typeset") {
			a.jumps.locals = append(a.jumps.locals, name)
		}
		if !arg.Naked {
			s = a.assign(arg, s)
		}
		if export {
			s = a.withVariable(s, name, variable{s.lookup(name), true})
		}
	}
	return s
}

func (a *analyzer) assign(assign *syntax.Assign, s *state) *state {
	if assign.Name == nil {
		return s
	}
	name := assign.Name.Value
	var values []string
	switch {
	case assign.Array != nil:
		if assign.Append {
			values = slices.Clone(s.lookup(name))
		}
		for _, element := range assign.Array.Elems {
			values = append(values, a.fields([]*syntax.Word{element.Value}, s)...)
		}
		a.spend(len(values) / 8)
	case assign.Index != nil:
		a.substitutions(assign, s)
		values = []string{unknown}
	case assign.Append:
		values = []string{s.value(name) + a.text(assign.Value, s)}
		a.spendOn(values[0])
	default:
		values = []string{a.text(assign.Value, s)}
	}
	return a.assigned(s, name, values...)
}
