// Package hook is the door through which Claude Code's hook events come in.
package hook

import (
	"context"
	"fmt"
	"io"
	"time"

	"checkpoint/internal/app"
	"checkpoint/internal/claude"
	"checkpoint/internal/config"
	"checkpoint/internal/recorder"
)

const (
	// readTime is how long the payload may take to arrive.
	readTime = 3 * time.Second
	// lastResort ends a hook whose work ignores its deadline, as a read from a hung disk does.
	lastResort = app.EventDeadline + 2*time.Second
)

// Run handles one event. It prints nothing unless it has something to say, and its process must then
// exit 0 whatever happened: exit 2, which is also a panic's, would deny the agent's call.
func Run(stdin io.Reader, stdout, stderr io.Writer, env config.Env) {
	received := time.Now()
	event, err := within(readTime, func() (claude.Event, error) { return claude.ReadEvent(stdin) })
	if err != nil {
		fmt.Fprintln(stderr, "checkpoint hook:", err)
		return
	}
	answer, err := within(lastResort, func() (claude.Answer, error) {
		return app.HandleEvent(context.Background(), env, recorder.Client{}, event, received), nil
	})
	if err != nil {
		answer.ToPerson = []string{"checkpoint: this was not recorded, and is not protected: " + err.Error()}
	}
	if output := answer.Encode(event.Name); output != nil {
		_, _ = stdout.Write(output) // there is nobody else to tell
	}
}

// within runs work, and turns a panic or an overrun into an error.
func within[T any](limit time.Duration, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- outcome{err: fmt.Errorf("internal error: %v", fault)}
			}
		}()
		value, err := work()
		done <- outcome{value, err}
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case o := <-done:
		return o.value, o.err
	case <-timer.C:
		var none T
		return none, fmt.Errorf("gave up after %v", limit)
	}
}
