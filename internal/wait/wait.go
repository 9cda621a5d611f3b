package wait

import (
	"context"
	"time"
)

// Bell wakes the one goroutine that receives from it. Rings merge until it does.
type Bell chan struct{}

// NewBell returns a bell that has not been rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Pause waits for the event, which may be nil, but no longer than limit. It
// reports whether ctx is still live.
func Pause(ctx context.Context, event <-chan struct{}, limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-event:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
