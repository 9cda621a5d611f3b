package dispatch

import (
	"slices"
	"sync"
	"sync/atomic"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/span"
)

// parcel is chunks that are ready to go to their groups.
type parcel struct {
	chunks     []*chunk
	bodies     []*Body
	bytes      int
	messages   int  // Counted once for each group.
	references int  // To queues, from chunks.
	streaming  bool // Its sender is not waiting for it.
	shipment   *shipment
}

// shipment follows a parcel until all of it has committed.
type shipment struct {
	pending atomic.Int64
	// landed may run with route.inbound held.
	landed func()

	mu      sync.Mutex
	refused []span.Range // Tags, in no order.
}

// receipt ties consecutive messages of a batch to their shipment, which may be nil.
type receipt struct {
	shipment *shipment
	tags     span.Range
	last     bool // Of a chunk.
}

// follow has landed called once the parcel has been shipped and has committed.
func (p *parcel) follow(s *shipment, landed func()) {
	p.shipment, s.landed = s, landed
	s.pending.Store(int64(len(p.chunks)) + 1)
}

func (s *shipment) refuse(tags span.Range) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refused = append(s.refused, tags)
	}
}

func (s *shipment) arrive() {
	if s != nil && s.pending.Add(-1) == 0 {
		s.landed()
	}
}

// ship hands the chunks to their routes, waiting for room, and returns the last batch of each.
func (p *parcel) ship(sent ties) ties {
	for _, c := range p.chunks {
		r := c.route
		if c.body != nil {
			r.bulk.Lock()
			r.sendParts(c)
		}
		r.mu.Lock()
		r.awaitRoom()
		seq := r.publish(c, p)
		r.mu.Unlock()
		if c.body != nil {
			r.bulk.Unlock()
		}
		sent.to(r).see(seq)
	}
	for _, t := range sent {
		t.route.flush()
	}
	p.shipment.arrive()
	p.release()
	return sent
}

func (p *parcel) release() {
	for _, b := range p.bodies {
		b.recycle()
	}
	for _, c := range p.chunks {
		pool.Put(c.blob)
		*c = chunk{} // A leg may go on pointing at it.
	}
	*p = parcel{}
}

// shrink gives up the spare room of a parcel that has to wait, and returns about what it then takes.
func (p *parcel) shrink() int {
	for _, c := range p.chunks {
		roomy := c.blob
		c.blob = slices.Clone(roomy)
		pool.Put(roomy)
	}
	return p.bytes + 320*(len(p.chunks)+1)
}

// sendParts puts a chunk's bytes into the log ahead of its publication, a batch at a time. It needs bulk.
func (r *route) sendParts(c *chunk) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, part := range slices.Concat([][]byte{c.blob}, c.body) {
		if r.awaitRoom(); !r.closed {
			r.batch(len(part)).Part(part)
		}
	}
	c.Parts = 1 + len(c.body)
}

// publish adds a chunk to the batch that it returns. It needs mu.
func (r *route) publish(c *chunk, p *parcel) (seq uint64) {
	if r.closed {
		if r.abandoned {
			go p.shipment.arrive()
		}
		return 0
	}
	for _, q := range c.queues {
		r.configure(q)
	}
	b := r.batch(len(c.blob))
	b.Publish(&c.Publication, c.blob)
	for i, tags := range c.tags {
		b.receipts = append(b.receipts, receipt{p.shipment, tags, i == len(c.tags)-1})
	}
	if r.hasten(proto.Streaming); !p.streaming {
		r.hasten(proto.Urgent)
	}
	return b.seq
}

// tie is what a channel has sent on a route, by batch.
type tie struct {
	route   *route
	visible uint64 // The last that changes what a get or a count finds.
	last    uint64
}

type ties []tie

func (t *ties) to(r *route) *tie {
	for i := range *t {
		if (*t)[i].route == r {
			return &(*t)[i]
		}
	}
	*t = append(*t, tie{route: r})
	return &(*t)[len(*t)-1]
}

func (t *tie) see(seq uint64) { t.visible, t.last = max(t.visible, seq), max(t.last, seq) }
