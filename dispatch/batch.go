package dispatch

import (
	"context"
	"maps"
	"sync"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

const (
	// batchBytes is the size of the largest batch, but for a transaction's.
	batchBytes = 512 << 10
	// commandBytes is room for what usually goes around a blob, or for a small command.
	commandBytes = 128
)

// batch is commands that commit together. It is kept until they have.
type batch struct {
	queue.Commands // After room for the header.
	seq            uint64
	receipts       []receipt // One for each stretch of its messages, in order.
	then           []func()  // Run once it has committed, with route.inbound held.
	haste          proto.Haste
	resent         bool // A flusher may still be reading it.
}

// log is the part of a route that goes into the group's log. It needs route.mu.
type log struct {
	open       *batch
	settles    []settlement
	settling   map[settleKey]int // Positions in settles.
	batches    []*batch          // Sealed, and not known to have committed.
	sent       int               // How many of them this leader has been sent.
	seq, known uint64            // The last sealed, and the last committed.
	pinned     bool              // A transaction is going into the open batch.
	configured map[catalog.QueueID]configuration

	bytes, capacity int // Of sealed batches' buffers.
	room            sync.Cond
}

type settleKey struct {
	queue   catalog.QueueID
	verdict queue.Verdict
}

type settlement struct {
	settleKey
	ids []span.Range
}

// configuration says which batch brings a queue's settings to its group.
type configuration struct{ revision, seq uint64 }

// batch returns the open batch, which has room for so many more bytes.
func (r *route) batch(bytes int) *batch {
	bytes += commandBytes
	if b := r.open; b != nil && len(b.B)+bytes > cap(b.B) && growth*cap(b.B) > batchBytes {
		r.seal()
	}
	if r.open == nil {
		r.open = &batch{seq: r.seq + 1}
		r.open.B = grow(nil, proto.BatchHeaderSize+bytes)[:proto.BatchHeaderSize]
	}
	r.open.B = grow(r.open.B, bytes)
	return r.open
}

// hasten has the open batch sent by the next flush.
func (r *route) hasten(h proto.Haste) {
	if r.open != nil {
		r.open.haste = max(r.open.haste, h)
	}
}

func (r *route) seal() {
	b := r.open
	if b == nil || r.pinned {
		return
	}
	for _, s := range r.settles {
		b.Settle(s.queue, r.session.Session, s.verdict, s.ids)
	}
	r.settles = r.settles[:0]
	clear(r.settling)
	r.open, r.seq, r.batches, r.bytes = nil, b.seq, append(r.batches, b), r.bytes+cap(b.B)
}

// awaitRoom holds a publisher back while too much is on its way. It needs mu, and no other lock but bulk.
func (r *route) awaitRoom() {
	for r.bytes >= r.capacity && !r.closed {
		if r.sent < len(r.batches) && r.reported && !r.flushing {
			r.due, r.flushing = true, true
			r.pump()
			r.mu.Lock()
		} else {
			r.due = true
			r.room.Wait()
		}
	}
}

// configure makes sure that the group has a queue, as new as q, by the batch that it returns. It needs mu.
func (r *route) configure(q *catalog.Queue) (seq uint64) {
	c := r.configured[q.ID]
	if c.revision < q.Revision && !r.closed {
		b := r.batch(0)
		b.Configure(q)
		if view := r.session.broker.View(); len(r.configured) > 2*view.QueueCount(r.group)+1024 {
			maps.DeleteFunc(r.configured, func(id catalog.QueueID, _ configuration) bool { return view.QueueByID(id) == nil })
		}
		c = configuration{q.Revision, b.seq}
		r.configured[q.ID] = c
	}
	return c.seq
}

// settle passes a verdict in the batch that it returns. then may be nil.
func (r *route) settle(id catalog.QueueID, v queue.Verdict, ids span.Range, urgent bool, then func()) (seq uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		if then != nil {
			go then()
		}
		return 0
	}
	b, key := r.batch(0), settleKey{id, v}
	i, found := r.settling[key]
	if !found {
		i = len(r.settles)
		if r.settling[key] = i; i == cap(r.settles) {
			r.settles = append(r.settles, settlement{})
		}
		r.settles = r.settles[:i+1]
		r.settles[i] = settlement{key, r.settles[i].ids[:0]}
	}
	r.settles[i].ids = span.Extend(r.settles[i].ids, ids)
	if then != nil {
		b.then = append(b.then, then)
	}
	if urgent {
		r.hasten(proto.Urgent)
	}
	r.flushSoon()
	return b.seq
}

// hurry sends a batch now, and returns a channel that closes when it has
// committed, or nil if it already has.
func (r *route) hurry(seq uint64) <-chan struct{} {
	r.mu.Lock()
	if seq <= r.known || r.abandoned {
		r.mu.Unlock()
		return nil
	}
	b, done := r.open, make(chan struct{})
	if seq <= r.seq {
		b = r.batches[seq-r.known-1]
	} else {
		r.hasten(proto.Urgent)
	}
	b.then = append(b.then, func() { close(done) })
	r.mu.Unlock()
	r.flush()
	return done
}

// commit waits until a batch has committed.
func (r *route) commit(ctx context.Context, seq uint64) error {
	if done := r.hurry(seq); done != nil {
		return await(ctx, done)
	}
	return nil
}

// progress completes the batches that have committed. It needs inbound.
func (r *route) progress(p queue.Progress) {
	r.mu.Lock()
	if p.Seq <= r.known {
		r.mu.Unlock()
		return
	}
	n := int(min(p.Seq, r.seq) - r.known)
	done := append(make([]*batch, 0, 8), r.batches[:n]...)
	left := copy(r.batches, r.batches[n:])
	clear(r.batches[left:])
	r.batches, r.sent, r.known = r.batches[:left], max(0, r.sent-n), r.known+uint64(n)
	for _, b := range done {
		r.bytes -= cap(b.B)
	}
	callsWait := len(r.unsent) > 0
	r.room.Broadcast()
	r.mu.Unlock()

	for _, b := range done {
		b.land(p.Refusals)
	}
	if callsWait {
		r.kick()
	}
}

func (b *batch) land(refusals []queue.Refusal) {
	var ordinal uint64
	for _, rc := range b.receipts {
		messages := span.Of(ordinal, rc.tags.Len())
		for len(refusals) > 0 && refusals[0].Seq < b.seq {
			refusals = refusals[1:]
		}
		for _, refusal := range refusals {
			if refusal.Seq != b.seq {
				break
			}
			if part := refusal.Messages.Clip(messages); !part.Empty() {
				rc.shipment.refuse(span.Of(rc.tags.Start+part.Start-ordinal, part.Len()))
			}
		}
		if ordinal = messages.End; rc.last {
			rc.shipment.arrive()
		}
	}
	for _, then := range b.then {
		then()
	}
	if !b.resent {
		pool.Put(b.B)
	}
}
