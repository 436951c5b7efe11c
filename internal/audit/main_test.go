package audit_test

import (
	"testing"

	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

// must fails the test on a step that only sets the scene.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
