package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/wait"
)

const (
	// parkedBytes is how much of a client's publishes may wait for an alarm
	// to clear before the node stops reading from it.
	parkedBytes = 4 << 20
	alarmPoll   = 50 * time.Millisecond
)

// parking is a client's publishes that wait for an alarm to clear. It needs Client.mu.
type parking struct {
	waiting fifo[parked]
	bytes   int
}

type parked struct {
	parcel *parcel
	bytes  int
	ship   func(*parcel)
}

// alarmFor names an alarm that a parcel would add to, if there is one.
func (b *Broker) alarmFor(p *parcel) (reason string) {
	alarms := b.alarms.Load()
	if alarms == nil {
		return ""
	}
	for _, a := range *alarms {
		view := b.View()
		if slices.ContainsFunc(p.chunks, func(c *chunk) bool { return b.addsTo(view, a, c.route) }) {
			if n := view.Node(a.Node); n != nil {
				return "low on " + a.Resource + " on node " + n.Name
			}
		}
	}
	return ""
}

func (b *Broker) addsTo(view *catalog.View, a cluster.Alarm, r *route) bool {
	if a.Node == b.self && a.Resource == cluster.ResourceMemory || a.Node == r.owner.Node {
		return true
	}
	g := view.Group(r.group)
	return g != nil && slices.Contains(g.Members, a.Node)
}

// mustPark reports whether a parcel has to wait for an alarm, or behind others that do.
func (c *Client) mustPark(p *parcel) bool {
	if len(p.chunks) == 0 {
		return false
	}
	return c.broker.alarmFor(p) != "" || c.Blocked()
}

// Blocked reports whether an alarm holds any of the client's publishes. Any goroutine may ask.
func (c *Client) Blocked() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.parked.waiting.len() > 0
}

// park has ship called once no alarm is in the way. It waits while the client is past its allowance.
func (c *Client) park(ctx context.Context, p parcel, ship func(*parcel)) error {
	bytes, lot := p.shrink(), c.broker.parking
	lot.used.Add(int64(bytes))
	c.mu.Lock()
	c.parked.waiting.push(parked{&p, bytes, ship})
	if c.parked.bytes += bytes; c.parked.waiting.len() == 1 {
		c.broker.tasks.Go(c.unpark)
	}
	for c.parked.bytes > parkedBytes || c.parked.bytes > 0 && lot.used.Load() > lot.limit {
		if c.mu.Unlock(); !wait.Pause(ctx, nil, alarmPoll) {
			return context.Cause(ctx)
		}
		c.mu.Lock()
	}
	c.mu.Unlock()
	return nil
}

// unpark ships what is parked as the alarms allow. It outlives the client, but not the session.
func (c *Client) unpark() {
	told := false
	for more := true; more; {
		c.mu.Lock()
		next := *c.parked.waiting.front()
		c.mu.Unlock()
		for reason := c.broker.alarmFor(next.parcel); reason != "" && c.session.ctx.Err() == nil; reason = c.broker.alarmFor(next.parcel) {
			if !told {
				told = true
				c.peer.Blocked(reason)
			}
			wait.Pause(c.session.ctx, nil, alarmPoll)
		}
		next.ship(next.parcel)
		c.broker.parking.Give(next.bytes)
		c.mu.Lock()
		c.parked.waiting.pop()
		c.parked.bytes -= next.bytes
		if more = c.parked.waiting.len() > 0; !more && told {
			c.peer.Unblocked()
		}
		c.mu.Unlock()
	}
}
