package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/raftlog"
)

// Cluster is what a Broker needs of a *cluster.Node.
type Cluster interface {
	ID() catalog.NodeID
	View() *catalog.View
	Ready() error
	Leased() bool
	LeaderHint(g catalog.GroupID) catalog.NodeID
	Alarms() []cluster.Alarm
	Write(ctx context.Context, c catalog.Command) (catalog.Result, error)
	Send(to catalog.NodeID, msg []byte) bool
	Handle(name string, h func(ctx context.Context, from catalog.NodeID, req []byte) ([]byte, error))
	Call(ctx context.Context, to catalog.NodeID, name string, req []byte) ([]byte, error)
	LocalBlob(g catalog.GroupID, ref raftlog.Ref, scratch []byte) ([]byte, error)
	FetchBlob(ctx context.Context, g catalog.GroupID, ref raftlog.Ref, leader catalog.NodeID) ([]byte, error)
}

// Config holds a node's settings for dispatch.
type Config struct {
	// MemoryLimit is the node's, in bytes. The budget is a share of it.
	MemoryLimit int64
	// ConsumerTimeout is how long a consumer may hold a delivery. Zero is no limit.
	ConsumerTimeout time.Duration
	Logger          *slog.Logger
}

// Broker is one node's dispatcher. It is the node's cluster.App.
type Broker struct {
	Config
	node Cluster
	self catalog.NodeID

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	session atomic.Pointer[session]
	hosts   sync.Map // Of *host, by catalog.GroupID.
	alarms  atomic.Pointer[[]cluster.Alarm]
	serials atomic.Uint64

	budget     *Budget
	parking    *Budget
	bodies     bodyCache
	traffic    traffic
	forwarders chan struct{} // Bounds the dead-letter jobs that read bodies at once.

	mu         sync.Mutex
	offers     map[catalog.GroupID]offer
	forgetting []catalog.QueueID
}

// offer is the latest Sync for a group. It may come before the session that it is for has begun.
type offer struct {
	from catalog.NodeID
	proto.Envelope
}

const defaultMemoryLimit = 4 << 30

var errNoSession = errors.New("the node is out of touch with the cluster")

// New returns a node's dispatcher, to be given to the node's Start.
func New(node Cluster, cfg Config) *Broker {
	if cfg.MemoryLimit == 0 {
		cfg.MemoryLimit = defaultMemoryLimit
	}
	b := &Broker{
		Config: cfg, node: node, self: node.ID(), offers: map[catalog.GroupID]offer{},
		budget: newBudget(cfg.MemoryLimit / 8), parking: newBudget(cfg.MemoryLimit / 16), forwarders: make(chan struct{}, 4),
	}
	b.ctx, b.stop = context.WithCancel(context.Background())
	node.Handle(directReplyCall, b.serveDirectReply)
	return b
}

// Close waits for the broker's own work. The node must be closed first.
func (b *Broker) Close() {
	b.stop()
	b.SessionEnded("the node is stopping")
	b.tasks.Wait()
}

// Ready returns nil if the node can serve clients, and otherwise says why not.
func (b *Broker) Ready() error {
	if err := b.node.Ready(); err != nil {
		return err
	}
	_, err := b.serving()
	return err
}

func (b *Broker) serving() (*session, error) {
	if s := b.session.Load(); s != nil {
		return s, nil
	}
	return nil, errNoSession
}

// View is the catalog as this node has it.
func (b *Broker) View() *catalog.View { return b.node.View() }

// Budget is the node's allowance for buffers that clients cause.
func (b *Broker) Budget() *Budget { return b.budget }

// send passes a message to a node. If that fails, a new link will start the conversation again.
func (b *Broker) send(to catalog.NodeID, msg []byte) {
	if to == b.self {
		b.Receive(to, msg)
	} else {
		b.node.Send(to, msg)
	}
}

// Receive implements cluster.App.
func (b *Broker) Receive(from catalog.NodeID, msg []byte) {
	e, items, ok := proto.Open(msg)
	if !ok {
		return
	}
	var err error
	switch kind := proto.Kind(items[0]); {
	case kind.ToLeader():
		if h := b.host(e.Group); h != nil {
			err = h.receive(from, e, items)
		}
	case kind == proto.KindSync:
		b.offered(offer{from, e})
	case kind == proto.KindDirectReply:
		_, err = b.serveDirectReply(b.ctx, from, items[1:])
	default:
		if s := b.session.Load(); s != nil && s.Epoch == e.Epoch {
			if r := s.routeFor(offer{from, e}); r != nil {
				err = r.receive(e, items)
			}
		}
	}
	if err != nil {
		b.Logger.Error("unreadable message from a node", "from", from, "group", e.Group, "error", err)
	}
}

func (b *Broker) offered(o offer) {
	b.mu.Lock()
	if old := b.offers[o.Group]; o.Epoch > old.Epoch || o.Epoch == old.Epoch && o.Supersedes(old.Envelope) {
		b.offers[o.Group] = o
	}
	s := b.session.Load()
	b.mu.Unlock()
	if s != nil {
		s.answer(o)
	}
}

// LinkUp implements cluster.App.
func (b *Broker) LinkUp(peer catalog.NodeID) {
	for h := range b.allHosts() {
		h.linkUp(peer)
	}
}

// ViewChanged implements cluster.App.
func (b *Broker) ViewChanged() {
	for h := range b.allHosts() {
		h.viewChanged()
	}
	if s := b.session.Load(); s != nil {
		s.viewChanged(b.View())
	}
}

// AlarmsChanged implements cluster.App.
func (b *Broker) AlarmsChanged() {
	alarms := b.node.Alarms()
	b.alarms.Store(&alarms)
}

// await waits for done to close.
func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
