package mcpserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"checkpoint/internal/problem"
)

// argument is one field of a tool's input, in the form of its JSON schema.
type argument struct {
	Type        string          `json:"type"`
	Description string          `json:"description,omitempty"`
	Items       *argument       `json:"items,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	Minimum     *int64          `json:"minimum,omitempty"`
	Maximum     *int64          `json:"maximum,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`

	name     string
	required bool
	field    []int
}

func argumentsOf(input reflect.Type) (arguments []argument) {
	for _, field := range reflect.VisibleFields(input) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		a := argumentOfType(field.Type)
		a.name, a.field, a.Description, a.required = name, field.Index, field.Tag.Get("doc"), field.Tag.Get("required") == "true"
		if values := field.Tag.Get("enum"); values != "" {
			a.Enum = strings.Split(values, ",")
		}
		if bound, err := strconv.ParseInt(field.Tag.Get("min"), 10, 64); err == nil {
			a.Minimum = &bound
		}
		if bound, err := strconv.ParseInt(field.Tag.Get("max"), 10, 64); err == nil {
			a.Maximum = &bound
		}
		if value := field.Tag.Get("default"); value != "" {
			if a.Type == "string" {
				value = strconv.Quote(value)
			}
			a.Default = json.RawMessage(value)
		}
		arguments = append(arguments, a)
	}
	return arguments
}

func argumentOfType(t reflect.Type) argument {
	switch t.Kind() {
	case reflect.Pointer:
		return argumentOfType(t.Elem())
	case reflect.Slice:
		return argument{Type: "array", Items: new(argumentOfType(t.Elem()))}
	case reflect.String:
		return argument{Type: "string"}
	case reflect.Bool:
		return argument{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return argument{Type: "integer"}
	default:
		panic("a tool cannot take an argument of type " + t.String())
	}
}

func schemaOf(arguments []argument) map[string]any {
	properties := map[string]argument{}
	schema := map[string]any{"type": "object", "properties": properties}
	var required []string
	for _, a := range arguments {
		if properties[a.name] = a; a.required {
			required = append(required, a.name)
		}
	}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

// decodeArguments fills the struct in. Unknown arguments are dropped, and null counts as absent.
func decodeArguments(raw json.RawMessage, arguments []argument, in reflect.Value) error {
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return problem.New("the arguments are not a JSON object").Hint("give them by name, as the tool's schema shows")
	}
	for _, a := range arguments {
		// The hook that grants permission reads keys without regard to case. It and the tool must see one value.
		for key := range given {
			if key != a.name && strings.EqualFold(key, a.name) {
				return problem.New("there is no argument %q", key).Hint("write %s", a.name)
			}
		}
		value := given[a.name]
		if value == nil || string(value) == "null" {
			value = a.Default
		}
		if value == nil && a.required {
			return problem.New("%s is missing", a.name).Hint("give %s", a.wanted())
		}
		if field := in.FieldByIndex(a.field); value != nil && (json.Unmarshal(value, field.Addr().Interface()) != nil || !a.admits(reflect.Indirect(field))) {
			return problem.New("%s cannot be %.80s", a.name, string(value)).Hint("give %s", a.wanted())
		}
	}
	return nil
}

func (a argument) admits(value reflect.Value) bool {
	switch {
	case a.Enum != nil:
		return slices.Contains(a.Enum, value.String()) || value.String() == "" && !a.required
	case a.Type == "integer":
		n := value.Int()
		return n >= *cmp.Or(a.Minimum, &n) && n <= *cmp.Or(a.Maximum, &n)
	}
	return true
}

// wanted says what would work.
func (a argument) wanted() string {
	switch {
	case a.Enum != nil:
		return "one of " + strings.Join(a.Enum, ", ")
	case a.Type == "boolean":
		return "true or false, without quotes"
	case a.Type == "string":
		return "a string"
	case a.Type == "array" && a.Items.Type == "string":
		return `a list of strings, such as ["a", "b"]`
	case a.Type == "array":
		return "a list of whole numbers, such as [3, 4]"
	case a.Minimum != nil && a.Maximum != nil:
		return fmt.Sprintf("a whole number from %d to %d", *a.Minimum, *a.Maximum)
	case a.Minimum != nil:
		return fmt.Sprintf("a whole number, %d or more", *a.Minimum)
	}
	return "a whole number"
}
