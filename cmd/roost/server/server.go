package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/roostmq/roost/admin"
	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/amqp"
	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/dispatch"
)

// Each step of Stop that waits for others has its own time, so that a stuck
// client cannot use up the handover's.
const (
	shutdownTimeout = 5 * time.Second
	handoverTimeout = 5 * time.Second
)

// Config describes a node.
type Config struct {
	// Cluster holds the node's name, data directory, file system, logger and
	// limits. An empty Name means the one it had before, or at first the host's.
	// Start puts the default vhost and user ahead of any Seed.
	Cluster cluster.Config
	Listen  Addrs
	// TLS is for the AMQPS and HTTPS listeners.
	TLS *tls.Config
	// Proxies are the peers whose connections carry the PROXY protocol.
	Proxies []netip.Prefix
	// Definitions, if set, are imported before the node is ready.
	Definitions *definitions.Document
	// DefaultUser and DefaultPass are a new cluster's administrator. Empty means guest.
	DefaultUser, DefaultPass string
	// ConsumerTimeout is how long a consumer may hold a delivery. Zero is no limit.
	ConsumerTimeout time.Duration
}

// Server is a running node.
type Server struct {
	Node   *cluster.Node
	Broker *dispatch.Broker
	// Addrs is where the node listens, with any port 0 resolved.
	Addrs Addrs

	log       *slog.Logger
	amqp      *amqp.Server
	web       *admin.Server
	debug     *http.Server
	listeners []listener
	importing atomic.Bool

	failed   chan error
	stopping chan struct{}
	running  sync.WaitGroup
	stopOnce sync.Once
	stopErr  error
}

// Start opens the node's data and listeners. It does not wait for the cluster: see Ready.
func Start(config Config) (*Server, error) {
	member, err := config.member()
	if err != nil {
		return nil, err
	}
	// The data directory's lock comes before the ports, so that a second
	// process on the same data is told about the data.
	node, err := cluster.Open(member)
	if err != nil {
		return nil, err
	}
	s := &Server{Node: node, log: member.Logger, failed: make(chan error, 1), stopping: make(chan struct{})}
	s.Broker = dispatch.New(node, dispatch.Config{
		MemoryLimit:     member.MemoryLimit,
		ConsumerTimeout: config.ConsumerTimeout,
		Logger:          s.log,
	})
	s.amqp = amqp.NewServer(s.Broker, amqp.Config{Version: member.Version, Logger: s.log})
	gatherer, _ := member.Registerer.(prometheus.Gatherer)
	s.web = admin.NewServer(admin.Config{
		Node: node, Broker: s.Broker, Clients: s.amqp, Name: member.Name, Version: member.Version, Secret: member.Secret,
		Listeners: s.clientListeners, TLS: config.TLS, Gatherer: gatherer, Logger: s.log,
	})
	s.web.Handler = s.gateReadiness(s.web.Handler)
	s.importing.Store(config.Definitions != nil)
	s.debug = newDebugServer()

	if err := s.start(config, member); err != nil {
		s.closeListeners()
		return nil, errors.Join(err, s.closeNode())
	}
	return s, nil
}

// member completes the cluster's part of the configuration.
func (c Config) member() (member cluster.Config, err error) {
	member = c.Cluster
	if member.FS == nil {
		member.FS = vfs.Default
	}
	if member.Logger == nil {
		member.Logger = slog.New(slog.DiscardHandler)
	}
	if member.Registerer == nil {
		member.Registerer = prometheus.NewRegistry()
	}
	member.Seed = append(seed(c.DefaultUser, c.DefaultPass), member.Seed...)
	if member.Name == "" {
		member.Name, err = defaultName(member)
	}
	return member, err
}

func (s *Server) start(config Config, member cluster.Config) error {
	if err := rememberName(member); err != nil {
		return fmt.Errorf("save the node's name: %w", err)
	}
	if err := s.listen(config); err != nil {
		return err
	}
	if err := s.Node.Start(s.Broker); err != nil {
		return err
	}
	s.log.Info("node started", "node", member.Name, "version", member.Version, "data", member.DataDir, "memory_limit", member.MemoryLimit)
	for _, l := range s.listeners {
		s.log.Info("listening", "for", l.purpose, "addr", l.Addr().String())
		s.running.Go(func() {
			if err := l.serve(l.Listener); err != nil && !errors.Is(err, net.ErrClosed) {
				s.fail(fmt.Errorf("%s listener: %w", l.purpose, err))
			}
		})
	}
	ctx, cancel := context.WithCancel(context.Background())
	if config.Definitions != nil {
		s.running.Go(func() { s.importDefinitions(ctx, config.Definitions) })
	}
	s.running.Go(func() {
		defer cancel()
		select {
		case err := <-s.Node.Failed():
			s.fail(err)
		case <-s.stopping:
		}
	})
	return nil
}

// Ready returns nil once the node can serve clients, and otherwise says why not.
func (s *Server) Ready() error {
	if s.importing.Load() {
		return cmp.Or(s.Broker.Ready(), errImporting)
	}
	return s.Broker.Ready()
}

// Failed yields the first error after which the node cannot go on. The caller then calls Stop.
func (s *Server) Failed() <-chan error { return s.failed }

func (s *Server) fail(err error) {
	select {
	case <-s.stopping:
		return
	default:
	}
	select {
	case s.failed <- err:
	default:
	}
}

// Stop closes the clients' connections, hands the node's leaderships to other
// nodes, and closes its data. Calling it again returns the same result.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		s.log.Info("stopping")
		close(s.stopping)
		s.closeListeners() // From here /readyz fails, and load balancers send clients elsewhere.
		s.attempt("close AMQP connections", shutdownTimeout, s.amqp.Shutdown)
		s.attempt("hand over leadership", handoverTimeout, s.Node.Handover)
		s.stopErr = s.closeNode()
		s.running.Wait()
		s.log.Info("stopped")
	})
	return s.stopErr
}

// attempt runs a step whose failure loses nothing: the cluster treats it as a crash.
func (s *Server) attempt(step string, timeout time.Duration, do func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := do(ctx); err != nil {
		s.log.Warn("could not "+step, "error", err)
	}
}

func (s *Server) closeNode() error {
	err := s.Node.Close()
	s.Broker.Close()
	return err
}
