package dispatch

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// watch is the timer for a channel's overdue deliveries. It needs Channel.mu.
type watch struct {
	timer *time.Timer
	at    time.Time
}

// watchPeriod is how soon a policy's new timeout reaches deliveries that are already held.
const watchPeriod = 5 * time.Second

func (w *watch) stop() {
	if w.at = (time.Time{}); w.timer != nil {
		w.timer.Stop()
	}
}

func (ch *Channel) watchBy(at time.Time) {
	w := &ch.watch
	if ch.shut || !w.at.IsZero() && !at.Before(w.at) {
		return
	}
	if w.at = at; w.timer == nil {
		w.timer = time.AfterFunc(time.Until(at), ch.checkDeadlines)
	} else {
		w.timer.Reset(time.Until(at))
	}
}

// consumerTimeout is the consumer's own, or else its queue's, or else the node's. Zero is off.
func (c *consumer) consumerTimeout() time.Duration {
	if c.timeout >= 0 {
		return c.timeout
	}
	b := c.channel.client.broker
	if view := b.View(); view.QueuesIndex() != c.timeoutIndex {
		c.timeoutIndex, c.timeoutNow = view.QueuesIndex(), b.ConsumerTimeout
		if q := view.QueueByID(c.queue); q != nil && q.Settings.ConsumerTimeout >= 0 {
			c.timeoutNow = time.Duration(q.Settings.ConsumerTimeout) * time.Millisecond
		}
	}
	return c.timeoutNow
}

// patience is how long a new delivery can go unwatched.
func (c *consumer) patience() time.Duration {
	d := watchPeriod
	if timeout := c.consumerTimeout(); timeout > 0 {
		d = min(d, timeout)
	}
	if c.window.on && c.windowTimeout > 0 {
		d = min(d, c.windowTimeout)
	}
	return d
}

// unreported narrows tags of an entry to those that its consumer has not reported as received.
func (e *entry) unreported(tags span.Range) span.Range {
	return tags.Clip(span.Range{Start: e.tags.Start + uint64(max(0, e.consumer.window.reported-e.ordinal)), End: e.tags.End})
}

func (ch *Channel) checkDeadlines() {
	ch.mu.Lock()
	defer ch.unlock(flushing)
	if ch.watch.at = (time.Time{}); ch.ledger.unacked == 0 {
		return
	}
	now := time.Now()
	next := now.Add(watchPeriod)
	overdue, silent := map[*consumer]bool{}, map[*consumer]bool{}
	for e, tags := range ch.ledger.within(span.All) {
		c := e.consumer
		passed := func(timeout time.Duration) bool {
			due := e.at.Add(timeout + max(0, c.extendedAt.Sub(e.at)))
			if timeout > 0 && due.After(now) && due.Before(next) {
				next = due
			}
			return timeout > 0 && !due.After(now)
		}
		if passed(c.consumerTimeout()) {
			overdue[c] = true
		} else if c.window.on && !e.unreported(tags).Empty() && passed(c.windowTimeout) {
			silent[c] = true
		}
	}
	ch.expire(overdue, silent)
	ch.watchBy(next)
}

// expire takes back all that overdue consumers hold, and what silent ones have not reported.
func (ch *Channel) expire(overdue, silent map[*consumer]bool) {
	if len(overdue)+len(silent) == 0 {
		return
	}
	for c := range overdue {
		if !ch.client.CancelNotify {
			ch.fail(catalog.Errorf(catalog.PreconditionFailed, "delivery acknowledgement timed out after %d ms; see x-consumer-timeout", c.consumerTimeout().Milliseconds()))
			return
		}
	}
	for e, tags := range ch.ledger.within(span.All) {
		if c := e.consumer; !overdue[c] {
			if tags = e.unreported(tags); !silent[c] || tags.Empty() {
				continue
			}
		}
		ch.ledger.void.Add(tags)
		ch.settleEntry(e, tags, queue.Requeue)
	}
	ch.ledger.tidy()
	for c := range silent {
		c.setWindow(window{true, c.window.reported, c.window.reported})
	}
	for c := range overdue {
		if c.get == nil {
			ch.client.broker.Logger.Warn("consumer timed out", "consumer", c.Tag, "user", ch.client.User, "vhost", ch.client.Vhost, "timeout", c.consumerTimeout())
			c.withdraw()
			c.orphan()
		}
	}
}
