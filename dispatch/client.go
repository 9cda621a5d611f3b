package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/queue"
)

// Peer is a client's connection. Its methods may be called from any goroutine, and must not block.
type Peer interface {
	// Blocked and Unblocked say that an alarm holds the client's publishes, and that it no longer does.
	Blocked(reason string)
	Unblocked()
	// Evict says that the connection must close.
	Evict(err *catalog.Error)
}

// Identity is who a client is, and what it can do.
type Identity struct {
	User, Vhost string
	// CancelNotify says that it understands the broker's cancelling a consumer.
	CancelNotify bool
	RoundTrip    time.Duration
}

// Client is one connection's standing with the broker. Its methods, and its
// channels' but for Drain, are for one goroutine: the connection's reader.
type Client struct {
	Identity
	broker  *Broker
	session *session
	peer    Peer
	owner   catalog.Owner
	// The catalog indexes that made its user and vhost.
	userCreated, vhostCreated uint64

	router    catalog.Router
	account   account
	staged    []*Channel // They have publishes to flush.
	exclusive []catalog.QueueID

	mu       sync.Mutex
	channels map[*Channel]struct{}
	parked   parking
}

// Connect admits a client that has logged in.
func (b *Broker) Connect(id Identity, peer Peer) (*Client, error) {
	s, err := b.serving()
	if err != nil {
		return nil, err
	}
	c := &Client{
		Identity: id, broker: b, session: s, peer: peer, account: account{budget: b.budget},
		owner: catalog.Owner{Session: s.Session, Conn: b.serials.Add(1)}, channels: map[*Channel]struct{}{},
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Under the lock, so that the session's end or a deletion either is seen here or finds the client.
	view := b.View()
	switch {
	case s.ctx.Err() != nil:
		return nil, errNoSession
	case view.Vhost(id.Vhost) == nil:
		return nil, catalog.Errorf(catalog.NotAllowed, "vhost %s not found", id.Vhost)
	case !view.MayOpen(id.User, id.Vhost):
		return nil, catalog.Errorf(catalog.NotAllowed, "access to vhost '%s' refused for user '%s'", id.Vhost, id.User)
	}
	c.userCreated, c.vhostCreated, s.clients[c] = view.User(id.User).Created, view.Vhost(id.Vhost).Created, struct{}{}
	return c, nil
}

// Owner identifies the client to its exclusive queues.
func (c *Client) Owner() catalog.Owner { return c.owner }

func (c *Client) stillAllowed(view *catalog.View) *catalog.Error {
	if u := view.User(c.User); u == nil || u.Created != c.userCreated {
		return catalog.Errorf(catalog.ConnectionForced, "user '%s' is deleted", c.User)
	}
	if v := view.Vhost(c.Vhost); v == nil || v.Created != c.vhostCreated {
		return catalog.Errorf(catalog.ConnectionForced, "vhost '%s' is deleted", c.Vhost)
	}
	return nil
}

// Permit checks the client's access to a queue or an exchange, which kind names.
func (c *Client) Permit(access catalog.Access, kind, name string) error {
	if c.broker.View().Permits(c.User, c.Vhost, access, name) {
		return nil
	}
	if name == "" {
		name = "amq.default"
	}
	return catalog.Errorf(catalog.AccessRefused, "%s access to %s '%s' in vhost '%s' refused for user '%s'", access, kind, name, c.Vhost, c.User)
}

// PermitTopic checks the client's use of a routing key with an exchange.
func (c *Client) PermitTopic(access catalog.Access, exchange, key string) error {
	if c.broker.View().PermitsTopic(c.User, c.Vhost, exchange, access, key) {
		return nil
	}
	return catalog.Errorf(catalog.AccessRefused, "%s access to topic '%s' in exchange '%s' in vhost '%s' refused for user '%s'", access, key, exchange, c.Vhost, c.User)
}

func (c *Client) allChannels() []*Channel {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.channels))
}

func (c *Client) wakeChannels() {
	for _, ch := range c.allChannels() {
		ch.wake()
	}
}

// Close closes the client's channels and deletes its exclusive queues. All of
// that goes on if ctx ends first. What the channels hold comes back with the
// given verdict: Requeue, or Restore if the close is the broker's doing.
func (c *Client) Close(ctx context.Context, v queue.Verdict) error {
	err := c.Flush(ctx)
	var waits []<-chan struct{}
	for _, ch := range c.allChannels() {
		waits = append(waits, ch.leave(v)...)
	}
	if len(c.exclusive) > 0 {
		waits = append(waits, c.broker.forgetNow(c.exclusive...))
	}
	c.account.receiving = 0
	c.account.settle()
	c.session.mu.Lock()
	delete(c.session.clients, c)
	c.session.mu.Unlock()
	return errors.Join(err, c.awaitAll(ctx, waits))
}

func (c *Client) awaitAll(ctx context.Context, waits []<-chan struct{}) error {
	for _, done := range waits {
		select {
		case <-done:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.session.ctx.Done():
			return context.Cause(c.session.ctx)
		}
	}
	return nil
}
