package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	diffRounds = 15
	longLines  = 50_000
	longEdits  = 1000
)

func diffs(b *bench) {
	longDiff(b)
	smallDiff(b)
}

func longDiff(b *bench) {
	const name = "long.go"
	older, newer := longVersions(b.count(longLines), b.count(longEdits))
	p, git := b.newProject(b.newGenerated(1)), b.newGit(b.newGenerated(1), false)
	var saved, trees []string
	for _, text := range []string{older, newer} {
		p.write(name, text)
		git.write(name, text)
		id, _ := git.snapshot()
		saved, trees = append(saved, p.save()), append(trees, id)
	}
	p.stop() // so that the recorder's peak is the diff's
	p.start()

	var diff process
	shadow := git.tool.(shadowGit)
	took := b.takeTurns(diffRounds,
		func() time.Duration {
			diff = p.checkpoint("diff", saved[0], saved[1])
			return diff.took
		},
		func() time.Duration { return shadow.git("diff", trees[0], trees[1]).took })

	git.write(name, older)
	if shadow.feed([]byte(diff.output), "git", "apply"); git.read(name) != newer {
		failf("the diff does not turn one version into the other")
	}
	b.add(row{"Diff of 50,000 lines with 1,000 edits", took[0].median(), "git diff", took[1].median(), atMost(2)})
	b.addResources(row{work: "Its memory", ours: p.peakWith(diff), target: under(size(100e6))})
}

// longVersions returns code in which many lines repeat, before and after lines were changed, added and removed.
func longVersions(lines, edits int) (older, newer string) {
	text := make([]string, lines)
	for n := range text {
		text[n] = [...]string{
			fmt.Sprintf("func number%d() error {\n", n), fmt.Sprintf("\tif err := try(%d); err != nil {\n", n),
			"\t\treturn err\n", "\t}\n", "\treturn nil\n", "}\n", "\n",
		}[n%7]
	}
	older = strings.Join(text, "")
	for n, at := range rand.New(rand.NewPCG(1, 1)).Perm(lines)[:edits] {
		changed := fmt.Sprintf("\tchange(%d)\n", n)
		text[at] = [...]string{changed, text[at] + changed, ""}[n%3]
	}
	return older, strings.Join(text, "")
}

// smallDiff shows that a diff costs what differs, not what exists.
func smallDiff(b *bench) {
	diffOfOneEdit := func(p *project) func() time.Duration {
		p.start()
		e, before := p.nextEdit(), p.save()
		p.apply(e)
		after := p.save()
		return func() time.Duration {
			diff := p.checkpoint("diff", before, after)
			if !strings.Contains(diff.output, e.line) {
				failf("the diff of %s lacks its edit:\n%s", e.file, diff.output)
			}
			return diff.took
		}
	}
	took := b.takeTurns(diffRounds, diffOfOneEdit(b.ours()), diffOfOneEdit(b.newProject(b.newGenerated(smallTree))))
	b.add(row{"Diff of checkpoints one edit apart", took[0].median(), fmt.Sprintf("itself, %d files", smallTree), took[1].median(), atMost(2)})
}
