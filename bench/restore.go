package main

import "time"

const (
	restoreRounds = 7
	restoredFiles = 100
)

func restoreAndUndo(b *bench) {
	p, rivals := b.ours(), b.rivals()
	compare := func(work string, files int, t target, ours func() time.Duration) {
		works := []func() time.Duration{ours}
		for _, r := range rivals {
			works = append(works, func() (took time.Duration) {
				id, _ := r.snapshot()
				r.checkUndone(files, r.apply, func() { took = r.restore(id) })
				return took
			})
		}
		took := b.takeTurns(restoreRounds, works...)
		b.addRivals(work, took[0].median(), rivals, func(n int) figure { return took[n+1].median() }, t.onLargeTree())
	}

	compare("Restore of 100 files", restoredFiles, faster(1.5), func() (took time.Duration) {
		name := p.save()
		p.checkUndone(restoredFiles, p.apply, func() { took = p.checkpoint("restore", name).took })
		p.checkpoint("delete", name)
		return took
	})
	compare("Undo of one step", 1, faster(10), func() (took time.Duration) {
		p.checkUndone(1, func(e edit) { p.step(e) }, func() {
			p.checkSteps()
			took = p.checkpoint("undo").took
		})
		return took
	})
}
