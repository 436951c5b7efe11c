package gate

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"checkpoint/internal/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPauseAndResume(t *testing.T) {
	g := In(filepath.Join(sandbox.Dir(t), "state"))
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	for i, step := range []struct {
		do     func() error
		paused string
	}{
		{g.ResumeAll, ""},
		{func() error { return g.Pause("a") }, "a"},
		{func() error { return g.Carry("a", "b") }, "b"},
		{g.PauseAll, "abc"},
		{func() error { return g.Resume("b") }, "ac"},
		{func() error { return g.Carry("b", "c") }, "ab"},
		{func() error { return g.Pause("c") }, "abc"},
		{func() error { return g.Resume("c") }, "ab"},
		{g.PauseAll, "abc"},
		{func() error { return g.Pause("a") }, "abc"},
		{g.ResumeAll, ""},
	} {
		must(t, step.do())
		for _, session := range []string{"a", "b", "c"} {
			want, m := strings.Contains(step.paused, session), g.Markers(session)
			if polled := exists(m.Session) || exists(m.All) && !exists(m.Resumed); g.Check(session).Paused != want || polled != want {
				t.Errorf("step %d: session %s is %+v, polled as %v", i, session, g.Check(session), polled)
			}
		}
	}
}

func TestOddSessionIDsStayInsideAndApart(t *testing.T) {
	g := In(sandbox.Dir(t))
	for _, id := range []string{"", "all", "../../x", "a/b", "a", "A", "a\x00", strings.Repeat("x", 5000)} {
		if g.Check(id).Paused {
			t.Errorf("%q shares a marker", id)
		}
		must(t, g.Pause(id))
		if !g.Check(id).Paused || filepath.Dir(g.Markers(id).Session) != g.dir {
			t.Errorf("%q has marker %s", id, g.Markers(id).Session)
		}
	}
}

func TestUnreadableMarkersHoldCalls(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	g := In(sandbox.Dir(t))
	must(t, os.Symlink(g.dir, g.dir)) // unlike a mode, a loop stops root too
	if state := g.Check("a"); !state.Paused || state.Fault == "" {
		t.Errorf("%+v", state)
	}
	file := filepath.Join(sandbox.Dir(t), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	if In(file).Check("a").Paused || In(file).Pause("a") == nil {
		t.Error("a state folder that is a file can hold no marker")
	}
}

func TestAutomatedMarkCountsOnce(t *testing.T) {
	g := In(sandbox.Dir(t))
	must(t, g.MarkAutomated("a", "tick\n"))
	if g.TakeAutomated("b", "tick") || g.TakeAutomated("a", "go on") || !g.TakeAutomated("a", "tick") || g.TakeAutomated("a", "tick") {
		t.Error("the mark must match one prompt of one session")
	}
}

func TestTrackerEditsCannotEscape(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	root := sandbox.Dir(t)
	must(t, os.MkdirAll(root+"/p/.work/t", 0o755))
	must(t, os.MkdirAll(root+"/p/src/.work", 0o755))
	must(t, os.Symlink("../src", root+"/p/.work/out"))
	must(t, os.Symlink("../../main.go", root+"/p/.work/t/link.md"))
	must(t, os.Symlink("p", root+"/alias"))
	for path, want := range map[string]bool{
		"p/.work/t/TRACKER.md": true, "p/.work/new/TRACKER.md": true, "alias/.work/t/TRACKER.md": true,
		"p/.work": false, "p/.workx/a": false, "p/.work/../main.go": false, "p/.work/out/a.go": false,
		"p/.work/t/link.md": false, "p/src/.work/a": false, ".work/a": false,
	} {
		if IsTracker(root+"/p", root+"/"+path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
	must(t, os.Symlink("p/src", root+"/.work"))
	if IsTracker(root, root+"/.work/a.go") {
		t.Error(".work is itself a link")
	}
}
