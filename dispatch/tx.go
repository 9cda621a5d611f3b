package dispatch

import (
	"context"
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// A transaction's limits. Its bodies go ahead in parts; the rest must fit one entry.
const (
	maxTxBytes      = MaxBodyBytes + 1<<20
	maxTxMessages   = 250_000
	maxTxReferences = 100_000
	// freeTxBytes is what a transaction may hold whatever the budget.
	freeTxBytes = 256 << 10
)

// transaction is what a channel has done since its last commit, beside the publishes in its stage.
type transaction struct {
	verdicts   []verdict
	replies    []directReply
	replyBytes int
	charged    int
}

type verdict struct {
	tags span.Range
	queue.Verdict
}

// Transact makes the channel's publishes and acks wait for Commit. The client must have been flushed.
func (ch *Channel) Transact() error {
	if ch.confirming {
		return catalog.Errorf(catalog.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	if ch.tx == nil {
		ch.mu.Lock()
		defer ch.mu.Unlock()
		ch.tx, ch.txMode = &transaction{}, true
	}
	return nil
}

var errNotTransactional = catalog.Errorf(catalog.PreconditionFailed, "channel is not transactional")

func (t *transaction) grew(ch *Channel) error {
	s := &ch.stage
	if s.bytes+t.replyBytes > maxTxBytes || s.messages+len(t.replies) > maxTxMessages || s.references > maxTxReferences {
		return catalog.Errorf(catalog.PreconditionFailed, "transaction is too large: the limits are %d MiB, %d messages and %d references to queues; commit more often",
			MaxBodyBytes>>20, maxTxMessages, maxTxReferences)
	}
	more := s.bytes + t.replyBytes - freeTxBytes - t.charged
	for _, b := range s.bodies {
		more -= b.charged
	}
	if more > 0 {
		if !ch.client.broker.budget.Take(more) {
			return catalog.Errorf(catalog.PreconditionFailed, "the node has no memory left for a transaction of this size; commit more often")
		}
		t.charged += more
	}
	return nil
}

// end starts the next transaction, and returns what this one did.
func (t *transaction) end(ch *Channel) (parcel, []verdict) {
	verdicts := t.verdicts
	ch.client.broker.budget.Give(t.charged)
	*t = transaction{}
	return ch.stage.take(), verdicts
}

func (t *transaction) discard(ch *Channel) {
	p, verdicts := t.end(ch)
	p.release()
	ch.unflushed = status.Traffic{}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	for _, v := range verdicts {
		ch.ledger.claimed.Remove(v.tags)
	}
}

// Rollback forgets the publishes and acks since the last commit.
func (ch *Channel) Rollback() error {
	if ch.tx == nil {
		return errNotTransactional
	}
	ch.tx.discard(ch)
	return nil
}

// Commit sends the transaction, in one batch for each group. Drain tells the outcome.
func (ch *Channel) Commit(ctx context.Context) error {
	if ch.tx == nil {
		return errNotTransactional
	}
	defer ch.client.sendDirectReplies(ctx, ch.tx.replies...)
	p, verdicts := ch.tx.end(ch)
	ch.mu.Lock()
	ch.count(ch.unflushed)
	ch.mu.Unlock()
	ch.unflushed = status.Traffic{}

	s := &shipment{}
	p.follow(s, func() {
		ch.mu.Lock()
		defer ch.unlock(kicking)
		if len(s.refused) > 0 {
			ch.fail(catalog.Errorf(catalog.PreconditionFailed, "partial tx completion: a full queue refused some of the messages"))
			return
		}
		ch.confirms.committed++
		ch.drainDue = true
	})
	if ch.client.mustPark(&p) {
		return ch.client.park(ctx, p, func(p *parcel) { ch.shipWhole(p, verdicts) })
	}
	ch.shipWhole(&p, verdicts)
	return nil
}

func (ch *Channel) shipWhole(p *parcel, verdicts []verdict) {
	var routes ties
	for _, c := range p.chunks {
		routes.to(c.route)
	}
	ch.mu.Lock()
	for _, v := range verdicts {
		for e := range ch.ledger.within(v.tags) {
			routes.to(e.consumer.route)
		}
	}
	ch.mu.Unlock()
	for _, t := range routes {
		chunks := slices.DeleteFunc(slices.Clone(p.chunks), func(c *chunk) bool { return c.route != t.route })
		ch.shipTogether(t.route, chunks, verdicts, p)
	}
	ch.mu.Lock()
	for _, v := range verdicts {
		ch.ledger.claimed.Remove(v.tags)
	}
	ch.mu.Unlock()
	p.shipment.arrive()
	p.release()
}

// shipTogether puts a route's part of a transaction into one batch.
func (ch *Channel) shipTogether(r *route, chunks []*chunk, verdicts []verdict, p *parcel) {
	if p.bytes > batchBytes || len(p.bodies) > 0 {
		r.bulk.Lock()
		defer r.bulk.Unlock()
		for _, c := range chunks {
			r.sendParts(c)
		}
	}
	r.mu.Lock()
	r.awaitRoom()
	r.mu.Unlock()

	r.inbound.Lock() // A report would seal the batch half made.
	r.mu.Lock()
	r.pinned = true
	for _, c := range chunks {
		r.publish(c, p)
	}
	r.mu.Unlock()
	ch.mu.Lock()
	for _, v := range verdicts {
		ch.settle(v.tags, v.Verdict, func(c *consumer) bool { return c.route == r })
	}
	ch.unlock(kicking)
	r.mu.Lock()
	if r.pinned = false; !r.closed {
		b := r.batch(0)
		r.hasten(proto.Urgent)
		p.shipment.pending.Add(1)
		b.then = append(b.then, p.shipment.arrive)
	}
	r.mu.Unlock()
	r.inbound.Unlock()
	r.flush()
}
