package main

import (
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"checkpoint/internal/sandbox"
)

// The binary starts twice for each tool call. These tests guard that cost without a clock.

func TestMain(m *testing.M) { sandbox.Main(m) }

func TestNoHeavyPackageIsLinked(t *testing.T) {
	heavy := []string{
		"runtime/cgo", "plugin", "net/http/pprof", "expvar", "go/types",
		"github.com/alecthomas/chroma", "github.com/zricethezav/gitleaks", "github.com/gitleaks",
		"github.com/go-git", "modernc.org", "github.com/tetratelabs/wazero", "github.com/charmbracelet",
		"github.com/spf13/viper", "github.com/spf13/cobra/doc", "github.com/russross/blackfriday", "go.yaml.in", "gopkg.in/yaml.v3",
		"github.com/chromedp", "google.golang.org", "golang.org/x/tools", "golang.org/x/text/language", "golang.org/x/text/encoding",
	}
	output, err := sandbox.Go("list", "-deps", ".").Output()
	linked := strings.Fields(string(output))
	if err != nil || !slices.Contains(linked, "checkpoint/internal/hook") {
		t.Fatalf("go list printed %q: %v", output, err)
	}
	for _, name := range linked {
		if slices.ContainsFunc(heavy, func(prefix string) bool { return strings.HasPrefix(name+"/", prefix+"/") }) {
			t.Errorf("%s slows every hook; `go mod why %s` says what imports it", name, name)
		}
	}
}

// initialisation returns the runtime's line for each package that the binary initialises, in order.
func initialisation(t *testing.T) string {
	t.Helper()
	cmd := exec.Command(sandbox.Binary(t), "--version")
	cmd.Env = append(sandbox.Env(t), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal(err)
	}
	return string(trace)
}

func TestTheShortCutRunsBeforeTheLibraries(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the short cut")
	}
	// Nearly every library waits for unicode, through strings or reflect.
	before, after, _ := strings.Cut(initialisation(t), "init checkpoint/internal/express ")
	if !strings.Contains(after, "init unicode ") {
		t.Errorf("package express imports too much; these come before it:\n%s", before)
	}
}

func TestInitialisationAllocatesLittle(t *testing.T) {
	// They leave room for more commands, but not for a few compiled patterns or a large table.
	const mostAllocations, mostBytes, mostOwnAllocations = 2300, 320_000, 150
	trace := initialisation(t)
	var allocations, bytes, own int
	for line := range strings.Lines(trace) {
		// init PACKAGE @0.5 ms, 0.01 ms clock, 480 bytes, 5 allocs
		if words := strings.Fields(line); len(words) == 11 && words[0] == "init" {
			size, _ := strconv.Atoi(words[7])
			count, _ := strconv.Atoi(words[9])
			if allocations, bytes = allocations+count, bytes+size; strings.HasPrefix(words[1], "checkpoint/") {
				own += count
			}
		}
	}
	t.Logf("%d allocations, %d of them ours, and %d bytes", allocations, own, bytes)
	if own == 0 || bytes == 0 {
		t.Fatalf("the trace was not understood:\n%s", trace)
	}
	if allocations > mostAllocations || bytes > mostBytes || own > mostOwnAllocations {
		t.Errorf("the ceilings are %d, %d and %d; do the work on first use instead:\n%s", mostAllocations, mostOwnAllocations, mostBytes, trace)
	}
}
