package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/wait"
)

// Counts are a queue's ready messages and its consumers.
type Counts struct{ Messages, Consumers int64 }

// Leader is the node that leads a group, or 0 if none is known.
func (b *Broker) Leader(g catalog.GroupID) catalog.NodeID { return b.node.LeaderHint(g) }

// awaitLease waits until the node knows that its view of the catalog is current.
func (b *Broker) awaitLease(ctx context.Context) error {
	for !b.node.Leased() {
		if !wait.Pause(ctx, nil, budgetPoll) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Write changes the catalog, on every serving node. A command that would change nothing costs no commit.
func (b *Broker) Write(ctx context.Context, c catalog.Command) (catalog.Result, error) {
	if err := b.awaitLease(ctx); err != nil {
		return catalog.Result{}, err
	}
	result, err := b.View().Try(c), error(nil)
	if result.Err == nil && result.Changed {
		result, err = b.node.Write(ctx, c)
	}
	if err == nil && result.Err != nil {
		err = result.Err
	}
	return result, err
}

// placeQueue picks the emptiest group that this node leads, or else the emptiest that has a leader.
func (b *Broker) placeQueue(view *catalog.View) catalog.GroupID {
	distance := func(g *catalog.Group) int {
		switch leader := b.Leader(g.ID); {
		case leader == b.self && g.Home == b.self:
			return 0
		case leader == b.self:
			return 1
		case leader != 0:
			return 2
		}
		return 3
	}
	return slices.MinFunc(view.Groups(), func(g, h *catalog.Group) int {
		return cmp.Or(cmp.Compare(distance(g), distance(h)), cmp.Compare(view.QueueCount(g.ID), view.QueueCount(h.ID)))
	}).ID
}

// PlaceQueue picks a group for the nth of many new queues, spreading them over all nodes.
func (b *Broker) PlaceQueue(view *catalog.View, n int) catalog.GroupID {
	groups := view.Groups()
	seen := map[catalog.NodeID]int{}
	rank := map[catalog.GroupID]int{} // Among its home's groups, so that consecutive queues get different homes.
	for _, g := range groups {
		rank[g.ID] = seen[g.Home]
		seen[g.Home]++
	}
	slices.SortStableFunc(groups, func(g, h *catalog.Group) int { return cmp.Compare(rank[g.ID], rank[h.ID]) })
	return groups[(view.NumQueues()+n)%len(groups)].ID
}

// DeclareQueue makes a queue, or checks that the one that exists is equivalent.
func (b *Broker) DeclareQueue(ctx context.Context, d catalog.DeclareQueue) (q *catalog.Queue, created bool, err error) {
	s, err := b.serving()
	if err != nil {
		return nil, false, err
	}
	q, _, created, err = s.declare(ctx, d, nil)
	return q, created, err
}

// DeclareQueue makes a queue, or checks that the one that exists is equivalent and counts it.
func (ch *Channel) DeclareQueue(ctx context.Context, d catalog.DeclareQueue) (Counts, error) {
	c := ch.client
	if !d.Owner.IsZero() { // It must be known for the client's own even if the client leaves meanwhile.
		ctx = c.session.ctx
	}
	q, counts, created, err := c.session.declare(ctx, d, ch)
	if err == nil && q.Exclusive() && (created || !slices.Contains(c.exclusive, q.ID)) {
		if n := len(c.exclusive); n >= 64 && n&(n-1) == 0 {
			view := c.broker.View()
			c.exclusive = slices.DeleteFunc(c.exclusive, func(id catalog.QueueID) bool { return view.QueueByID(id) == nil })
		}
		c.exclusive = append(c.exclusive, q.ID)
	}
	return counts, err
}

func (s *session) declare(ctx context.Context, d catalog.DeclareQueue, ch *Channel) (q *catalog.Queue, counts Counts, created bool, err error) {
	b := s.broker
	for {
		if view := b.View(); d.Owner.IsZero() && view.Queue(d.Vhost, d.Name) == nil {
			d.Group = b.placeQueue(view)
		}
		result, err := b.Write(ctx, d)
		if err != nil {
			return nil, Counts{}, false, err
		}
		if q = b.View().QueueByID(result.Queue); q == nil {
			continue
		}
		if r := s.routeTo(q); result.Created {
			// Whoever first uses the queue makes sure that its group has it. This only saves them the wait.
			r.mu.Lock()
			r.configure(q)
			r.flushSoon()
			r.mu.Unlock()
			return q, Counts{}, true, nil
		}
		// If a delete was half done, this finishes it, and the queue is made anew.
		if reply, err := s.ask(ctx, q, proto.Request{Op: proto.Inspect}, ch); err != nil || reply.Status != proto.Missing {
			return q, Counts{reply.Messages, reply.Consumers}, false, err
		}
	}
}

// ask puts a request to a queue's leader, after what ch, which may be nil, has
// sent there. If the queue turns out to have ended, it leaves the catalog too.
func (s *session) ask(ctx context.Context, q *catalog.Queue, request proto.Request, ch *Channel) (proto.Reply, error) {
	r := s.routeTo(q)
	if ch != nil {
		if err := ch.catchUp(ctx, r); err != nil {
			return proto.Reply{}, err
		}
	}
	reply, err := r.ask(ctx, &call{Request: request}, q)
	if err == nil && (reply.Status == proto.Missing || reply.Status == proto.Deleted) {
		err = await(ctx, s.broker.forgetNow(q.ID))
	}
	return reply, err
}

func (s *session) count(ctx context.Context, q *catalog.Queue, op proto.Op, ch *Channel) (Counts, error) {
	reply, err := s.ask(ctx, q, proto.Request{Op: op}, ch)
	if err == nil && reply.Status == proto.Missing {
		err = catalog.NoQueue(q.Vhost, q.Name)
	}
	return Counts{reply.Messages, reply.Consumers}, err
}

func (s *session) delete(ctx context.Context, q *catalog.Queue, ifUnused, ifEmpty bool, ch *Channel) (int64, error) {
	reply, err := s.ask(ctx, q, proto.Request{Op: proto.Delete, IfUnused: ifUnused, IfEmpty: ifEmpty}, ch)
	switch reply.Status {
	case proto.InUse:
		err = catalog.Errorf(catalog.PreconditionFailed, "queue '%s' in vhost '%s' in use", q.Name, q.Vhost)
	case proto.NotEmpty:
		err = catalog.Errorf(catalog.PreconditionFailed, "queue '%s' in vhost '%s' not empty", q.Name, q.Vhost)
	default:
	}
	return reply.Messages, err
}

// Inspect counts a queue.
func (ch *Channel) Inspect(ctx context.Context, q *catalog.Queue) (Counts, error) {
	return ch.client.session.count(ctx, q, proto.Inspect, ch)
}

// PurgeQueue removes a queue's ready messages, and returns how many.
func (ch *Channel) PurgeQueue(ctx context.Context, q *catalog.Queue) (int64, error) {
	counts, err := ch.client.session.count(ctx, q, proto.Purge, ch)
	return counts.Messages, err
}

// DeleteQueue deletes a queue, and returns how many ready messages it had.
func (ch *Channel) DeleteQueue(ctx context.Context, q *catalog.Queue, ifUnused, ifEmpty bool) (int64, error) {
	return ch.client.session.delete(ctx, q, ifUnused, ifEmpty, ch)
}

// PurgeQueue is Channel.PurgeQueue for an operator.
func (b *Broker) PurgeQueue(ctx context.Context, q *catalog.Queue) (int64, error) {
	s, err := b.serving()
	if err != nil {
		return 0, err
	}
	counts, err := s.count(ctx, q, proto.Purge, nil)
	return counts.Messages, err
}

// DeleteQueue is Channel.DeleteQueue for an operator.
func (b *Broker) DeleteQueue(ctx context.Context, q *catalog.Queue, ifUnused, ifEmpty bool) (int64, error) {
	s, err := b.serving()
	if err != nil {
		return 0, err
	}
	return s.delete(ctx, q, ifUnused, ifEmpty, nil)
}

// forget removes queues from the catalog, trying until it works or the node stops.
func (b *Broker) forget(ids ...catalog.QueueID) {
	for {
		if _, err := b.Write(b.ctx, catalog.DeleteQueues{IDs: ids}); err == nil || !wait.Pause(b.ctx, nil, 100*time.Millisecond) {
			return
		}
	}
}

// forgetNow starts forget, and returns a channel that closes when it is done.
func (b *Broker) forgetNow(ids ...catalog.QueueID) <-chan struct{} {
	done := make(chan struct{})
	b.tasks.Go(func() {
		defer close(done)
		b.forget(ids...)
	})
	return done
}

// forgetSoon is forget for queues that nobody waits on, which may end in their thousands.
func (b *Broker) forgetSoon(id catalog.QueueID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.forgetting = append(b.forgetting, id); len(b.forgetting) > 1 {
		return
	}
	b.tasks.Go(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for len(b.forgetting) > 0 {
			ids := b.forgetting[:min(len(b.forgetting), 4096)]
			b.mu.Unlock()
			b.forget(ids...)
			b.mu.Lock()
			b.forgetting = b.forgetting[len(ids):]
		}
	})
}
