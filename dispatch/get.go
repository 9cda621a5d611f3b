package dispatch

import (
	"context"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
)

// getting is the state of a consumer that stands for one basic.get.
type getting struct {
	left    int64
	written chan struct{} // Closed when its message is out of the outbox.
	done    bool
}

// Get asks for one message, and reports whether Drain will deliver it.
func (ch *Channel) Get(ctx context.Context, q *catalog.Queue, noAck bool) (found bool, err error) {
	// One at a time keeps the answers in order, and bounds a client that never reads them.
	if ch.lastGet != nil {
		if err := await(ctx, ch.lastGet.get.written); err != nil {
			return false, err
		}
		ch.lastGet = nil
	}
	r := ch.client.session.routeTo(q)
	if err := ch.catchUp(ctx, r); err != nil {
		return false, err
	}
	c := &consumer{
		Subscription: Subscription{NoAck: noAck}, options: options{timeout: -1},
		id: ch.client.broker.nextID(), channel: ch, route: r, queue: q.ID, get: &getting{written: make(chan struct{})},
	}
	reply, err := r.ask(ctx, &call{Request: proto.Request{Op: proto.Get, NoAck: noAck}, taker: c}, q)
	if err != nil {
		return false, err
	}
	if reply.Status == proto.Missing {
		return false, catalog.NoQueue(q.Vhost, q.Name)
	}
	ch.mu.Lock()
	defer ch.unlock(flushing)
	if c.waiting().Count == 0 {
		return false, nil
	}
	c.started, c.get.left, ch.lastGet, ch.drainDue = true, reply.Messages, c, true
	return true, nil
}

func (c *consumer) finishGet() {
	if c.get != nil && !c.get.done {
		c.get.done = true
		close(c.get.written)
	}
}
