package main

import (
	"fmt"
	"strings"
	"time"
)

const (
	quietRounds = 1000
	logBytes    = 200e6
	logFile     = "bench-logs/server.log"
)

func quietHook(b *bench) {
	quiet := b.ours()
	noisy := b.newProject(b.newCopy())
	lines := 0
	writeLog := func(count int) {
		var text strings.Builder
		for range count {
			lines++
			fmt.Fprintf(&text, "%012d GET /items/%012d answered 200 after %05d ms to the client at port %05d of loopback\n", lines, lines*7919, lines%977, lines%60000)
		}
		noisy.append(logFile, text.String())
	}
	noisy.write("bench-logs/.gitignore", "*.log\n")
	noisy.write(logFile, "")
	const lineBytes, batch = 100, 10_000
	for range b.count(logBytes / lineBytes / batch) {
		writeLog(batch)
	}
	b.settled(noisy.tree)
	noisy.start()

	// Which of a call's two hooks is the slower may change, so both are timed in turn.
	hookOf := func(p *project, meanwhile func()) func() time.Duration {
		calls := 0
		return func() time.Duration {
			meanwhile()
			c := p.call("make check", meanwhile)
			calls++
			return []time.Duration{c.before, c.after}[calls%2]
		}
	}
	took := b.takeTurns(quietRounds,
		hookOf(quiet, func() {}),
		hookOf(noisy, func() { writeLog(10) }),
		func() time.Duration { return quiet.feed([]byte("{}"), b.empty).took })

	// A hook that had given up would be fast too.
	for _, p := range []*project{quiet, noisy} {
		p.prompt()
		p.hookAfterEdit()
		p.checkSteps()
	}
	b.add(row{"Hook with nothing changed", took[0].median(), "empty Go program", took[2].median(), atMostAbove(3 * time.Millisecond)})
	b.add(row{"Its 99th percentile", took[0].percentile(99), "its median", took[0].median(), atMost(3)})
	b.add(row{"The same while a 200 MB ignored log grows", took[1].median(), "itself, quiet", took[0].median(), atMost(2)})
}
