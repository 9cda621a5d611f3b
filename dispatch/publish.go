package dispatch

import (
	"bytes"
	"context"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/queue/message"
)

// MaxBodyBytes is the size of the largest message body.
const MaxBodyBytes = 128 << 20

const (
	// stageBytes is how much a channel gathers before it is flushed within one read.
	stageBytes = 1 << 20
	// maxRemembered bounds the routing results that a channel remembers, counted in keys and queues.
	maxRemembered = 2048
)

// publisher is a channel's state for publishing.
type publisher struct {
	stage      stage
	staged     bool   // The channel is in its client's list.
	published  uint64 // Messages so far, or since confirm.select.
	confirming bool
	unflushed  status.Traffic
	sent       ties

	// Where messages go, as of one view of the catalog and for one exchange.
	viewIndex    uint64
	exchange     *catalog.Exchange
	destinations map[string]*destination
	remembered   int
	last         *destination
}

type destination struct {
	key  string
	legs []leg
}

// Publish routes a message, and reports whether any queue takes it. It is sent
// by the next Flush. large, unless it is nil, is the body; the call ends it.
// The message is copied.
func (ch *Channel) Publish(ctx context.Context, m *message.Message, large *Body) (routed bool, err error) {
	var it item
	it.Exchange, it.Key, it.Properties, it.Body = m.Exchange, m.Key, m.Properties, m.Body // Copying the struct whole stalls on the caller's stores.
	it.large, it.tag = large, ch.published+1
	legs, routed, err := ch.route(ctx, &it)
	if len(legs) > 0 {
		ch.stage.add(legs, &it)
	} else if large != nil {
		large.release()
	}
	if err != nil {
		return false, err
	}
	if ch.published, ch.unflushed.Published = it.tag, ch.unflushed.Published+1; !routed {
		ch.unflushed.Unroutable++
	}
	if !ch.staged {
		ch.staged, ch.client.staged = true, append(ch.client.staged, ch)
	}
	switch {
	case ch.tx != nil:
		err = ch.tx.grew(ch)
	case len(legs) > 0 && ch.stage.bytes >= stageBytes: // A return has to be queued before its confirm.
		err = ch.client.Flush(ctx)
	}
	return routed, err
}

// route checks a message and finds its queues. The broker itself takes some messages, which have none.
func (ch *Channel) route(ctx context.Context, it *item) (legs []leg, routed bool, err error) {
	var p message.Properties
	extraKeys, err := ch.inspect(it, &p)
	if err != nil {
		return nil, false, err
	}
	if string(it.Exchange) == catalog.FlowExchange {
		return nil, true, ch.updateFlow(string(it.Key), p.Headers)
	}
	view := ch.client.broker.View()
	if ch.exchange == nil || view.Index() != ch.viewIndex || ch.exchange.Name != string(it.Exchange) {
		if err := ch.useExchange(view, string(it.Exchange)); err != nil {
			return nil, false, err
		}
	}
	d := ch.last
	if d == nil || d.key != string(it.Key) {
		d = ch.destinations[string(it.Key)]
	}
	if d != nil && extraKeys == nil {
		ch.last = d
		return d.legs, len(d.legs) > 0, nil
	}
	if len(it.Exchange) == 0 && bytes.HasPrefix(it.Key, []byte(replyAddressPrefix)) {
		if routed = ch.publishReply(ctx, it); extraKeys == nil {
			return nil, routed, nil
		}
	}

	d = &destination{key: string(it.Key)}
	if ch.exchange.Type == catalog.Topic {
		for _, key := range append(extraKeys, d.key) {
			if err := ch.client.PermitTopic(catalog.Write, ch.exchange.Name, key); err != nil {
				return nil, false, err
			}
		}
	}
	queues, byKey := ch.client.router.Route(view, ch.exchange, it.Key, extraKeys, p.Headers)
	if d.legs = ch.client.session.legsOf(queues); byKey && extraKeys == nil {
		ch.remember(d, len(queues))
	}
	return d.legs, routed || len(d.legs) > 0, nil
}

func (ch *Channel) remember(d *destination, queues int) {
	if ch.last != nil { // A channel that uses one key needs no map.
		if ch.remembered += 1 + queues; ch.destinations == nil || ch.remembered > maxRemembered {
			ch.destinations, ch.remembered = map[string]*destination{ch.last.key: ch.last}, 1+queues
		}
		ch.destinations[d.key] = d
	}
	ch.last = d
}

func (ch *Channel) useExchange(view *catalog.View, name string) error {
	c := ch.client
	ch.exchange, ch.destinations, ch.last = nil, nil, nil
	if err := c.Permit(catalog.Write, "exchange", name); err != nil {
		return err
	}
	x := view.Exchange(c.Vhost, name)
	if x == nil {
		return catalog.NoExchange(c.Vhost, name)
	}
	if x.Internal {
		return catalog.Errorf(catalog.AccessRefused, "cannot publish to internal exchange '%s' in vhost '%s'", name, c.Vhost)
	}
	ch.exchange, ch.viewIndex = x, view.Index()
	return nil
}

// inspect checks a message's properties, and takes from them what queues need.
func (ch *Channel) inspect(it *item, p *message.Properties) (extraKeys []string, err error) {
	if err := p.Parse(it.Properties); err != nil {
		return nil, catalog.Errorf(catalog.FrameError, "%v", err)
	}
	if it.ttl, err = p.TTL(); err == nil && len(p.Headers) > 0 {
		extraKeys, err = p.ExtraKeys()
	}
	if err != nil {
		return nil, catalog.Errorf(catalog.PreconditionFailed, "%v", err)
	}
	if c := ch.client; p.Has(message.FlagUserID) && string(p.UserID) != c.User {
		if u := c.broker.View().User(c.User); u == nil || !u.HasTag("impersonator") {
			return nil, catalog.Errorf(catalog.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", p.UserID, c.User)
		}
	}
	if it.priority = p.Priority; string(p.ReplyTo) == ReplyToQueue {
		err = ch.addressReply(it, p)
	}
	return extraKeys, err
}

// Flush sends what the client's channels have published. It waits while too
// much is on its way, which slows the client through TCP.
func (c *Client) Flush(ctx context.Context) (err error) {
	for i, ch := range c.staged {
		if c.staged[i], ch.staged = nil, false; ch.tx == nil {
			if failed := ch.flush(ctx); failed != nil {
				err = failed
			}
		}
	}
	c.staged = c.staged[:0]
	c.account.settle()
	return err
}

func (ch *Channel) flush(ctx context.Context) error {
	p := ch.stage.take()
	ch.mu.Lock()
	ch.count(ch.unflushed)
	if ch.unflushed = (status.Traffic{}); ch.confirming {
		ch.confirmLater(&p, ch.published)
	}
	ch.mu.Unlock()
	if ch.client.mustPark(&p) {
		return ch.client.park(ctx, p, func(p *parcel) { ch.tie(p.ship(nil)) })
	}
	ch.sent = p.ship(ch.sent[:0])
	ch.tie(ch.sent)
	return nil
}

func (ch *Channel) tie(sent ties) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	for _, t := range sent {
		ch.ties.to(t.route).see(t.last)
	}
}
