package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
)

// call is a request that waits for its reply, through any number of leaders.
type call struct {
	proto.Request
	taker  *consumer // For Subscribe and Get.
	after  uint64    // The batch that makes its queue.
	sentAt time.Time
	// then gets the reply, and may run with route.inbound held.
	then func(proto.Reply)
}

// start queues a call for the next flush. q may be nil if the group is known to have had the queue.
func (r *route) start(c *call, q *catalog.Queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		go c.then(proto.Reply{Status: proto.Missing})
		return
	}
	if c.taker != nil {
		c.ID, r.takers[c.taker.id], r.channels[c.taker.channel] = c.taker.id, c.taker, struct{}{}
	} else {
		c.ID = r.session.broker.nextID()
	}
	if q != nil {
		if c.Queue, c.after = q.ID, r.configure(q); c.after > r.seq {
			r.hasten(proto.Urgent)
		}
	}
	r.calls[c.ID], r.unsent = c, append(r.unsent, c)
}

func (b *Broker) nextID() proto.ID { return proto.ID(b.serials.Add(1)) }

// ask makes a call and waits for the reply. If ctx ends first, the call still takes its course.
func (r *route) ask(ctx context.Context, c *call, q *catalog.Queue) (proto.Reply, error) {
	var reply proto.Reply
	first, done := c.then, make(chan struct{})
	c.then = func(got proto.Reply) {
		if reply = got; first != nil {
			first(got)
		}
		close(done)
	}
	r.start(c, q)
	r.flush()
	if err := await(ctx, done); err != nil {
		return proto.Reply{}, err
	}
	return reply, context.Cause(r.session.ctx)
}

func (r *route) writeCalls() {
	if len(r.unsent) == 0 {
		return
	}
	now := time.Now()
	r.unsent = slices.DeleteFunc(r.unsent, func(c *call) bool {
		if c.after > r.known {
			return false
		}
		if c.sentAt = now; c.Op == proto.Subscribe {
			c.Credit = c.taker.outbox
		}
		c.Write(r.item(proto.KindRequest))
		return true
	})
}

// reply completes a call. It needs inbound.
func (r *route) reply(reply proto.Reply) {
	r.mu.Lock()
	c := r.calls[reply.ID]
	if c == nil {
		r.mu.Unlock()
		return
	}
	delete(r.calls, reply.ID)
	if took := time.Since(c.sentAt); r.roundTrip == 0 || took < r.roundTrip {
		r.roundTrip = took
	}
	if taker := c.taker; c.Op == proto.Subscribe && reply.Status == proto.OK {
		taker.seated, taker.seat, taker.seat.Order = true, c.Request, reply.Order
		if taker.outbox != c.Credit {
			r.queueCredit(taker)
			defer r.kick()
		}
	} else {
		delete(r.takers, c.ID)
	}
	r.mu.Unlock()
	c.then(reply)
}

// unseat stops taking grants for a consumer, and reports whether the leader knows of it.
func (r *route) unseat(c *consumer) (wasSeated bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.takers, c.id)
	wasSeated, c.seated = c.seated, false
	return wasSeated
}
