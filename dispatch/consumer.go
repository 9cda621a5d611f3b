package dispatch

import (
	"context"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/queue"
)

// consumer is a subscription, or one basic.get, as its own node knows it.
// Its fields need Channel.mu, unless they say otherwise.
type consumer struct {
	Subscription
	options
	id      proto.ID
	channel *Channel
	route   *route // Nil for direct reply-to.
	queue   catalog.QueueID
	get     *getting // Set for a basic.get.

	started   bool // The client knows of it.
	answered  bool // The leader has answered its Subscribe.
	cancelled bool
	lingers   bool          // It is a single active consumer, which may have grants on their way.
	left      bool          // It has been unsubscribed, or that is on its way.
	gone      chan struct{} // Closed when that is done.

	credit
	portion
	prefetch queue.Tally // 0 is no limit.
	auto     *autoPrefetch
	window   window

	extendedAt   time.Time
	timeoutIndex uint64 // Of the view that timeoutNow is from.
	timeoutNow   time.Duration

	// These need route.mu.
	seated   bool // The leader has accepted it.
	seat     proto.Request
	outbox   proto.Credit
	credited bool
}

// Consume subscribes to a queue. Nothing is delivered until the caller, having told the client, calls Start.
func (ch *Channel) Consume(ctx context.Context, q *catalog.Queue, s Subscription) error {
	opts, err := parseOptions(s.Args)
	if err != nil {
		return err
	}
	r := ch.client.session.routeTo(q)
	c := &consumer{Subscription: s, options: opts, id: ch.client.broker.nextID(), channel: ch, route: r, queue: q.ID, gone: make(chan struct{})}
	c.window.open(opts.windowSize)
	c.lingers = q.Settings.SingleActive
	if opts.autoPrefetch && !s.NoAck {
		c.auto = &autoPrefetch{consumer: c, size: 1}
	}
	// A message that the channel has returned goes to the new consumer first.
	if err := ch.catchUp(ctx, r); err != nil {
		return err
	}
	ch.mu.Lock()
	err = ch.add(c)
	if ch.unlock(flushing); err != nil {
		return err
	}
	request := proto.Request{Op: proto.Subscribe, NoAck: s.NoAck, Exclusive: s.Exclusive, Priority: opts.priority}
	reply, err := r.ask(ctx, &call{Request: request, taker: c, then: c.subscribed}, q)
	switch {
	case err != nil:
		return err
	case reply.Status == proto.Missing:
		return catalog.NoQueue(q.Vhost, q.Name)
	case reply.Status == proto.InUse:
		return catalog.Errorf(catalog.AccessRefused, "queue '%s' in vhost '%s' in exclusive use", q.Name, q.Vhost)
	}
	return nil
}

func (ch *Channel) add(c *consumer) error {
	switch {
	case ch.consumers[c.Tag] != nil:
		return catalog.Errorf(catalog.NotAllowed, "attempt to reuse consumer tag '%s'", c.Tag)
	case len(ch.consumers) >= maxConsumers:
		return catalog.Errorf(catalog.NotAllowed, "a channel may have at most %d consumers", maxConsumers)
	case ch.shut:
		return errChannelShut
	case ch.consumers == nil:
		ch.consumers, ch.leaving = map[string]*consumer{}, map[*consumer]struct{}{}
	}
	if ch.consumers[c.Tag] = c; c.counted() {
		c.prefetch = ch.prefetch
		ch.share.join(c)
	}
	c.touch()
	return nil
}

const maxConsumers = 20_000

// errChannelShut is never shown: the client has been told why the channel closed.
var errChannelShut = catalog.Errorf(catalog.PreconditionFailed, "the channel is closing")

// counted reports whether prefetch limits apply to the consumer.
func (c *consumer) counted() bool { return !c.NoAck && c.get == nil }

func (c *consumer) subscribed(reply proto.Reply) {
	c.channel.mu.Lock()
	defer c.channel.unlock(kicking)
	if c.answered = true; reply.Status != proto.OK {
		c.cancel()
	}
	c.unsubscribeIfDue()
}

// Start lets a new consumer's deliveries go.
func (ch *Channel) Start(tag string) {
	ch.mu.Lock()
	defer ch.unlock(flushing)
	if c := ch.consumers[tag]; c != nil {
		c.started = true
	}
	for _, p := range ch.outbox.all() { // It may have been cancelled already.
		p.consumer.started = p.consumer.started || p.consumer.get == nil
	}
	ch.drainDue = ch.outbox.len() > 0
}

// Cancel ends a consumer, if there is one with that tag. What it was sent stays with the channel.
func (ch *Channel) Cancel(ctx context.Context, tag string) error {
	ch.mu.Lock()
	c := ch.consumers[tag]
	if c != nil {
		c.withdraw()
		c.cancel()
	}
	if ch.unlock(flushing); c == nil {
		return nil
	}
	return await(ctx, c.gone)
}

// cancel stops grants to the consumer, and has it unsubscribed.
func (c *consumer) cancel() {
	if c.cancelled {
		return
	}
	ch := c.channel
	c.cancelled, ch.leaving[c] = true, struct{}{}
	delete(ch.consumers, c.Tag)
	if c.counted() {
		ch.share.leave(c)
	}
	if c.route == nil {
		ch.stopDirectReplies()
	}
	c.touch()
	c.unsubscribeIfDue()
}

// orphan cancels a consumer whose queue is gone, and tells the client after what it was granted.
func (c *consumer) orphan() {
	if !c.cancelled {
		c.cancel()
		c.channel.push(pending{consumer: c, notice: true})
	}
}

// unsubscribeIfDue ends a cancelled consumer at the leader. It waits for what
// the consumer returned or declined to be back in place, since a single active
// consumer's successor must start with that.
func (c *consumer) unsubscribeIfDue() {
	if !c.cancelled || !c.answered || c.returning > 0 || c.left {
		return
	}
	ch := c.channel
	if c.lingers {
		c.outwaitGrants()
		return
	}
	if c.left = true; c.route == nil || !c.route.unseat(c) {
		delete(ch.leaving, c)
		close(c.gone)
		return
	}
	finish := func() {
		ch.mu.Lock()
		defer ch.mu.Unlock()
		delete(ch.leaving, c)
		close(c.gone)
	}
	c.route.start(&call{Request: proto.Request{Op: proto.Unsubscribe, Queue: c.queue, Consumer: c.id}, then: func(reply proto.Reply) {
		if b := ch.client.broker; reply.Status == proto.Deleted {
			b.tasks.Go(func() {
				b.forget(c.queue)
				finish()
			})
		} else {
			finish()
		}
	}}, nil)
	ch.flushLater(c.route)
}

// outwaitGrants takes away the consumer's credit and makes a round trip, after which no grant is on its way.
func (c *consumer) outwaitGrants() {
	ch := c.channel
	c.lingers = false
	c.returning++
	c.sendCredit()
	c.route.start(&call{Request: proto.Request{Op: proto.Inspect, Queue: c.queue}, then: func(proto.Reply) {
		ch.mu.Lock()
		defer ch.unlock(kicking)
		c.returning--
		c.unsubscribeIfDue()
	}}, nil)
	ch.flushLater(c.route)
}
