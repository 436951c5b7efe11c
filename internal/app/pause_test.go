package app

import (
	"os"
	"path/filepath"
	"testing"

	"checkpoint/internal/gate"
	"checkpoint/internal/task"
)

// stick puts in a marker's place something that not even root can remove as a file.
func stick(t *testing.T, marker string) { must(t, os.MkdirAll(filepath.Join(marker, "inside"), 0o700)) }

func TestPauseAllFailsIfASessionStaysExempt(t *testing.T) {
	a, _ := newApp(t)
	stick(t, gate.In(a.Settings.Home).Markers("s1").Resumed)
	if paused, err := a.Pause(t.Context(), PauseRequest{Target: task.All}); err == nil {
		t.Errorf("s1 is not held, and the result is %+v", paused)
	}
}

func TestResumeAllFailsIfASessionStaysPaused(t *testing.T) {
	a, _ := newApp(t)
	stick(t, gate.In(a.Settings.Home).Markers("s1").Session)
	if resumed, err := a.Resume(t.Context(), task.All); err == nil {
		t.Errorf("s1 is still held, and the result is %+v", resumed)
	}
}
