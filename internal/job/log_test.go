package job

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"checkpoint/internal/project"
	"checkpoint/internal/sandbox"
)

func TestBelowTheDisksFloorALogKeepsOnlyItsEnd(t *testing.T) {
	f := folder(sandbox.Dir(t))
	w, err := newLog(f, limits{LogPart: 32 << 20})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = w.file.Close() }()
	flood := strings.Repeat("a line of output\n", 200_000)
	if fmt.Fprint(w, flood); project.DiskUse(string(f)) != int64(len(flood)) || w.failure.Load() != nil {
		t.Fatalf("with room, %d of %d bytes were kept", project.DiskUse(string(f)), len(flood))
	}
	w.limits.FreeFloor = math.MaxInt64
	fmt.Fprint(w, flood, "the end")
	end, _, _ := readLogEnd(f, tailWindow)
	if project.DiskUse(string(f)) > 2*scantPart || len(end) != tailWindow || !strings.HasSuffix(string(end), "output\nthe end") || w.failure.Load() == nil {
		t.Errorf("%d bytes are kept, a tail gets %d, and the note is %v", project.DiskUse(string(f)), len(end), w.failure.Load())
	}
}
