package dispatch

import (
	"time"

	"github.com/roostmq/roost/dispatch/pace"
)

// autoPrefetch keeps a consumer's prefetch near round trip ÷ processing time + 1.
//
// The time between acks is the processing time only while the consumer never
// waits. If it does wait, that time is longer and the estimate too low, so the
// round trip counts double: the prefetch then grows until the waiting stops.
type autoPrefetch struct {
	consumer *consumer
	pace     pace.Meter
	size     int64
}

// minRoundTrip allows for scheduling on both sides, which a quiet handshake does not show.
const minRoundTrip = time.Millisecond

func (a *autoPrefetch) finish(now time.Time, n int64) {
	a.pace.Finish(now, n)
	each, known := a.pace.Each()
	if !known {
		return
	}
	r := a.consumer.route
	r.mu.Lock()
	roundTrip := a.consumer.channel.client.RoundTrip
	if r.leader.from != r.session.Node {
		roundTrip += r.roundTrip
	}
	r.mu.Unlock()
	a.size = min(1+int64((2*max(roundTrip, minRoundTrip)+each/2)/each), flowMessages)
}
