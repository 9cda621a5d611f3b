package amqp

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch"
	"github.com/roostmq/roost/dispatch/status"
)

// Config describes the server to its clients.
type Config struct {
	Version string // Roost's own.
	Logger  *slog.Logger
}

// Server serves AMQP on any number of listeners.
type Server struct {
	Config
	broker   *dispatch.Broker
	spinTurn sync.Mutex

	mu       sync.Mutex
	conns    map[*conn]struct{}
	stopping bool
	serving  sync.WaitGroup
}

// acceptPause is the wait after a failed accept, such as for want of descriptors.
const acceptPause = 100 * time.Millisecond

var errShutdown = catalog.Errorf(catalog.ConnectionForced, "broker forced connection closure with reason 'shutdown'")

// NewServer returns a server that has no listener yet.
func NewServer(broker *dispatch.Broker, cfg Config) *Server {
	return &Server{Config: cfg, broker: broker, conns: map[*conn]struct{}{}}
}

// Serve accepts connections until the listener is closed.
func (s *Server) Serve(l net.Listener) error {
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return err
		} else if err != nil {
			s.Logger.Warn("cannot accept an AMQP connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		s.start(newConn(s, socket))
	}
}

func (s *Server) start(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		_ = c.socket.Close()
		return
	}
	s.conns[c] = struct{}{}
	s.serving.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	})
}

func (s *Server) allConns() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

// Shutdown closes every connection with a reason, and waits until what they held is back in its queues.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	for _, c := range s.allConns() {
		c.Evict(errShutdown)
	}
	done := make(chan struct{})
	go func() {
		s.serving.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		for _, c := range s.allConns() {
			_ = c.socket.Close()
		}
		return ctx.Err()
	}
}

// Connections describes the open connections.
func (s *Server) Connections() (list []status.Connection) {
	for _, c := range s.allConns() {
		if c.open.Load() {
			list = append(list, c.status())
		}
	}
	return list
}

// CloseConnection closes a connection for an operator, and reports whether there was one of that name.
func (s *Server) CloseConnection(name, reason string) bool {
	for _, c := range s.allConns() {
		if c.open.Load() && c.about.Name == name {
			c.Evict(catalog.Errorf(catalog.ConnectionForced, "%s", reason))
			return true
		}
	}
	return false
}
