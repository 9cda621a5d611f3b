package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// receive takes a leader's message, unless a later conversation has begun.
func (r *route) receive(e proto.Envelope, items []byte) error {
	r.inbound.Lock()
	defer r.inbound.Unlock()
	if e != r.leader.Envelope {
		return nil
	}
	in := codec.Reader{B: items}
	for in.More() {
		switch proto.Kind(in.Byte()) {
		case proto.KindProgress:
			r.progress(queue.ReadProgress(&in))
		case proto.KindReply:
			r.reply(proto.ReadReply(&in))
		case proto.KindGrant:
			if g := proto.ReadGrant(&in); in.Err() == nil {
				r.grant(&g)
			}
		case proto.KindDemand:
			d := proto.ReadDemand(&in)
			r.tell(d.Consumer, func(c *consumer) { c.demand(d) })
		case proto.KindGone:
			id := catalog.QueueID(in.Uint())
			r.gone(func(q catalog.QueueID) bool { return q == id })
		default:
			in.Fail()
		}
	}
	// Each channel acts once on all that the message told it.
	for _, ch := range r.touched {
		ch.mu.Lock()
		ch.unlock(kicking)
	}
	clear(r.touched)
	r.touched = r.touched[:0]
	return in.Err()
}

// tell calls f on a consumer with its channel locked, and reports whether there is one.
func (r *route) tell(id proto.ID, f func(*consumer)) bool {
	r.mu.Lock()
	c := r.takers[id]
	r.mu.Unlock()
	if c == nil {
		return false
	}
	c.channel.mu.Lock()
	f(c)
	c.channel.mu.Unlock()
	if n := len(r.touched); n == 0 || r.touched[n-1] != c.channel {
		r.touched = append(r.touched, c.channel)
	}
	return true
}

func (r *route) grant(g *proto.Grant) {
	if !r.tell(g.Consumer, func(c *consumer) { c.arrive(g) }) {
		r.decline(g.Queue, g.IDs)
		r.kick()
	}
}

// gone cancels the consumers of queues that have been deleted. It needs inbound.
func (r *route) gone(deleted func(catalog.QueueID) bool) {
	var consumers []*consumer
	r.mu.Lock()
	for _, c := range r.takers {
		if c.seated && deleted(c.queue) {
			consumers = append(consumers, c)
		}
	}
	r.mu.Unlock()
	for _, c := range consumers {
		r.unseat(c)
		c.channel.mu.Lock()
		c.orphan()
		c.channel.unlock(kicking)
	}
}

// report starts a conversation: it tells the leader what the session holds, and repeats what is unanswered.
func (r *route) report(o offer) {
	r.inbound.Lock()
	defer r.inbound.Unlock()
	if !o.Supersedes(r.leader.Envelope) {
		return
	}
	r.mu.Lock()
	r.leader, r.reported, r.roundTrip, r.control.B = o, false, time.Duration(0), r.control.B[:0]
	channels := slices.Collect(maps.Keys(r.channels))
	r.mu.Unlock()

	// No grant can arrive now. What is settled or declined after its channel is
	// listed reaches the leader after the report.
	held := map[catalog.QueueID][]span.Range{}
	for _, ch := range channels {
		ch.list(r, held)
	}
	var report proto.Report
	for _, id := range slices.Sorted(maps.Keys(held)) {
		report.Held = append(report.Held, proto.Holding{Queue: id, IDs: held[id]})
	}

	r.mu.Lock()
	r.hasten(proto.Urgent)
	r.seal()
	report.Seq = r.seq
	for _, id := range slices.Sorted(maps.Keys(r.takers)) {
		if c := r.takers[id]; c.seated {
			c.seat.Credit = c.outbox
			report.Consumers = append(report.Consumers, c.seat)
		}
	}
	since := r.control.B[min(len(r.control.B), proto.EnvelopeSize):]
	r.control.B = nil
	report.Write(r.item(proto.KindReport))
	r.control.B = append(r.control.B, since...)
	r.resend()
	r.unsent = slices.SortedFunc(maps.Values(r.calls), func(a, b *call) int { return cmp.Compare(a.ID, b.ID) })
	r.reported = true
	r.mu.Unlock()
	r.kick()
}

func (r *route) resend() {
	for _, b := range r.batches {
		b.resent = true
	}
	r.sent = 0
}

// abandon ends the route to a node's local group, whose queues have ended with
// that node's session. Publishes to a deleted queue count as done.
func (r *route) abandon() {
	r.inbound.Lock()
	defer r.inbound.Unlock()
	r.mu.Lock()
	r.seal()
	r.resend()
	r.closed, r.abandoned, r.unsent = true, true, nil
	seq, calls := r.seq, slices.Collect(maps.Keys(r.calls))
	r.room.Broadcast()
	r.mu.Unlock()

	r.progress(queue.Progress{Seq: seq})
	for _, id := range calls {
		r.reply(proto.Reply{ID: id, Status: proto.Missing})
	}
	r.gone(func(catalog.QueueID) bool { return true })
}
