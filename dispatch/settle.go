package dispatch

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// Settle passes a verdict on deliveries, each of which must be outstanding. With
// multiple, it covers all earlier ones too, and the tag 0 stands for all.
func (ch *Channel) Settle(tags span.Range, multiple bool, v queue.Verdict) (err error) {
	ch.mu.Lock()
	defer ch.unlock(flushing)
	if ch.shut {
		return nil
	}
	if multiple && tags.Start == 0 {
		tags = span.All
	} else if end := ch.ledger.known(tags); end != tags.End || tags.Empty() {
		tags.End, err = end, catalog.Errorf(catalog.PreconditionFailed, "unknown delivery tag %d", end)
	} else if multiple {
		tags.Start = 0
	}
	ch.ledger.void.Remove(tags)
	if ch.tx != nil {
		ch.claim(tags, v)
	} else {
		ch.settle(tags, v, nil)
	}
	return err
}

// Recover returns all that the channel holds.
func (ch *Channel) Recover() {
	ch.mu.Lock()
	defer ch.unlock(flushing)
	ch.unclaimed(span.All, func(tags span.Range) { ch.settle(tags, queue.Requeue, nil) })
}

// claim notes a verdict for the transaction's commit.
func (ch *Channel) claim(tags span.Range, v queue.Verdict) {
	ch.unclaimed(tags, func(tags span.Range) {
		ch.ledger.claimed.Add(tags)
		ch.tx.verdicts = append(ch.tx.verdicts, verdict{tags, v})
	})
}

// unclaimed visits the held tags that no transaction has settled.
func (ch *Channel) unclaimed(tags span.Range, visit func(span.Range)) {
	for held := range ch.ledger.held.Within(tags) {
		for !held.Empty() {
			claimed, ok := ch.ledger.claimed.First(held)
			if !ok {
				claimed = span.Range{Start: held.End, End: held.End}
			}
			if claimed.Start > held.Start {
				visit(span.Range{Start: held.Start, End: claimed.Start})
			}
			held.Start = claimed.End
		}
	}
}

// settle passes a verdict on the held tags in a range, for the consumers that only picks, or all. It needs mu.
func (ch *Channel) settle(tags span.Range, v queue.Verdict, only func(*consumer) bool) {
	var acked int64
	for e, part := range ch.ledger.within(tags) {
		if only == nil || only(e.consumer) {
			ch.settleEntry(e, part, v)
			acked += int64(part.Len())
		}
	}
	if ch.ledger.tidy(); v == queue.Ack {
		ch.count(status.Traffic{Acked: acked})
	}
}

func (ch *Channel) settleEntry(e *entry, tags span.Range, v queue.Verdict) {
	ch.ledger.remove(e, tags)
	e.consumer.settle(e.idsOf(tags), e.tally(tags), v, e.prompt)
}

// settle sends a verdict on messages that the consumer was sent.
func (c *consumer) settle(ids span.Range, t queue.Tally, v queue.Verdict, prompt bool) {
	ch := c.channel
	if c.done, c.unacked = c.done+t.Count, c.unacked-t.Count; c.auto != nil {
		c.auto.finish(time.Now(), t.Count)
	}
	var then func()
	if v == queue.Requeue || v == queue.Restore {
		// Their room stays taken until they are back in place, so that they are next.
		c.returning++
		then = func() {
			ch.mu.Lock()
			defer ch.unlock(kicking)
			c.returning--
			c.release(t)
			c.unsubscribeIfDue()
		}
	} else {
		c.release(t)
	}
	urgent := v != queue.Ack || prompt
	seq, tie := c.route.settle(c.queue, v, ids, urgent, then), ch.ties.to(c.route)
	if tie.last = max(tie.last, seq); urgent {
		tie.see(seq)
		ch.flushLater(c.route)
	}
}
