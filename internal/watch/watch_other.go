//go:build !linux

package watch

import "context"

// Watcher is always in doubt here: no event source on this system gives a reliable barrier.
type Watcher struct{}

// New returns a Watcher.
func New() *Watcher { return &Watcher{} }

// Add does nothing.
func (*Watcher) Add(string) {}

// Drain reports doubt.
func (*Watcher) Drain() Events { return Events{Doubt: true} }

// Renew runs scan.
func (*Watcher) Renew(scan func() error) error { return scan() }

// Blind says why every scan is a full one.
func (*Watcher) Blind() string { return "this system has no reliable change events" }

// Close does nothing.
func (*Watcher) Close() {}

func displacements(context.Context, string) (await func()) { return func() {} }
