package shell

import (
	"slices"
	"strings"
)

// options are a program's arguments, sorted the way getopt does it.
type options struct {
	flags    []flag
	operands []string
	dashes   int // how many operands came before --, or -1
}

type flag struct{ name, value string }

// parseOptions reads flags wherever they stand. valued lists those that take a value, such as "-t --target".
// A short flag listed as "-i?" takes one only if it is joined to it.
func parseOptions(args []string, valued string) options { return readOptions(args, valued, false) }

// leadingOptions stops at the first operand, as wrappers do.
func leadingOptions(args []string, valued string) options { return readOptions(args, valued, true) }

func readOptions(args []string, valued string, leading bool) options {
	o := options{dashes: -1}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		next := func() string {
			if i++; i < len(args) {
				return args[i]
			}
			return ""
		}
		switch {
		case arg == "--":
			o.dashes, o.operands = len(o.operands), append(o.operands, args[i+1:]...)
			return o
		case len(arg) < 2 || arg[0] != '-':
			if leading {
				o.operands = args[i:]
				return o
			}
			o.operands = append(o.operands, arg)
		case arg[1] == '-' || len(arg) > 2 && oneOf(strings.SplitN(arg, "=", 2)[0], valued):
			name, value, joined := strings.Cut(arg, "=")
			if !joined && oneOf(name, valued) {
				value = next()
			}
			o.flags = append(o.flags, flag{name, value})
		default:
			for j := 1; j < min(len(arg), maxName); j++ {
				name, value := "-"+arg[j:j+1], arg[j+1:]
				needed := oneOf(name, valued)
				if !needed && !oneOf(name+"?", valued) {
					o.flags = append(o.flags, flag{name: name})
					continue
				}
				if needed && value == "" {
					value = next()
				}
				o.flags = append(o.flags, flag{name, value})
				break
			}
		}
	}
	return o
}

func (o options) has(names string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return oneOf(f.name, names) })
}

func (o options) values(names string) (values []string) {
	for _, f := range o.flags {
		if oneOf(f.name, names) {
			values = append(values, f.value)
		}
	}
	return values
}

// value returns the last value given to one of these flags, or "".
func (o options) value(names string) string { return lastOf(o.values(names)) }

// operand returns the operand at i, or "".
func (o options) operand(i int) string { return firstOf(after(o.operands, i)) }

// after returns list without its first n items.
func after(list []string, n int) []string { return list[min(n, len(list)):] }

func firstOf(list []string) string { return lastOf(list[:min(1, len(list))]) }

func lastOf(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[len(list)-1]
}

// anyOf reports whether one of the words is in the list: see oneOf.
func anyOf(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return oneOf(word, list) })
}

// orHere returns the paths, or the working folder if there are none.
func orHere(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}
