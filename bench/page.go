package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	pageRounds    = 21
	shortHistory  = 100
	longHistory   = 10_000
	stepsOnScreen = 20
)

func timelinePage(b *bench) {
	firstScreenAfter := func(steps int) func() time.Duration {
		p := b.newProject(b.newGenerated(mostEditable))
		p.start()
		for range steps {
			p.step(p.nextEdit())
		}
		p.checkSteps()
		return func() time.Duration { return p.firstScreen(steps) }
	}
	took := b.takeTurns(pageRounds, firstScreenAfter(b.count(longHistory)), firstScreenAfter(b.count(shortHistory)))
	b.add(row{"The page's first screen, 10,000 steps", took[0].median(), "itself, 100 steps", took[1].median(), atMost(2)})
}

// firstScreen starts the page's server and asks for the data of the first screen. It leaves out the browser,
// which draws a hundred steps either way and so would only bring the ratio nearer to 1.
func (p *project) firstScreen(newest int) time.Duration {
	server := p.command(p.binary, "ui", "--no-open")
	output := must(server.StdoutPipe())
	started := time.Now()
	check(server.Start())
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait() // it was killed
	}()
	base := strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n')))
	expect := func(route, want string) {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(p.ctx, http.MethodGet, base+route, nil)))
		check(err)
		defer response.Body.Close()
		if body := string(must(io.ReadAll(response.Body))); response.StatusCode != http.StatusOK || !strings.Contains(body, want) {
			failf("%s lacks %s: %.500s", route, want, body)
		}
	}
	var shown []string
	for step := newest; step > max(newest-stepsOnScreen, 0); step-- {
		shown = append(shown, fmt.Sprint(step))
	}
	expect("", "page/main.js")
	expect("api/pulse", "stamp")
	expect("api/project", fmt.Sprintf(`"newest_step":%d,`, newest))
	expect("api/activity", fmt.Sprintf(`"last":%d,`, newest))
	expect("api/steps", fmt.Sprintf(`"step":%d,`, newest))
	expect("api/lines?steps="+strings.Join(shown, ","), `"added":1,`)
	expect(fmt.Sprint("api/changes?step=", newest), `"added":1,`)
	return time.Since(started)
}
