package main

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

// The benchmark drives the real commands, so this keeps it working as they change. It judges no speed.
func TestEveryGroupRunsAndCleansUp(t *testing.T) {
	sandbox.Program(t, "git")
	source := generateTree(t.Context(), sandbox.Dir(t), 120)
	o := options{source: source.dir, only: "all", binary: sandbox.Binary(t), shrink: 1000, goTool: sandbox.Go}
	scratch := sandbox.Dir(t)
	t.Setenv("TMPDIR", scratch)

	var out strings.Builder
	if err := run(t.Context(), o, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"120 files", "Hook after one changed file", "100,000 steps: status", "no verdicts"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) != 0 {
		t.Errorf("%v was left behind", left)
	}
	if folderSize(source.dir) != source.bytes {
		t.Error("the source was changed")
	}
}

func TestAHookThatRecordsNothingFailsItsScenario(t *testing.T) {
	sandbox.Program(t, "git")
	b := &bench{options: options{binary: sandbox.Binary(t), shrink: 1000}, ctx: t.Context(), scratch: sandbox.Dir(t)}
	defer b.close()
	p := b.newProject(b.newGenerated(1), "CHECKPOINT_SNAPSHOTS=off")
	p.hookAfterEdit()
	if err := attempt(p.checkSteps); err == nil || !strings.Contains(err.Error(), "1 steps were made") {
		t.Errorf("the check gave %v", err)
	}
}

func TestVerdicts(t *testing.T) {
	b := &bench{options: options{shrink: 1}, master: &tree{files: largeTree - 1}}
	for _, c := range []struct {
		target       target
		ours, theirs float64
		want         string
	}{
		{faster(6), 10, 60, "met"}, {faster(6), 10, 59, "MISSED"},
		{atMost(0.5), 50, 100, "met"}, {atMost(0.5), 51, 100, "MISSED"},
		{atMostAbove(3), 5, 2, "met"}, {atMostAbove(3), 6, 2, "MISSED"},
		{under(size(100)), 99, 0, "met"}, {under(size(100)), 100, 0, "MISSED"},
		{faster(10).onLargeTree(), 1, 2, "MISSED *"}, {showSpeed, 1, 2, ""},
	} {
		if got := b.verdict(row{ours: figure{value: c.ours}, theirs: figure{value: c.theirs}, target: c.target}); got != c.want {
			t.Errorf("%v beside %v with the target %q: got %q, want %q", c.ours, c.theirs, c.target.text, got, c.want)
		}
	}
}

func TestPercentiles(t *testing.T) {
	var all times
	for n := range 200 {
		all = append(all, time.Duration(200-n))
	}
	if all.median() != elapsed(100) || all.percentile(99) != elapsed(198) || (times{7}).percentile(99) != elapsed(7) {
		t.Errorf("the median is %v, and the 99th percentile %v", all.median().value, all.percentile(99).value)
	}
}

func TestSlowGroupsRunOnlyWhenAskedFor(t *testing.T) {
	usual, _ := selectGroups("")
	if len(usual) == 0 || slices.ContainsFunc(usual, func(g group) bool { return g.slow }) {
		t.Errorf("the usual groups are %v", usual)
	}
	if chosen, _ := selectGroups("bigfile, hook"); len(chosen) != 2 {
		t.Errorf("the chosen groups are %v", chosen)
	}
	if _, err := selectGroups("hooks"); err == nil {
		t.Error("an unknown group was accepted")
	}
}
