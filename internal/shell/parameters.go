package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// parameter returns the values of ${...}: several for "$@" or an array.
func (e *expansion) parameter(p *syntax.ParamExp) []string {
	if p.Param == nil || p.Excl || p.Length || p.Width || p.IsSet || p.Flags != nil || p.Slice != nil || len(p.Modifiers) > 0 {
		e.substitutions(p, e.state)
		return []string{unknown}
	}
	values := e.state.lookup(p.Param.Value)
	index := "0"
	if word, ok := p.Index.(*syntax.Word); ok {
		index = e.text(word, e.state)
	} else if p.Index != nil {
		e.substitutions(p.Index, e.state)
		index = unknown
	}
	if p.Param.Value != "@" && p.Param.Value != "*" && index != "@" && index != "*" {
		if n, err := strconv.Atoi(index); err == nil && 0 <= n && n < len(values) {
			values = values[n : n+1]
		} else {
			values = []string{unknown}
		}
	}
	if p.Exp == nil && p.Repl == nil {
		return values
	}
	values = slices.Clone(values)
	for i, value := range values {
		if p.Exp != nil {
			values[i] = e.operate(p, value)
		} else {
			values[i] = e.replace(p.Repl, value)
		}
	}
	return values
}

func (e *expansion) operate(p *syntax.ParamExp, value string) string {
	operand := e.single(p.Exp.Word, e.state)
	switch op := p.Exp.Op; op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value == unknown {
			e.incomplete("unresolved variable, so its default is assumed: ", e.textOf(p))
		} else if value != "" || op == syntax.DefaultUnset || op == syntax.AssignUnset {
			return value
		}
		return operand.text
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return e.trim(value, operand, op)
	}
	return unknown
}

func (e *expansion) trim(value string, operand field, op syntax.ParExpOperator) string {
	suffix := op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix
	if suffix && strings.HasSuffix(value, something) && !strings.Contains(operand.text, "/") {
		return value // another ending, in the same place
	}
	matcher := e.compile(operand.pattern, pattern.EntireString)
	if matcher == nil || !resolved(value+operand.text) || !e.spend(len(value)*len(value)/1024) {
		return unknown
	}
	for step := range len(value) + 1 {
		cut := step
		if op == syntax.RemLargePrefix || op == syntax.RemSmallSuffix {
			cut = len(value) - step
		}
		if suffix && matcher.MatchString(value[cut:]) {
			return value[:cut]
		} else if !suffix && matcher.MatchString(value[:cut]) {
			return value[cut:]
		}
	}
	return value
}

func (e *expansion) replace(r *syntax.Replace, value string) string {
	old, with := e.single(r.Orig, e.state), e.text(r.With, e.state)
	if old.text == "" || strings.ContainsAny(old.pattern, "*?[#%") || !resolved(value+old.text) || !e.spend(len(value)*len(with)/1024) {
		return unknown
	}
	if r.All {
		return strings.ReplaceAll(value, old.text, with)
	}
	return strings.Replace(value, old.text, with, 1)
}
