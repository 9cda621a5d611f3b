package dispatch

import (
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
	"github.com/roostmq/roost/raftlog"
)

// chunkBytes is the size of the largest chunk of several messages. A chunk is
// read whole, and stays on disk while any of its messages is unsettled.
const chunkBytes = 64 << 10

// chunk is messages that go to the same queues of one group, and are stored there once.
type chunk struct {
	queue.Publication
	route  *route
	queues []*catalog.Queue
	blob   []byte
	body   [][]byte     // The sealed parts of a large message's body; blob then has the rest of it.
	tags   []span.Range // What the sender calls its messages.
	full   bool
}

// leg is the queues of one group that a message goes to.
type leg struct {
	route       *route
	queues      []*catalog.Queue
	ids         []catalog.QueueID
	maxPriority uint8

	last      *chunk // Saves a look-up, if it is from the stage's present round.
	lastRound uint64
}

// legsOf splits queues, which are in order of id, by group.
func (s *session) legsOf(queues []*catalog.Queue) (legs []leg) {
	for _, q := range queues {
		if len(legs) == 0 || legs[len(legs)-1].route.group != q.ID.Group() {
			legs = append(legs, leg{route: s.routeTo(q)})
		}
		l := &legs[len(legs)-1]
		l.queues, l.ids, l.maxPriority = append(l.queues, q), append(l.ids, q.ID), max(l.maxPriority, q.Settings.MaxPriority)
	}
	return legs
}

// item is a message on its way into a stage.
type item struct {
	message.Message
	large    *Body // In place of Message.Body.
	tag      uint64
	priority uint8
	ttl      int64
	origin   queue.Origin
	stored   int // Its size in a chunk.
}

// lane is where order matters: one priority of one queue.
type lane struct {
	queue    catalog.QueueID
	priority uint8
}

// stage gathers one sender's messages into chunks. A message joins a chunk only
// if that is the latest for each of its queues, so every queue sees the sender's order.
type stage struct {
	parcel
	latest map[lane]*chunk
	round  uint64
}

func (s *stage) add(legs []leg, it *item) {
	if it.large == nil && len(it.Body) > inlineBytes {
		it.large = bodyOf(it.Body)
	} else if it.large != nil && it.large.size <= inlineBytes {
		it.Body = it.large.Bytes()
		it.large.recycle()
		it.large = nil
	}
	size := len(it.Body)
	if it.large != nil {
		it.Body, size, s.bodies = nil, it.large.size, append(s.bodies, it.large)
		for _, part := range it.large.parts {
			raftlog.SealBlob(part)
		}
		s.bytes += size
	}
	it.stored = it.Size()
	for i := range legs {
		s.chunkFor(&legs[i], it).add(it, uint32(size))
	}
	s.bytes, s.messages = s.bytes+it.stored*len(legs), s.messages+len(legs)
}

func (c *chunk) add(it *item, size uint32) {
	c.blob, c.tags = message.Append(grow(c.blob, it.stored), &it.Message), span.Extend(c.tags, span.Of(it.tag, 1))
	switch sizes := &c.Sizes; {
	case c.Count == 0:
		sizes.Uniform = size
	case sizes.Each != nil:
		sizes.Each = append(sizes.Each, size)
	case size != sizes.Uniform:
		sizes.Each = append(slices.Repeat([]uint32{sizes.Uniform}, c.Count), size)
	}
	c.Count++
	if c.full = c.Count == queue.MaxRun || it.large != nil; it.large != nil {
		c.body = it.large.parts
	}
}

func (s *stage) chunkFor(l *leg, it *item) *chunk {
	priority := min(it.priority, l.maxPriority)
	c := l.last
	if c == nil || l.lastRound != s.round || c.full || c.Priority != priority {
		if c = s.latest[laneOf(l.queues[0], priority)]; c != nil && !slices.Equal(c.Queues, l.ids) {
			c = nil
		}
	}
	if c == nil || !c.takes(it, priority) {
		c = s.begin(l, it, priority)
	}
	l.last, l.lastRound = c, s.round
	return c
}

func laneOf(q *catalog.Queue, priority uint8) lane {
	return lane{q.ID, min(priority, q.Settings.MaxPriority)}
}

func (c *chunk) takes(it *item, priority uint8) bool {
	follows := c.Origin.Queue == 0 || c.Origin.First+uint64(c.Count) == it.origin.First
	return !c.full && c.Priority == priority && c.TTL == it.ttl && it.large == nil && follows && len(c.blob)+it.stored <= chunkBytes
}

func (s *stage) begin(l *leg, it *item, priority uint8) *chunk {
	c := &chunk{
		Publication: queue.Publication{Queues: l.ids, Priority: priority, TTL: it.ttl, Origin: it.origin},
		route:       l.route, queues: l.queues,
		blob: grow(nil, raftlog.BlobHeader+it.stored)[:raftlog.BlobHeader],
	}
	if s.latest == nil {
		s.latest = map[lane]*chunk{}
	}
	for _, q := range l.queues {
		key := laneOf(q, priority)
		if old := s.latest[key]; old != nil {
			old.full = true
		}
		s.latest[key] = c
	}
	s.chunks, s.references = append(s.chunks, c), s.references+len(l.queues)
	return c
}

// take empties the stage into a parcel.
func (s *stage) take() parcel {
	p := s.parcel
	for _, c := range p.chunks {
		raftlog.SealBlob(c.blob)
	}
	s.parcel = parcel{}
	s.round++
	if len(s.latest) > 64 {
		s.latest = nil
	}
	clear(s.latest)
	return p
}
