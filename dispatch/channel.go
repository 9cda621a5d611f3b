package dispatch

import (
	"context"
	"slices"
	"sync"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// Channel is one ordered stream of a client's publishes, deliveries and acks.
// What it has to tell the client waits in it until Drain.
type Channel struct {
	client *Client
	// wake asks for Drain to be called. It must not block or call the channel.
	wake func()

	// These are the reader's.
	publisher
	tx      *transaction
	lastGet *consumer

	mu        sync.Mutex
	consumers map[string]*consumer
	leaving   map[*consumer]struct{} // Cancelled, but not yet unsubscribed.
	replyTo   string                 // The address of its direct reply-to consumer.
	prefetch  queue.Tally            // For new consumers.
	paused    bool
	share     share
	outbox    outbox
	confirms  confirms
	ledger    ledger
	watch     watch
	ties      ties
	traffic   status.Traffic
	txMode    bool
	shut      bool
	failure   *catalog.Error // Waiting for Drain.

	// What unlock has to do.
	stale    []*consumer
	flushes  []*route
	drainDue bool
}

// Channel opens a channel.
func (c *Client) Channel(wake func()) *Channel {
	ch := &Channel{client: c, wake: wake}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.channels[ch] = struct{}{}
	return ch
}

// The ways in which unlock can send: see the package's notes on locks.
func flushing(r *route) { r.flush() }
func kicking(r *route)  { r.kick() }

// unlock tells the leaders and the connection what has changed.
func (ch *Channel) unlock(send func(*route)) {
	ch.share.divide()
	for _, c := range ch.stale {
		c.sendCredit()
	}
	clear(ch.stale)
	routes, wake := append(make([]*route, 0, 4), ch.flushes...), ch.drainDue
	ch.stale, ch.flushes, ch.drainDue = ch.stale[:0], ch.flushes[:0], false
	ch.mu.Unlock()
	for _, r := range routes {
		send(r)
	}
	if wake {
		ch.wake()
	}
}

func (ch *Channel) flushLater(r *route) {
	if !slices.Contains(ch.flushes, r) {
		ch.flushes = append(ch.flushes, r)
	}
}

// catchUp waits until a route's group has what the channel published or returned there.
func (ch *Channel) catchUp(ctx context.Context, r *route) error {
	ch.mu.Lock()
	seq := ch.ties.to(r).visible
	ch.mu.Unlock()
	return r.commit(ctx, seq)
}

// list adds what the channel holds of a route's queues to held, for a new conversation.
func (ch *Channel) list(r *route, held map[catalog.QueueID][]span.Range) {
	ch.mu.Lock()
	defer ch.unlock(kicking)
	for e, tags := range ch.ledger.within(span.All) {
		if c := e.consumer; c.route == r {
			held[c.queue] = span.Extend(held[c.queue], e.idsOf(tags))
		}
	}
	for _, p := range ch.outbox.all() {
		if p.consumer.route == r && !p.IDs.Empty() {
			held[p.Queue] = span.Extend(held[p.Queue], p.IDs)
		}
	}
	for _, c := range ch.consumers {
		if c.route == r {
			c.meetLeader()
		}
	}
	for c := range ch.leaving {
		if c.route == r {
			c.meetLeader()
		}
	}
}

// fail closes the channel from the broker's side. It needs mu.
func (ch *Channel) fail(err *catalog.Error) {
	if !ch.shut {
		ch.shutDown(queue.Requeue)
		ch.failure, ch.drainDue = err, true
	}
}

// shutDown gives back all that the channel holds. It needs mu.
func (ch *Channel) shutDown(v queue.Verdict) {
	ch.shut = true
	ch.withdraw(func(*consumer) bool { return true })
	ch.settle(span.All, v, nil)
	for _, c := range ch.consumers {
		c.cancel()
	}
	ch.outbox.remove(func(p *pending) bool {
		p.consumer.finishGet()
		return true
	})
	ch.watch.stop()
}

// Close gives back what the channel holds, and waits until that and its publishes
// and acks have committed. All of that goes on if ctx ends first.
func (ch *Channel) Close(ctx context.Context) error {
	if err := ch.client.Flush(ctx); err != nil {
		return err
	}
	return ch.client.awaitAll(ctx, ch.leave(queue.Requeue))
}

// leave starts closing the channel, and returns what to wait for.
func (ch *Channel) leave(v queue.Verdict) (waits []<-chan struct{}) {
	if ch.tx != nil {
		ch.tx.discard(ch)
	}
	ch.mu.Lock()
	ch.shutDown(v)
	for c := range ch.leaving {
		waits = append(waits, c.gone)
	}
	ties := slices.Clone(ch.ties)
	ch.unlock(flushing)
	for _, t := range ties {
		t.route.mu.Lock()
		delete(t.route.channels, ch)
		t.route.mu.Unlock()
		if done := t.route.hurry(t.last); done != nil {
			waits = append(waits, done)
		}
	}
	ch.retire()
	return waits
}
