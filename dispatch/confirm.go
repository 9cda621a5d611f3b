package dispatch

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
)

// confirms is the outcome of a channel's publishes, which it tells in order. It needs Channel.mu.
type confirms struct {
	on        bool
	waiting   fifo[*confirmation]
	flushed   uint64 // The last publish that has been flushed,
	decided   uint64 // the last whose outcome is known,
	told      uint64 // and the last that the client has been told of.
	peak      uint64 // The most that have been unconfirmed.
	refused   span.Set
	committed int // Transactions that the client has yet to be told of.
}

type confirmation struct {
	shipment
	last   uint64
	landed bool
}

// Confirm has the channel confirm its publishes from now on. The client must have been flushed.
func (ch *Channel) Confirm() error {
	if ch.tx != nil {
		return catalog.Errorf(catalog.PreconditionFailed, "cannot switch from tx to confirm mode")
	}
	if !ch.confirming {
		ch.mu.Lock()
		defer ch.mu.Unlock()
		ch.confirming, ch.confirms.on, ch.published = true, true, 0
	}
	return nil
}

// confirmLater follows a parcel that ends with the given publish. It needs mu.
func (ch *Channel) confirmLater(p *parcel, last uint64) {
	c, all := &confirmation{last: last}, &ch.confirms
	// A publisher that is far from the most that it has had unconfirmed is not waiting for confirms.
	unconfirmed := last - all.told
	p.streaming = all.flushed > all.told && unconfirmed < all.peak/4
	all.flushed, all.peak = last, max(all.peak, unconfirmed)
	all.waiting.push(c)
	p.follow(&c.shipment, func() {
		ch.mu.Lock()
		defer ch.unlock(kicking)
		for c.landed = true; all.waiting.len() > 0 && (*all.waiting.front()).landed; all.waiting.pop() {
			first := *all.waiting.front()
			for _, tags := range first.refused {
				all.refused.Add(tags)
			}
			all.decided, ch.drainDue = first.last, true
		}
	})
}

func (ch *Channel) drainConfirms(s Sink) {
	c := &ch.confirms
	for ; c.committed > 0; c.committed-- {
		s.Committed()
	}
	if c.told == c.decided {
		return
	}
	ch.count(status.Traffic{Confirmed: int64(c.decided - c.told)})
	tell := func(last uint64, ok bool) {
		if last > c.told {
			s.Confirm(last, last > c.told+1, ok)
			c.told = last
		}
	}
	if !c.refused.Empty() {
		for _, tags := range c.refused.Ranges() {
			tell(tags.Start-1, true)
			tell(tags.End-1, false)
		}
		c.refused.Clear()
	}
	tell(c.decided, true)
}
