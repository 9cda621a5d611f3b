package dispatch

import (
	"time"

	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// A consumer is granted at most so much beyond what its socket has taken. The
// credit moves in quarters, so that an unlimited consumer seldom has to send it.
const (
	flowMessages = 16384
	flowBytes    = 8 << 20
)

var unlimited = queue.Tally{Count: proto.Unlimited, Bytes: proto.Unlimited}

// credit is a consumer's totals since it began.
type credit struct {
	received queue.Tally // Granted, whether taken or declined.
	passed   queue.Tally // Out of the outbox: sent or declined.
	released queue.Tally // Settled or declined.
	sent     int64
	done     int64 // Settled.
	unacked  int64 // Sent and not settled.

	returning  int // Verdicts that return messages and have yet to commit.
	generation uint64
	told       proto.Credit
	stale      bool // It is in Channel.stale.
	mustTell   bool
}

func (c *consumer) held() queue.Tally    { return c.received.Minus(c.released) }
func (c *consumer) waiting() queue.Tally { return c.received.Minus(c.passed) }

// room is how much more the consumer's own limits allow, and the one that allows least.
// It is negative if one was lowered below what the consumer has.
func (c *consumer) room() (room queue.Tally, by status.Limit) {
	room = unlimited
	tighten := func(n int64, limit status.Limit) {
		if n < room.Count {
			room.Count, by = n, limit
		}
	}
	if c.cancelled || c.channel.paused && c.get == nil {
		tighten(-c.waiting().Count, status.ChannelFlow)
	}
	if c.window.on {
		tighten(c.window.limit-c.sent-c.waiting().Count, status.Window)
	}
	if c.prefetch.Count > 0 {
		tighten(c.prefetch.Count-c.held().Count, status.Prefetch)
	}
	if c.prefetch.Bytes > 0 {
		room.Bytes = c.prefetch.Bytes - c.held().Bytes
	}
	return room, by
}

// appetite is room, less what would only wait for a slow socket or a slow job.
func (c *consumer) appetite() (room queue.Tally, by status.Limit) {
	room, by = c.room()
	if c.auto != nil && c.auto.size-c.held().Count < room.Count {
		room.Count, by = c.auto.size-c.held().Count, status.Prefetch
	}
	if n := c.passed.Count&^(flowMessages/4-1) + flowMessages - c.received.Count; n < room.Count {
		room.Count, by = n, status.Socket
	}
	return room, by
}

// oversize is the largest message that may pass a byte limit with so much room left.
func oversize(room int64, held queue.Tally) int64 {
	if held.Count == 0 {
		return proto.Unlimited
	}
	return room
}

func (c *consumer) touch() {
	if !c.stale && c.get == nil && c.route != nil {
		c.stale, c.channel.stale = true, append(c.channel.stale, c)
	}
}

// sendCredit tells the leader what has changed, at once if it may be waiting for that.
func (c *consumer) sendCredit() {
	c.stale = false
	room, _ := c.appetite()
	first, shared := oversize(room.Bytes, c.held()), c.counted() && c.channel.share.on
	if shared {
		allowed := c.allowed()
		room, first = least(room, allowed), min(first, allowed.Bytes)
	}
	next := proto.Credit{
		Generation: c.generation, Received: c.told.Received, Limit: c.received.Plus(room), First: first,
		Flow: c.passed.Bytes&^(flowBytes/4-1) + flowBytes, Released: c.released.Count, Done: c.done, Shared: shared,
	}
	if room.Bytes > proto.Unlimited/2 {
		next.Limit.Bytes, next.First = proto.Unlimited, 0
	}
	if next == c.told && !c.mustTell {
		return
	}
	if !c.NoAck || c.mustTell || next.Limit != c.told.Limit || next.Flow != c.told.Flow {
		c.channel.flushLater(c.route)
	}
	next.Received = c.received
	c.told, c.mustTell = next, false
	c.route.credit(c, next)
}

func least(a, b queue.Tally) queue.Tally {
	return queue.Tally{Count: min(a.Count, b.Count), Bytes: min(a.Bytes, b.Bytes)}
}

// meetLeader forgets what the last leader said, and has the whole credit sent to the next.
func (c *consumer) meetLeader() {
	c.demand(proto.Demand{})
	c.mustTell = true
	c.touch()
}

// arrive takes as much of a grant as every limit allows, and declines the rest.
func (c *consumer) arrive(g *proto.Grant) {
	ch, all := c.channel, g.IDs.Len()
	n := 0
	if g.Generation == c.generation && !ch.shut {
		n = c.fit(g.Sizes, all)
	}
	c.take(g.Tally())
	if n < all {
		if g.Generation == c.generation {
			c.generation++
		}
		c.decline(span.Range{Start: g.IDs.Start + uint64(n), End: g.IDs.End}, g.Sizes.Slice(n, all-n))
	}
	if n > 0 {
		p := pending{Grant: *g, consumer: c}
		if p.IDs, p.Sizes = span.Of(g.IDs.Start, n), g.Sizes.Slice(0, n); g.Life > 0 && c.get == nil {
			p.expires = time.Now().Add(time.Duration(min(g.Life, 1<<40)) * time.Millisecond)
		}
		ch.push(p)
	}
}

// fit counts how many of n messages the consumer may take now.
func (c *consumer) fit(sizes queue.Sizes, n int) int {
	room, _ := c.room()
	first := oversize(room.Bytes, c.held())
	if s := &c.channel.share; s.on && c.counted() {
		shared := s.free().Plus(c.reserved)
		room, first = least(room, shared), min(first, oversize(shared.Bytes, s.held))
	}
	if n = int(max(0, min(int64(n), room.Count))); n == 0 {
		return 0
	}
	if fit := sizes.Fit(0, n, room.Bytes); fit > 0 || sizes.At(0) > first {
		return fit
	}
	return 1
}

func (c *consumer) take(t queue.Tally) {
	if c.received = c.received.Plus(t); c.counted() {
		c.channel.share.take(c, t)
	}
}

func (c *consumer) release(t queue.Tally) {
	if c.released = c.released.Plus(t); c.counted() {
		c.channel.share.release(t)
	}
	c.touch()
}

// decline gives back messages that the consumer was granted and not sent.
func (c *consumer) decline(ids span.Range, sizes queue.Sizes) {
	t := queue.Tally{Count: int64(ids.Len()), Bytes: sizes.Sum(0, ids.Len())}
	c.passed, c.mustTell, c.offer = c.passed.Plus(t), true, queue.Tally{}
	c.release(t)
	c.route.decline(c.queue, ids)
	c.channel.flushLater(c.route)
}

// withdraw declines all that waits to be sent to the consumers that pick chooses.
// What is on its way to them is declined as it comes, so that order holds.
func (ch *Channel) withdraw(pick func(*consumer) bool) {
	ch.outbox.remove(func(p *pending) bool {
		c := p.consumer
		if p.notice || !pick(c) {
			return false
		}
		if p.reply != nil {
			ch.outbox.replyBytes -= p.reply.Size()
			return true
		}
		c.generation++
		c.decline(p.IDs, p.Sizes)
		c.finishGet()
		return true
	})
	ch.drainDue = ch.drainDue || ch.outbox.len() > 0
}

func (c *consumer) withdraw() { c.channel.withdraw(func(o *consumer) bool { return o == c }) }

// Prefetch sets the limits of later consumers, or with global those of the whole channel. Zero is no limit.
func (ch *Channel) Prefetch(limit queue.Tally, global bool) {
	ch.mu.Lock()
	defer ch.unlock(flushing)
	if !global {
		ch.prefetch = limit
		return
	}
	if ch.share.setLimit(limit); ch.share.exceeded() {
		ch.withdraw((*consumer).counted)
	}
}

// Flow pauses or resumes deliveries to all the channel's consumers.
func (ch *Channel) Flow(active bool) {
	ch.mu.Lock()
	defer ch.unlock(flushing)
	if ch.paused, ch.share.changed = !active, true; ch.paused {
		ch.withdraw(func(c *consumer) bool { return c.get == nil && c.route != nil })
	}
	for _, c := range ch.consumers {
		c.touch()
	}
}
