package amqp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/queue"
)

const (
	// closeTimeout is how long a client has to take the last frames, and to answer a close.
	closeTimeout = 2 * time.Second
	// methodTimeout bounds the wait for a queue's leader or the catalog. It outlasts any failover.
	methodTimeout = time.Minute
)

var (
	errClosedByClient = errors.New("closed by the client")
	errUnavailable    = catalog.Errorf(catalog.ResourceError, "timed out: a majority of the nodes that hold the queue must be running")
)

// conn is one connection. Its fields are the reader's, unless they say otherwise.
type conn struct {
	server *Server
	socket net.Conn
	ctx    context.Context
	cancel context.CancelCauseFunc
	in     input
	out    output

	// These are fixed once open is set.
	open         atomic.Bool
	about        status.Connection
	client       *dispatch.Client
	hearsBlocked bool

	mu       sync.Mutex // For changing channels, and for others than the reader to read it.
	channels map[uint16]*channel
	recent   *channel
	acked    []*channel // They have acks to pass on.
	// incomplete is the bytes of messages that have begun to arrive, over all channels.
	incomplete int
	cause      wire.MethodID // The method being served.
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{server: s, socket: socket, channels: map[uint16]*channel{}}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.in = input{socket: socket, budget: s.broker.Budget(), frameMax: handshakeFrameMax, spinner: spinner{turn: &s.spinTurn}}
	c.out.init(c)
	return c
}

func (c *conn) serve() {
	go c.out.run()
	err := c.handshake()
	if err == nil {
		c.open.Store(true)
		c.server.Logger.Debug("connection opened", "connection", c.about.Name, "user", c.about.User, "vhost", c.about.Vhost)
		err = c.readFrames()
	}
	c.cancel(err)
	c.close(context.Cause(c.ctx))
}

// Evict implements dispatch.Peer.
func (c *conn) Evict(err *catalog.Error) { c.interrupt(err) }

// interrupt has the reader stop what it is doing and close the connection.
func (c *conn) interrupt(err error) {
	if c.ctx.Err() == nil {
		c.cancel(err)
		_ = c.socket.SetReadDeadline(time.Unix(1, 0))
	}
}

// Blocked implements dispatch.Peer.
func (c *conn) Blocked(reason string) { c.notify(&wire.ConnectionBlocked{Reason: reason}) }

// Unblocked implements dispatch.Peer.
func (c *conn) Unblocked() { c.notify(&wire.ConnectionUnblocked{}) }

func (c *conn) notify(m wire.Method) {
	if c.hearsBlocked {
		c.out.notify(m)
	}
}

func (c *conn) readFrames() error {
	for {
		for {
			f, ok, err := c.in.next()
			if ok {
				err = c.frame(f)
			}
			if err != nil {
				return err
			} else if !ok {
				break
			}
		}
		if err := c.flush(); err != nil {
			return err
		}
		if err := c.in.fill(c.ctx, c.readDeadline()); errors.Is(err, os.ErrDeadlineExceeded) {
			return errSilent
		} else if err != nil {
			return err
		}
	}
}

var errSilent = errors.New("the client missed its heartbeats, or stopped in the middle of a large message")

// stallTimeout is how long a client may be silent while a large message of its own takes up memory.
const stallTimeout = time.Minute

func (c *conn) readDeadline() time.Time {
	patience := time.Duration(c.about.Heartbeat) * time.Second * 5 / 2
	if c.incomplete > 1<<20 {
		patience = min(cmp.Or(patience, stallTimeout), stallTimeout)
	}
	if patience == 0 {
		return time.Time{}
	}
	return time.Now().Add(patience)
}

// flush passes on the acks and then the publishes that have been read, which lets them share a commit.
func (c *conn) flush() error {
	for len(c.acked) > 0 {
		ch := c.acked[len(c.acked)-1]
		var err error
		switch c.acked = c.acked[:len(c.acked)-1]; {
		case ch.closing.Load():
		case ch.acks.Len() == 1 && len(c.acked) == 0:
			err = c.out.borrow(ch.flushAcks)
		default:
			err = ch.flushAcks()
		}
		if err != nil {
			c.cause = wire.IDBasicAck
			if err := ch.fail(err); err != nil {
				return err
			}
		}
	}
	return c.client.Flush(c.ctx)
}

func (c *conn) frame(f wire.Frame) error {
	ch := c.recent
	if ch == nil || ch.number != f.Channel {
		if ch = c.channels[f.Channel]; ch == nil {
			return c.frameOutsideChannels(f)
		}
		c.recent = ch
	}
	if err := ch.frame(f); err != nil {
		return ch.fail(err)
	}
	return nil
}

func (c *conn) frameOutsideChannels(f wire.Frame) error {
	if c.cause = 0; f.Type == wire.FrameHeartbeat && f.Channel == 0 {
		return nil
	}
	if f.Type != wire.FrameMethod {
		return catalog.Errorf(catalog.UnexpectedFrame, "content or a heartbeat on channel %d, which is not open", f.Channel)
	}
	m, err := c.parse(f)
	if err != nil {
		return err
	}
	if f.Channel != 0 {
		return c.openChannel(f.Channel, m)
	}
	switch m.(type) {
	case *wire.ConnectionClose:
		return errClosedByClient
	case *wire.ConnectionUpdateSecret: // A password does not expire, so there is nothing to renew.
		return c.out.send(0, &wire.ConnectionUpdateSecretOK{})
	}
	return catalog.Errorf(catalog.CommandInvalid, "unexpected %s on channel 0", m.ID())
}

func (c *conn) parse(f wire.Frame) (wire.Method, error) {
	c.cause = wire.PeekID(f.Payload)
	m, err := wire.ParseMethod(f.Payload)
	if errors.Is(err, wire.ErrUnknownMethod) {
		return nil, catalog.Errorf(catalog.NotImplemented, "%v", err)
	}
	return m, frameError(err)
}

func frameError(err error) error {
	if err == nil {
		return nil
	}
	return catalog.Errorf(catalog.FrameError, "%v", err)
}

func (c *conn) openChannel(number uint16, m wire.Method) error {
	switch m.(type) {
	case *wire.ChannelOpen:
	case *wire.ChannelCloseOK: // Both sides closed the channel at once.
		return nil
	default:
		return catalog.Errorf(catalog.ChannelError, "expected 'channel.open'")
	}
	if int(number) > c.about.ChannelMax {
		return catalog.Errorf(catalog.NotAllowed, "channel %d is above the negotiated channel_max (%d)", number, c.about.ChannelMax)
	}
	ch := &channel{conn: c, number: number}
	ch.Channel = c.client.Channel(func() { c.out.wake(ch) })
	c.mu.Lock()
	c.channels[number] = ch
	c.mu.Unlock()
	return c.out.send(number, &wire.ChannelOpenOK{})
}

// close gives back what the connection holds, tells the client why it ends, and ends it.
func (c *conn) close(cause error) {
	c.open.Store(false)
	refusal, refused := errors.AsType[*catalog.Error](cause)
	if c.client != nil {
		c.leave(cause, refusal)
	}
	switch log := c.server.Logger.With("connection", c.socket.RemoteAddr().String(), "user", c.about.User); {
	case refused:
		log.Warn("connection closed", "reason", refusal.Text)
		c.out.end(&wire.ConnectionClose{Code: wire.ReplyCode(refusal.Code), Text: replyText(refusal), Cause: c.cause})
		c.in.awaitCloseOK()
	case errors.Is(cause, errClosedByClient):
		log.Debug("connection closed")
		c.out.end(&wire.ConnectionCloseOK{})
	case c.client == nil: // A load balancer's check, most likely.
		log.Debug("connection ended in its handshake", "reason", cause)
		c.out.end(nil)
	default:
		log.Info("connection lost", "reason", cause)
		c.out.end(nil)
	}
	_ = c.socket.Close()
	c.in.release()
}

func (c *conn) leave(cause error, refusal *catalog.Error) {
	patience, verdict := closeTimeout, queue.Requeue
	if errors.Is(cause, errClosedByClient) {
		patience = methodTimeout
	} else if refusal == errShutdown {
		verdict = queue.Restore
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, ch := range c.channels {
		if ch.discardContent(); !ch.closing.Load() {
			_ = ch.flushAcks() // It is too late to report a bad one.
		}
	}
	if err := c.client.Close(ctx, verdict); err != nil {
		c.server.Logger.Debug("connection closed before its last acks committed", "connection", c.about.Name, "error", err)
	}
	for _, ch := range c.channels {
		c.out.finish(ch)
	}
}

func replyText(err *catalog.Error) string {
	return wire.ReplyCode(err.Code).String() + " - " + err.Text
}

func (c *conn) status() status.Connection {
	s := c.about
	s.Blocked, s.BytesIn, s.BytesOut = c.client.Blocked(), c.in.total.Load(), c.out.total.Load()
	c.mu.Lock()
	channels := slices.SortedFunc(maps.Values(c.channels), func(a, b *channel) int { return cmp.Compare(a.number, b.number) })
	c.mu.Unlock()
	for _, ch := range channels {
		described := ch.Status()
		described.Number = ch.number
		s.Channels = append(s.Channels, described)
	}
	return s
}
