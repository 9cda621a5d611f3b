package dispatch

import (
	"sync"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
)

// route is a session's conversation with whichever node leads one group.
type route struct {
	routeKey
	session *session

	// bulk keeps the parts of one publication together in the log.
	bulk sync.Mutex
	// inbound serialises what leaders say. It also guards touched.
	inbound sync.Mutex
	touched []*Channel

	mu        sync.Mutex
	leader    offer // The conversation. Writing it takes inbound too.
	reported  bool
	closed    bool // Nothing more will be sent.
	abandoned bool // And that is because the group has ended, with its queues.

	log
	control  codec.Writer // An envelope's room, and then items.
	calls    map[proto.ID]*call
	unsent   []*call
	takers   map[proto.ID]*consumer
	credited []*consumer // Their outbox has yet to be sent.
	channels map[*Channel]struct{}
	// roundTrip is the quickest that this leader has answered.
	roundTrip time.Duration

	due, flushing bool
	lazy          *time.Timer
	lazyArmed     bool
	spare         []byte   // The flusher's.
	sending       []*batch // The flusher's.
}

// lazyDelay is the longest that an ack waits for a publish to share a commit with.
const lazyDelay = 5 * time.Millisecond

func newRoute(s *session, key routeKey) *route {
	r := &route{routeKey: key, session: s, calls: map[proto.ID]*call{}, takers: map[proto.ID]*consumer{}, channels: map[*Channel]struct{}{}}
	r.room.L = &r.mu
	r.capacity = int(min(max(s.broker.MemoryLimit/256, 1<<20), 4<<20))
	r.configured, r.settling = map[catalog.QueueID]configuration{}, map[settleKey]int{}
	return r
}

// item starts an item in the next message. It needs mu.
func (r *route) item(kind proto.Kind) *codec.Writer {
	if len(r.control.B) == 0 {
		r.control.B = proto.Envelope{}.Append(r.control.B)
	}
	r.control.Byte(byte(kind))
	return &r.control
}

// decline gives back messages that no socket has seen.
func (r *route) decline(id catalog.QueueID, ids span.Range) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	proto.Holding{Queue: id, IDs: []span.Range{ids}}.Write(r.item(proto.KindDecline))
}

// credit replaces the credit that waits to be sent for a consumer.
func (r *route) credit(c *consumer, credit proto.Credit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.outbox = credit
	r.queueCredit(c)
	r.flushSoon()
}

func (r *route) queueCredit(c *consumer) {
	if !c.credited && c.seated {
		c.credited, r.credited = true, append(r.credited, c)
	}
}

// flushSoon has the route flushed within lazyDelay. It needs mu.
func (r *route) flushSoon() {
	if r.lazyArmed || r.closed {
		return
	}
	if r.lazyArmed = true; r.lazy == nil {
		r.lazy = time.AfterFunc(lazyDelay, r.flushLazy)
	} else {
		r.lazy.Reset(lazyDelay)
	}
}

func (r *route) flushLazy() {
	r.mu.Lock()
	r.lazyArmed = false
	r.seal()
	r.mu.Unlock()
	r.flush()
}

// kick is flush for a caller that may hold locks.
func (r *route) kick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.due = true; !r.flushing && r.reported {
		r.flushing = true
		go func() {
			r.mu.Lock()
			r.pump()
		}()
	}
}

// flush sends what is waiting. One caller at a time sends, for all of them.
func (r *route) flush() {
	r.mu.Lock()
	if r.due = true; r.flushing {
		r.mu.Unlock()
		return
	}
	r.flushing = true
	r.pump()
}

// pump sends until nothing is due. It is entered with mu, and unlocks it.
func (r *route) pump() {
	for round := 0; r.due && r.reported && !r.closed; round++ {
		if round == 4 { // The caller has a connection of its own to serve.
			go r.pump()
			return
		}
		r.due = false
		r.writeCredits()
		r.writeCalls()
		if r.open != nil && r.open.haste > proto.Lazy {
			r.seal()
		}
		to, control, known := r.leader, r.control.B, r.known
		r.control.B = r.spare[:0]
		r.sending = append(r.sending[:0], r.batches[r.sent:]...)
		r.sent = len(r.batches)
		r.mu.Unlock()

		if len(control) > 0 {
			to.Append(control[:0])
			r.session.broker.send(to.from, control)
		}
		for _, b := range r.sending {
			proto.BatchHeader{Seq: b.seq, Known: known, Haste: b.haste}.Put(b.B, to.Envelope)
			r.session.broker.send(to.from, b.B)
		}
		clear(r.sending)
		r.spare = control
		r.mu.Lock()
	}
	r.flushing = false
	r.mu.Unlock()
}

func (r *route) writeCredits() {
	for _, c := range r.credited {
		if c.credited = false; c.seated {
			w := r.item(proto.KindCredit)
			w.Uint(uint64(c.id))
			c.outbox.Write(w)
		}
	}
	clear(r.credited)
	r.credited = r.credited[:0]
}

// close ends the route with its session. What it had not confirmed stays unconfirmed.
func (r *route) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.room.Broadcast()
}

// leaderNode is the node that the route last talked to.
func (r *route) leaderNode() catalog.NodeID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leader.from
}
