package rig

import (
	"fmt"
	"os"
)

// isolationVariable tells a test binary where it stands: inside the namespace, or why it could not enter one.
const (
	isolationVariable = "CHECKPOINT_TEST_NETWORK"
	entering          = "entering"
	isolated          = "loopback"
)

// Isolate moves the tests into a network namespace that has only loopback, where the system allows it.
// It does so by running the test binary again, so it must be the first thing in TestMain.
func Isolate() {
	state := os.Getenv(isolationVariable)
	switch state {
	case "":
		state = fmt.Sprint("no network namespace: ", rerunIsolated())
	case entering:
		raiseLoopback()
		state = isolated
	}
	if err := os.Setenv(isolationVariable, state); err != nil {
		panic(err)
	}
}

// Isolated reports whether [Isolate] succeeded, and if not, why.
func Isolated() (ok bool, why string) {
	state := os.Getenv(isolationVariable)
	return state == isolated, state
}
