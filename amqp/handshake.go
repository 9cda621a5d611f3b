package amqp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/dispatch"
	"github.com/roostmq/roost/internal/wait"
)

// What the server offers in connection.tune: RabbitMQ's defaults.
const (
	channelMax = 2047
	frameMax   = 128 << 10
	heartbeat  = 60
)

const (
	handshakeTimeout  = 10 * time.Second
	handshakeFrameMax = 32 << 10
	// readyTimeout is how long a new client waits for a node that is starting.
	readyTimeout = 5 * time.Second
	// compatibleVersion is the RabbitMQ that the server passes for. Clients such
	// as Celery choose their features by the product and its version.
	compatibleVersion = "4.2.0"
)

var capabilities = field.Table{
	"authentication_failure_close": true,
	"basic.nack":                   true,
	"connection.blocked":           true,
	"consumer_cancel_notify":       true,
	"consumer_priorities":          true,
	"direct_reply_to":              true,
	"exchange_exchange_bindings":   true,
	"per_consumer_qos":             true,
	"publisher_confirms":           true,
}

// greeting is the state of a handshake.
type greeting struct {
	*conn
	deadline  time.Time
	roundTrip time.Duration
	can       field.Table // The client's capabilities.
}

func (c *conn) handshake() error {
	g := &greeting{conn: c, deadline: time.Now().Add(handshakeTimeout)}
	if err := c.socket.SetWriteDeadline(g.deadline); err != nil { // TLS writes while it reads.
		return err
	}
	for _, step := range []func() error{g.protocol, g.login, g.tune, g.openVhost} {
		if err := step(); err != nil {
			return err
		}
	}
	return c.socket.SetWriteDeadline(time.Time{})
}

func (g *greeting) protocol() error {
	for len(g.in.unread) < len(wire.ProtocolHeader) {
		if err := g.in.fill(g.ctx, g.deadline); err != nil {
			return err
		}
	}
	header := string(g.in.unread[:len(wire.ProtocolHeader)])
	// The second is how 0-9 spells it, which old Python clients still send.
	if g.in.unread = g.in.unread[len(header):]; header != wire.ProtocolHeader && header != "AMQP\x01\x01\x00\x09" {
		return errors.Join(fmt.Errorf("unsupported protocol header %q", header), g.out.add(func(b []byte) []byte { return append(b, wire.ProtocolHeader...) }))
	}
	a := &g.about
	a.Peer, a.Local, a.Since = g.socket.RemoteAddr().String(), g.socket.LocalAddr().String(), time.Now()
	_, a.TLS = g.socket.(*tls.Conn)
	a.Name = a.Peer + " -> " + a.Local
	return nil
}

// ask sends a method, unless it is nil, and waits for an answer of type T.
func ask[T wire.Method](g *greeting, m wire.Method) (answer T, err error) {
	start := time.Now()
	if m != nil {
		if err := g.out.send(0, m); err != nil {
			return answer, err
		}
	}
	f := wire.Frame{Type: wire.FrameHeartbeat}
	for f.Type == wire.FrameHeartbeat {
		if f, err = g.in.frame(g.ctx, g.deadline); err != nil {
			return answer, err
		}
	}
	if took := time.Since(start); m != nil {
		g.roundTrip = min(cmp.Or(g.roundTrip, took), took)
	}
	if f.Type != wire.FrameMethod || f.Channel != 0 {
		return answer, catalog.Errorf(catalog.UnexpectedFrame, "expected %s on channel 0", answer.ID())
	}
	got, err := g.parse(f)
	if err != nil {
		return answer, err
	}
	answer, ok := got.(T)
	if got.ID() == wire.IDConnectionClose {
		return answer, errClosedByClient
	} else if !ok {
		return answer, catalog.Errorf(catalog.CommandInvalid, "expected %s, got %s", answer.ID(), got.ID())
	}
	return answer, nil
}

func (g *greeting) login() error {
	ok, err := ask[*wire.ConnectionStartOK](g, &wire.ConnectionStart{
		VersionMinor: 9, Mechanisms: "PLAIN AMQPLAIN", Locales: "en_US",
		ServerProperties: field.Table{
			"product": "RabbitMQ", "version": compatibleVersion, "platform": "Roost " + g.server.Version, "roost_version": g.server.Version,
			"information": "This is Roost, a broker that is compatible with RabbitMQ.", "capabilities": capabilities,
			"cluster_name": g.server.broker.View().ClusterName(), "copyright": "Copyright the Roost authors",
		},
	})
	if err != nil {
		return err
	}
	g.can, _ = ok.ClientProperties["capabilities"].(field.Table)
	user, password, known := credentials(ok.Mechanism, ok.Response)
	if !known {
		return catalog.Errorf(catalog.CommandInvalid, "unknown authentication mechanism '%s': use PLAIN or AMQPLAIN", ok.Mechanism)
	}
	if err := g.awaitReady(); err != nil {
		return err
	}
	g.about.User, g.about.Mechanism, g.about.ClientProperties = user[:min(len(user), catalog.MaxNameBytes)], ok.Mechanism, ok.ClientProperties.Encode()
	var refusal *catalog.Error
	if g.server.broker.View().Authenticate(user, password) == nil {
		refusal = catalog.Errorf(catalog.AccessRefused, "Login was refused using authentication mechanism %s", ok.Mechanism)
	} else if peer, _ := netip.ParseAddrPort(g.about.Peer); user == "guest" && !peer.Addr().IsLoopback() {
		refusal = catalog.Errorf(catalog.AccessRefused, "user 'guest' can only connect via localhost")
	}
	switch {
	case refusal == nil:
		return nil
	case g.has("authentication_failure_close"):
		return refusal
	}
	g.server.Logger.Warn("connection closed", "connection", g.about.Peer, "user", g.about.User, "reason", refusal.Text)
	return errors.New(refusal.Text)
}

func (g *greeting) has(capability string) bool {
	on, _ := g.can[capability].(bool)
	return on
}

func credentials(mechanism, response string) (user, password string, known bool) {
	switch mechanism {
	case "PLAIN":
		if parts := strings.SplitN(response, "\x00", 3); len(parts) == 3 {
			user, password = parts[1], parts[2]
		}
	case "AMQPLAIN":
		table, _ := field.Raw(response).Decode()
		user, _ = table["LOGIN"].(string)
		password, _ = table["PASSWORD"].(string)
	default:
		return "", "", false
	}
	return user, password, true
}

func (g *greeting) awaitReady() error {
	for start := time.Now(); ; {
		err := g.server.broker.Ready()
		if err == nil {
			return nil
		}
		if errors.Is(err, cluster.ErrDrained) || time.Since(start) > readyTimeout {
			return notServing(err)
		}
		if !wait.Pause(g.ctx, nil, 20*time.Millisecond) {
			return context.Cause(g.ctx)
		}
	}
}

func notServing(err error) *catalog.Error {
	return catalog.Errorf(catalog.ConnectionForced, "this node cannot serve now: %v; connect to another node", err)
}

func (g *greeting) tune() error {
	ok, err := ask[*wire.ConnectionTuneOK](g, &wire.ConnectionTune{ChannelMax: channelMax, FrameMax: frameMax, Heartbeat: heartbeat})
	if err != nil {
		return err
	}
	// A client that answers 0 sets no limit of its own.
	a := &g.about
	a.ChannelMax, a.FrameMax, a.Heartbeat = cmp.Or(int(ok.ChannelMax), channelMax), cmp.Or(int(ok.FrameMax), frameMax), int(ok.Heartbeat)
	if a.FrameMax < wire.MinFrameMax || a.FrameMax > frameMax {
		return catalog.Errorf(catalog.NotAllowed, "negotiated frame_max = %d is not between %d and %d", a.FrameMax, wire.MinFrameMax, frameMax)
	}
	if a.ChannelMax > channelMax {
		return catalog.Errorf(catalog.NotAllowed, "negotiated channel_max = %d is above %d", a.ChannelMax, channelMax)
	}
	// Like RabbitMQ, the server forgives a client that does not count a frame's overhead.
	g.in.frameMax, g.out.frameMax = a.FrameMax+wire.FrameOverhead, a.FrameMax
	if a.Heartbeat > 0 {
		g.out.beat(time.Duration(a.Heartbeat) * time.Second / 2)
	}
	return nil
}

func (g *greeting) openVhost() error {
	open, err := ask[*wire.ConnectionOpen](g, nil)
	if err != nil {
		return err
	}
	g.about.Vhost, g.hearsBlocked = open.Vhost, g.has("connection.blocked")
	id := dispatch.Identity{User: g.about.User, Vhost: open.Vhost, CancelNotify: g.has("consumer_cancel_notify"), RoundTrip: g.roundTrip}
	if g.client, err = g.server.broker.Connect(id, g.conn); err != nil {
		return refusalOf(err)
	}
	return g.out.send(0, &wire.ConnectionOpenOK{})
}

// refusalOf gives a reply code to an error that is not the client's fault.
func refusalOf(err error) *catalog.Error {
	if refusal, ok := errors.AsType[*catalog.Error](err); ok {
		return refusal
	}
	return notServing(err)
}
