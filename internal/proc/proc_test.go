package proc

import (
	"errors"
	"os"
	"testing"

	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

func TestOnlyTheSameStartIsAlive(t *testing.T) {
	self, err := Identify(os.Getpid())
	if err != nil || !self.Alive() {
		t.Fatalf("Identify(self) = %v, %v, and it must be alive", self, err)
	}
	for _, id := range []ID{{}, {PID: self.PID}, {PID: self.PID, Start: self.Start + "0"}, {PID: -1, Start: self.Start}} {
		if id.Alive() {
			t.Errorf("%v is alive", id)
		}
	}
	if _, err := Identify(0); !errors.Is(err, ErrGone) {
		t.Errorf("Identify(0) = %v", err)
	}
}
