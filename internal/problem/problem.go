// Package problem is the error that is meant for a person: a cause, and apart from it, what to do next.
package problem

import (
	"errors"
	"fmt"
)

// Kind tells a door how to end: it becomes the exit code.
type Kind int

// The values are the documented exit codes.
const (
	Failed  Kind = 1 // failed or refused
	Usage   Kind = 2 // wrong usage
	Partial Kind = 3 // done in part
)

// Error is a cause with a next step. Both are lower-case and end without a full stop.
type Error struct {
	Kind Kind
	Next string

	cause error
}

// New returns a failure. The format is that of [fmt.Errorf], so %w wraps.
func New(format string, args ...any) *Error {
	return &Error{Kind: Failed, cause: fmt.Errorf(format, args...)}
}

// Hint sets the next step and returns e.
func (e *Error) Hint(format string, args ...any) *Error {
	e.Next = fmt.Sprintf(format, args...)
	return e
}

// WithKind sets the kind and returns e.
func (e *Error) WithKind(kind Kind) *Error {
	e.Kind = kind
	return e
}

// Error returns the cause alone.
func (e *Error) Error() string { return e.cause.Error() }

func (e *Error) Unwrap() error { return e.cause }

// Describe returns the kind and next step of the outermost [Error] in err's chain.
// Any other error is a plain failure with no next step.
func Describe(err error) (kind Kind, next string) {
	if described, ok := errors.AsType[*Error](err); ok {
		return described.Kind, described.Next
	}
	return Failed, ""
}

// Text returns the cause and the next step as one string, for doors that have a single message.
func Text(err error) string {
	if _, next := Describe(err); next != "" {
		return err.Error() + "; " + next
	}
	return err.Error()
}
