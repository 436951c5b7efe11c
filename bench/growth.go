package main

const growthSteps = 1000

// growth starts from new stores, so that space freed by other scenarios cannot hide any.
func growth(b *bench) {
	p, git := b.newProject(b.newCopy()), b.newGit(b.newCopy(), true)
	p.start()
	git.checkHoldsTree()
	oursBefore, stateBefore, theirsBefore := p.size(), folderSize(p.state), folderSize(git.store)

	p.start()
	for range b.count(growthSteps) {
		p.hookAfterEdit()
		git.snapshotAfterEdit()
	}
	p.checkSteps()

	theirs := size(folderSize(git.store) - theirsBefore)
	b.add(row{"Store growth over 1,000 steps", size(p.size() - oursBefore), git.name, theirs, atMost(1)})
	b.add(row{"The same with the journal", size(folderSize(p.state) - stateBefore), git.name, theirs, showRatio})
}
