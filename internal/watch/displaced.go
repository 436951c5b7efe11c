package watch

import (
	"context"
	"time"
)

// Displaced ticks once at the start, and then whenever path may have stopped leading to its file, until ctx ends.
// Each tick comes a pause late, so that a removal under way can finish. Where the system cannot tell, it ticks
// after every pause.
func Displaced(ctx context.Context, path string, pause time.Duration) <-chan struct{} {
	ticks, await := make(chan struct{}), displacements(ctx, path)
	go func() {
		for {
			time.Sleep(pause)
			select {
			case ticks <- struct{}{}:
				await()
			case <-ctx.Done():
				return
			}
		}
	}()
	return ticks
}
