package cli

import (
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progressBar appears only for work that takes a while, and leaves nothing behind. A nil one does nothing.
type progressBar struct {
	output io.Writer
	label  string

	mu        sync.Mutex
	began     time.Time
	container *mpb.Progress
	bar       *mpb.Bar
	drawn     time.Time
}

func (p *progressBar) update(done, total int64) {
	const quietFor, redrawEvery = 300 * time.Millisecond, 50 * time.Millisecond
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.began.IsZero() {
		p.began = now
	}
	if now.Sub(p.began) < quietFor || now.Sub(p.drawn) < redrawEvery {
		return
	}
	if p.bar == nil {
		p.container = mpb.New(mpb.WithOutput(p.output), mpb.WithWidth(40))
		p.bar = p.container.AddBar(0, mpb.PrependDecorators(decor.Name(p.label+" ")), mpb.AppendDecorators(decor.Percentage()))
	}
	p.drawn = now
	p.bar.SetTotal(total, false)
	p.bar.SetCurrent(done)
}

func (p *progressBar) finish() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		p.bar.Abort(true)
		p.container.Wait()
	}
	p.bar, p.began = nil, time.Time{}
}
