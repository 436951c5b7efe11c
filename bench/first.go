package main

const firstSnapshotRounds = 3

// firstSnapshot leaves its last projects for the other groups to share.
func firstSnapshot(b *bench) {
	var (
		ours       times
		oursSize   int64
		theirs     = map[int]times{}
		theirSizes = map[int]int64{}
	)
	round := func() {
		p := b.newProject(b.newCopy())
		p.warm()
		ours = append(ours, p.start())
		oursSize = p.size()
		p.checkHoldsTree()
		b.sharedOurs, b.sharedRivals = p, b.newRivals()
		for n, r := range b.sharedRivals {
			flushDisks()
			r.warm()
			_, took := r.snapshot()
			theirs[n], theirSizes[n] = append(theirs[n], took), folderSize(r.store)
			r.checkHoldsTree()
		}
	}
	for range b.count(firstSnapshotRounds) - 1 {
		round()
		b.cleanups.run()
	}
	b.keep(round)
	b.addRivals("First snapshot", ours.median(), b.sharedRivals,
		func(n int) figure { return theirs[n].median() }, b.bySize(faster(3), faster(5)))
	b.addRivals("Store after it", size(oursSize), b.sharedRivals,
		func(n int) figure { return size(theirSizes[n]) }, b.bySize(atMost(0.9), atMost(0.8)))
}
