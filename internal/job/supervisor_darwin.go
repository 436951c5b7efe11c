package job

// adoptOrphans cannot be done on macOS. Orphans are found by their session, unless they leave it.
func adoptOrphans() {}
