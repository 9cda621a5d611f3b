package dispatch

import (
	"cmp"
	"slices"

	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/queue"
)

// share divides a channel-wide limit between consumers whose queues may have
// different leaders. It needs Channel.mu.
//
// A consumer whose leader has messages waiting is busy. Free room is reserved
// for the busy in turn. The idle get only an offer, which reserves nothing: a
// grant made on it is declined if the room has gone by then.
type share struct {
	on             bool
	asked, limit   queue.Tally // Where none is asked for, the limit is Unlimited.
	held, reserved queue.Tally
	turns          []*consumer // Whoever has waited longest comes first.
	turn           uint64
	changed        bool
}

// portion is one consumer's part in its channel's share.
type portion struct {
	busy            bool
	need            int64 // The size of its next message.
	reserved, offer queue.Tally
	servedAt        uint64
}

// plenty stands for all that is wanted of something that has no limit.
const plenty = 1 << 40

func (s *share) free() queue.Tally { return s.limit.Minus(s.held).Minus(s.reserved) }

func (s *share) exceeded() bool {
	return s.on && (s.held.Count > s.limit.Count || s.held.Bytes > s.limit.Bytes)
}

func (s *share) setLimit(limit queue.Tally) {
	s.on, s.asked, s.changed = limit != queue.Tally{}, limit, true
	s.limit = queue.Tally{Count: cmp.Or(limit.Count, proto.Unlimited), Bytes: cmp.Or(limit.Bytes, proto.Unlimited)}
	for _, c := range s.turns {
		s.reclaim(c)
		c.offer = queue.Tally{}
		c.touch()
	}
}

func (s *share) join(c *consumer) { s.turns, s.changed = slices.Insert(s.turns, 0, c), true }

func (s *share) leave(c *consumer) {
	s.reclaim(c)
	s.turns, s.changed = slices.DeleteFunc(s.turns, func(o *consumer) bool { return o == c }), true
}

func (s *share) take(c *consumer, t queue.Tally) {
	used := least(c.reserved, t)
	c.reserved, c.offer = c.reserved.Minus(used), c.offer.Minus(least(c.offer, t))
	s.reserved, s.held, s.changed = s.reserved.Minus(used), s.held.Plus(t), true
}

func (s *share) release(t queue.Tally) { s.held, s.changed = s.held.Minus(t), true }

func (s *share) reclaim(c *consumer) {
	if c.reserved != (queue.Tally{}) {
		s.reserved, c.reserved = s.reserved.Minus(c.reserved), queue.Tally{}
		c.touch()
	}
}

// demand notes whether the consumer's leader has messages for it.
func (c *consumer) demand(d proto.Demand) {
	if c.busy && !d.Waiting {
		c.offer = c.reserved
	}
	c.busy, c.need, c.channel.share.changed = d.Waiting, d.Need, true
	c.touch()
}

// allowed is how much the consumer's leader may grant under the channel's limit.
func (c *consumer) allowed() queue.Tally {
	if c.busy {
		return c.reserved
	}
	return c.offer
}

// wants is how many messages the consumer would take if the channel had room.
func (c *consumer) wants() int64 {
	if !c.busy {
		return 0
	}
	room, _ := c.appetite()
	if c.need > oversize(room.Bytes, c.held()) {
		return 0
	}
	return room.Count
}

func (s *share) divide() {
	if !s.on || !s.changed {
		return
	}
	s.changed = false
	var busy int64
	for _, c := range s.turns {
		wants := c.wants() > 0
		if wants {
			busy++
		}
		if !wants || c.reserved.Count == 0 || c.reserved.Bytes < c.need {
			s.reclaim(c)
		}
	}
	if busy == 0 || s.reserve(busy) {
		s.makeOffers()
	}
}

// split is one of n even parts of t, rounded up.
func split(t queue.Tally, n int64) queue.Tally {
	return least(queue.Tally{Count: (t.Count + n - 1) / n, Bytes: (t.Bytes + n - 1) / n}, queue.Tally{Count: plenty, Bytes: plenty})
}

// reserve hands the free room to the busy consumers in turn, and reports whether none is left waiting.
func (s *share) reserve(busy int64) (satisfied bool) {
	// A leader that is away cannot gather more than its fair part.
	fair, served := split(s.limit, busy), s.turn
	defer func() {
		if s.turn != served {
			slices.SortStableFunc(s.turns, func(a, b *consumer) int { return cmp.Compare(a.servedAt, b.servedAt) })
		}
	}()
	for _, c := range s.turns {
		wants, free := c.wants(), s.free()
		if wants <= 0 {
			continue
		}
		more := least(split(free, busy), fair.Minus(c.reserved))
		more.Count, more.Bytes = max(0, min(more.Count, wants-c.reserved.Count)), max(0, more.Bytes)
		if busy--; c.reserved.Count == 0 {
			// Those behind it wait too, so that a large message is not starved by small ones.
			if free.Count <= 0 || c.need > oversize(free.Bytes, s.held.Plus(s.reserved)) {
				return false
			}
			more.Bytes = max(more.Bytes, c.need)
		}
		if more.Count > 0 || more.Bytes > 0 && s.limit.Bytes < proto.Unlimited {
			s.turn++
			c.reserved, s.reserved, c.servedAt = c.reserved.Plus(more), s.reserved.Plus(more), s.turn
			c.touch()
		}
	}
	return true
}

func (s *share) makeOffers() {
	free := s.free()
	if free.Count <= 0 || free.Bytes <= 0 || len(s.turns) == 0 {
		return
	}
	offer := split(free, int64(len(s.turns)))
	for _, c := range s.turns {
		if !c.busy && (2*c.offer.Count <= offer.Count || 2*c.offer.Bytes <= offer.Bytes) {
			c.offer = offer
			c.touch()
		}
	}
}
