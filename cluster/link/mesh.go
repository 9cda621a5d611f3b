package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/wait"
)

// ID names a node.
type ID = catalog.NodeID

// ErrDown means that there is no link to the node, or that it broke before
// the answer came.
var ErrDown = errors.New("the link to the node is down")

// Config describes this node's end of the mesh.
type Config struct {
	ID ID
	// Boot counts the node's starts, so that old gossip cannot undo a new address.
	Boot uint64
	// Cluster is the cluster's id, or zero if the node has none yet.
	Cluster uint64
	// Secret is what nodes prove to each other. Without one no port is opened.
	Secret string
	// Addr is where gossip listens; links use the next port.
	Addr      string
	Advertise string
	// Seeds are the gossip addresses at which to look for other nodes.
	Seeds []string
	// Silence is how long a link may say nothing before it is closed.
	Silence time.Duration
	// Dial opens TCP connections; nil means net.Dialer.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// Sent counts bytes written.
	Sent   func(bytes int)
	Logger *slog.Logger
}

// Handler hears what the mesh receives. Only Serve and ServeStream may block.
type Handler interface {
	// Serve answers a call, on its own goroutine. It may keep req. ctx ends with the link.
	Serve(ctx context.Context, from ID, method uint8, req []byte) ([]byte, error)
	// ServeStream reads a stream, which is closed when it returns.
	ServeStream(ctx context.Context, from ID, s *Stream)
	// Receive gets the data lane's messages in order. msg is valid only during the call.
	Receive(from ID, msg []byte)
	// LinkUp comes between an old link's last Receive and a new one's first.
	LinkUp(peer ID)
	// Changed says that a link went up or down, a port refused, or a notice changed.
	Changed()
	// Answered says that a peer answered a ping.
	Answered()
}

// Mesh keeps a link to every other node.
type Mesh struct {
	cfg      Config
	handler  Handler
	tls      *tls.Config
	listener net.Listener
	gossip   *memberlist.Memberlist
	addr     string // Of the link port, as others reach it.
	cluster  atomic.Uint64
	notice   atomic.Pointer[[]byte]
	warned   atomic.Int64

	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu      sync.Mutex // Orders changes to peers, which is replaced and never edited.
	started bool
	peers   atomic.Pointer[map[ID]*peer]
}

var processStart = time.Now()

// Now reads the monotonic clock that the mesh's times are on.
func Now() time.Duration { return time.Since(processStart) }

// Listen opens the ports. Nothing reaches the handler before Start.
func Listen(cfg Config, handler Handler) (*Mesh, error) {
	m := &Mesh{cfg: cfg, handler: handler}
	if m.cfg.Dial == nil {
		m.cfg.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		}
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.cluster.Store(cfg.Cluster)
	m.notice.Store(new([]byte))
	m.peers.Store(&map[ID]*peer{})
	if cfg.Secret == "" {
		return m, nil
	}
	bind, err := net.ResolveTCPAddr("tcp", cfg.Addr)
	if err != nil {
		return nil, fmt.Errorf("cluster address: %w", err)
	}
	if bind.Port < 1 || bind.Port > 65534 {
		return nil, fmt.Errorf("cluster address %q: the port must be 1 to 65534, as the next one is used too", cfg.Addr)
	}
	if m.tls, err = newTLSConfig(cfg.Secret); err != nil {
		return nil, err
	}
	if m.listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: bind.IP, Port: bind.Port + 1}); err != nil {
		return nil, fmt.Errorf("open the cluster link port: %w", err)
	}
	if err := m.listenGossip(bind); err != nil {
		return nil, errors.Join(err, m.listener.Close())
	}
	return m, nil
}

// Start begins to find, accept and dial other nodes.
func (m *Mesh) Start() {
	if m.listener == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.started = true
	for _, p := range *m.peers.Load() {
		m.tasks.Go(p.maintain)
	}
	m.tasks.Go(m.accept)
	m.tasks.Go(m.watch)
	for _, seed := range m.cfg.Seeds {
		m.tasks.Go(func() { m.join(seed) })
	}
}

// Close breaks every link and waits for the handler's calls to return.
func (m *Mesh) Close() error {
	var err error
	if m.listener != nil {
		// The port closes first, so that peers who see their links break are refused.
		err = errors.Join(m.listener.Close(), m.gossip.Shutdown())
	}
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.tasks.Wait()
	return err
}

// SetCluster records the cluster that this node now belongs to, and drops the
// links to nodes of any other.
func (m *Mesh) SetCluster(id uint64) {
	m.cluster.Store(id)
	for _, p := range *m.peers.Load() {
		if l := p.link.Load(); l != nil && m.foreign(l.cluster.Load()) {
			l.close(errForeign)
		}
	}
	m.pingAll()
}

// SetMembers names the nodes to keep dialling however long they are away.
func (m *Mesh) SetMembers(ids []ID) {
	for _, id := range ids {
		if id != m.cfg.ID {
			m.peer(id)
		}
	}
	for id, p := range *m.peers.Load() {
		p.member.Store(slices.Contains(ids, id))
	}
}

// peer returns the record of a node, making it if need be.
func (m *Mesh) peer(id ID) *peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := (*m.peers.Load())[id]; p != nil {
		return p
	}
	p := &peer{mesh: m, id: id, wake: wait.NewBell()}
	p.heard.Store(int64(Now()))
	peers := maps.Clone(*m.peers.Load())
	peers[id] = p
	m.peers.Store(&peers)
	if m.started && m.ctx.Err() == nil {
		m.tasks.Go(p.maintain)
	}
	return p
}

func (m *Mesh) forget(id ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	peers := maps.Clone(*m.peers.Load())
	delete(peers, id)
	m.peers.Store(&peers)
}

func (m *Mesh) linkTo(id ID) *link {
	if p := (*m.peers.Load())[id]; p != nil {
		return p.link.Load()
	}
	return nil
}

// Addr returns this node's gossip address as others reach it, if it has one.
func (m *Mesh) Addr() string {
	if m.gossip == nil {
		return ""
	}
	return m.gossip.LocalNode().Address()
}

// Up reports whether there is a link to the node.
func (m *Mesh) Up(id ID) bool { return m.linkTo(id) != nil }

// Linked lists the nodes to which there is a link, in order.
func (m *Mesh) Linked() []ID {
	var ids []ID
	for id, p := range *m.peers.Load() {
		if p.link.Load() != nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// State is what this node knows of another.
type State struct {
	// Addr is the node's gossip address, if known.
	Addr string
	Up   bool
	// Since is when the link came up, by Now.
	Since   time.Duration
	Relayed bool
	// Answered is when the last ping that the node answered on this link was
	// sent, by Now; zero if there is none.
	Answered time.Duration
	// Notice is what the node last gave to Announce.
	Notice []byte
	// Silent is how long the node has not been heard from.
	Silent time.Duration
	// Refused says that there is no link and the node's port refuses connections.
	Refused bool
}

// State describes one node.
func (m *Mesh) State(id ID) State {
	p := (*m.peers.Load())[id]
	if p == nil {
		return State{}
	}
	s := State{Silent: Now() - time.Duration(p.heard.Load())}
	if at := p.place.Load(); at != nil {
		s.Addr = at.gossipAddr
	}
	l := p.link.Load()
	if l == nil {
		s.Refused = p.refused.Load()
		return s
	}
	s.Up, s.Since, s.Relayed = true, l.since, l.relayed
	s.Answered = time.Duration(l.answered.Load())
	s.Notice = l.report.Load().notice
	return s
}

// warn logs trouble that repeats with every retry, at most every ten seconds.
func (m *Mesh) warn(msg string, args ...any) {
	now, next := int64(Now()), m.warned.Load()
	if now >= next && m.warned.CompareAndSwap(next, now+int64(10*time.Second)) {
		m.cfg.Logger.Warn(msg, args...)
	}
}
