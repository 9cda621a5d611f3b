package survey

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
)

var (
	askClients = question[Filter, []Connection]("survey.clients")
	askClose   = question[closing, int]("survey.close")
)

// watchTime is how long the rates of clients are kept after someone asked for them.
const watchTime = 2 * time.Minute

// Filter selects connections. Its empty fields select all.
type Filter struct {
	Name, User, Vhost string
	Queue             catalog.QueueID // They consume from this queue.
}

func (f Filter) selects(c *status.Connection) bool {
	consumes := func(ch status.Channel) bool {
		return slices.ContainsFunc(ch.Consumers, func(c status.Consumer) bool { return c.Queue == f.Queue })
	}
	return cmp.Or(f.Name, c.Name) == c.Name && cmp.Or(f.User, c.User) == c.User && cmp.Or(f.Vhost, c.Vhost) == c.Vhost &&
		(f.Queue == 0 || slices.ContainsFunc(c.Channels, consumes))
}

// Connection is a client's connection to some node.
type Connection struct {
	status.Connection
	Node     string
	Bytes    Reading
	Messages []Reading // Of each of Channels.
}

// Connections returns the selected connections of all nodes, by vhost and name.
func (s *Survey) Connections(ctx context.Context, filter Filter) (found []*Connection, missing Missing) {
	missing = askClients.askAll(ctx, s.node, filter, func(from *catalog.Node, connections []Connection) bool {
		for i := range connections {
			connections[i].Node = from.Name
			found = append(found, &connections[i])
		}
		return false
	})
	slices.SortFunc(found, func(a, b *Connection) int {
		return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Node, b.Node))
	})
	return found, missing
}

func (s *Survey) answerClients(_ context.Context, filter Filter) (found []Connection, _ error) {
	if s.watch.renew(time.Now()) {
		s.recordSockets(time.Now())
	}
	connections, now := s.clients.Connections(), time.Now()
	for i := range connections {
		if c := &connections[i]; filter.selects(c) {
			described := Connection{Connection: *c, Bytes: s.sockets.read(socketOf(c, 0), byteFigures(c), now, 0)}
			for _, ch := range c.Channels {
				reading := s.sockets.read(socketOf(c, ch.Number), trafficFigures(ch.Traffic), now, 0)
				for i, rate := range reading.Rates {
					reading.Rates[i] = max(0, rate) // The number may have belonged to an earlier channel.
				}
				described.Messages = append(described.Messages, reading)
			}
			found = append(found, described)
		}
	}
	return found, nil
}

// A socket is one of a connection's channels, or with 0 the connection itself.
type socket struct {
	connection string
	channel    uint16
}

func socketOf(c *status.Connection, channel uint16) subject[socket] {
	return subject[socket]{socket{c.Name, channel}, uint64(c.Since.UnixNano())}
}

func byteFigures(c *status.Connection) Figures {
	return Figures{BytesIn: c.BytesIn, BytesOut: c.BytesOut}
}

// A watch says whether anyone has asked about clients lately. Visiting
// thousands of idle connections at every tick is not worth it otherwise.
type watch struct {
	mu    sync.Mutex
	until time.Time
}

func (w *watch) renew(now time.Time) (began bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	began, w.until = now.After(w.until), now.Add(watchTime)
	return began
}

func (w *watch) on(now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return now.Before(w.until)
}

func (s *Survey) recordSockets(now time.Time) {
	if !s.watch.on(now) {
		s.sockets.forget()
		return
	}
	connections := s.clients.Connections()
	s.sockets.record(now, func(yield func(subject[socket], Figures) bool) {
		for i := range connections {
			c := &connections[i]
			if !yield(socketOf(c, 0), byteFigures(c)) {
				return
			}
			for _, ch := range c.Channels {
				if !yield(socketOf(c, ch.Number), trafficFigures(ch.Traffic)) {
					return
				}
			}
		}
	})
}

type closing struct {
	Filter Filter
	Reason string
}

// CloseConnections closes the selected connections on all nodes, and counts them.
func (s *Survey) CloseConnections(ctx context.Context, filter Filter, reason string) (closed int, missing Missing) {
	missing = askClose.askAll(ctx, s.node, closing{filter, reason}, func(_ *catalog.Node, n int) bool {
		closed += n
		return false
	})
	return closed, missing
}

func (s *Survey) answerClose(_ context.Context, asked closing) (closed int, _ error) {
	for _, c := range s.clients.Connections() {
		if asked.Filter.selects(&c) && s.clients.CloseConnection(c.Name, asked.Reason) {
			closed++
		}
	}
	return closed, nil
}
