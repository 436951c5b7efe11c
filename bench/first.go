package main

const firstSnapshotRounds = 3

func firstSnapshot(b *bench) {
	var (
		rivals     []rival
		ours       times
		oursSize   int64
		theirs     = map[int]times{}
		theirSizes = map[int]int64{}
	)
	for range b.count(firstSnapshotRounds) {
		p := b.newProject(b.newCopy())
		rivals = b.newRivals()
		ours = append(ours, p.start())
		oursSize = p.size()
		p.checkHoldsTree()
		for n, r := range rivals {
			flushDisks()
			_, took := r.snapshot()
			theirs[n], theirSizes[n] = append(theirs[n], took), folderSize(r.store)
			r.checkHoldsTree()
		}
		b.cleanups.run()
	}
	b.addRivals("First snapshot", ours.median(), rivals,
		func(n int) figure { return theirs[n].median() }, b.bySize(faster(3), faster(5)))
	b.addRivals("Store after it", size(oursSize), rivals,
		func(n int) figure { return size(theirSizes[n]) }, b.bySize(atMost(0.9), atMost(0.8)))
}
