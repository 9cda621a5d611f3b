package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/wait"
	"github.com/roostmq/roost/raftlog"
)

const (
	catalogGroup GroupID = 0
	// closePatience is how long Close waits for the disk before it gives up
	// on the last checkpoints.
	closePatience = 5 * time.Second
)

var (
	// ErrClosed is returned by calls on a node that has been closed.
	ErrClosed = errors.New("the node is shutting down")
	// ErrDrained is what Ready returns for a node that is drained and otherwise fine.
	ErrDrained = errors.New("the node is drained")
	// ErrRemoved arrives on Failed when the node is no longer a member.
	ErrRemoved = errors.New("this node was removed from the cluster; to join again, start it with an empty data directory")
)

// Node is one member of a cluster. Its methods are safe for any goroutine.
type Node struct {
	opened  time.Time
	cfg     Config
	id      NodeID
	logger  *slog.Logger
	metrics *metrics
	store   *raftlog.Store
	mesh    *link.Mesh
	app     App

	identity identityStore
	catalog  *catalogMachine
	lease    lease
	alarms   alarmBoard
	replicas atomic.Pointer[map[GroupID]*replica] // Replaced, never edited, by the supervisor.
	local    atomic.Pointer[localGroup]
	fenced   sync.Map // NodeID to the time.Duration by which its lease has surely lapsed.
	handlers sync.Map // Name to handlerFunc.

	// changed fires for the rare events: links, nodes, groups, leadership, the lease.
	changed signal
	// planning orders the catalog leader's decisions about placement.
	planning   sync.Mutex
	announcing sync.Mutex

	// settleBy is when Ready stops waiting for the home groups: zero outside
	// a session, negative once it has stopped.
	settleBy atomic.Int64
	epoch    atomic.Uint64 // Of the current session, or zero.
	stopping atomic.Bool
	broken   atomic.Bool // Something has arrived on failed.
	failed   chan error

	ctx        context.Context
	cancel     context.CancelFunc
	tasks      sync.WaitGroup
	endService func() // Ends the session and waits for that.
	closeOnce  sync.Once
	closeErr   error
}

// Open locks and reads the data directory, and opens the cluster's ports.
func Open(cfg Config) (_ *Node, err error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	n := &Node{opened: time.Now(), cfg: cfg, logger: cfg.Logger, failed: make(chan error, 1), endService: func() {}}
	n.replicas.Store(&map[GroupID]*replica{})
	n.lease.node = n
	n.alarms.all.Store(new([]Alarm))
	known, err := readAddressBook(cfg)
	if err != nil {
		return nil, err
	}
	if n.store, err = openStore(cfg, known); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, n.store.Close())
		}
	}()
	self, err := n.identity.open(n.store, known)
	if err != nil {
		return nil, err
	}
	n.id = self.Node
	n.catalog = &catalogMachine{node: n}
	if err := n.catalog.load(); err != nil {
		return nil, err
	}
	if cfg.Secret == "" && len(n.View().Nodes()) > 1 {
		return nil, errors.New("this data directory belongs to a cluster of several nodes: set ROOST_CLUSTER_SECRET")
	}
	n.metrics = newMetrics(n)
	seeds := slices.Concat(cfg.Join, known.Peers)
	slices.Sort(seeds)
	n.mesh, err = link.Listen(link.Config{
		ID: n.id, Boot: self.Boot, Cluster: self.Cluster, Secret: cfg.Secret,
		Addr: cfg.ClusterAddr, Advertise: cfg.AdvertiseAddr, Seeds: slices.Compact(seeds),
		Silence: cfg.leaseTime(), Dial: cfg.Dial, Logger: n.logger,
		Sent: func(bytes int) { n.metrics.sent.Add(float64(bytes)) },
	}, (*linkHandler)(n))
	if err != nil {
		return nil, err
	}
	if err := n.metrics.register(n); err != nil {
		return nil, errors.Join(err, n.mesh.Close())
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n, nil
}

// Start joins or founds the cluster in the background. Call it once.
func (n *Node) Start(app App) error {
	if n.app != nil {
		return errors.New("the node is already started")
	}
	n.app = app
	n.checkResources()
	n.announce()
	n.mesh.Start()
	n.tasks.Go(n.watchResources)
	n.tasks.Go(n.exchangeNotices)
	n.tasks.Go(n.supervise)
	n.tasks.Go(n.fence)
	n.tasks.Go(n.plan)
	n.tasks.Go(n.rememberPeers)

	ctx, cancel := context.WithCancel(n.ctx)
	var service sync.WaitGroup
	service.Go(func() { n.serve(ctx) })
	n.endService = func() {
		cancel()
		service.Wait()
	}
	return nil
}

// Handover gives away every leadership that another node can take, and takes
// none from then on.
func (n *Node) Handover(ctx context.Context) error {
	n.stopping.Store(true)
	n.changed.notify()
	for {
		busy := false
		for _, r := range *n.replicas.Load() {
			busy = busy || r.raft.State() == raft.Leader && !r.stranded.Load()
		}
		if !busy {
			return nil
		}
		if !wait.Pause(ctx, nil, 5*time.Millisecond) {
			return fmt.Errorf("hand over leadership: %w", ctx.Err())
		}
	}
}

// Close ends the session, checkpoints the groups and releases everything.
func (n *Node) Close() error {
	n.closeOnce.Do(func() {
		n.stopping.Store(true)
		n.metrics.unregister()
		stopped := make(chan error, 1)
		go func() {
			n.endService()
			n.cancel()
			err := n.mesh.Close()
			n.tasks.Wait()
			stopped <- err
		}()
		select {
		case err := <-stopped:
			n.closeErr = errors.Join(err, n.store.Close())
		case <-time.After(closePatience):
			// Closing the store releases whatever waits for a full disk.
			n.cancel()
			err := n.store.Close()
			n.closeErr = errors.Join(err, <-stopped)
		}
	})
	return n.closeErr
}

// Failed delivers the reason if the node cannot go on. The caller should then Close it.
func (n *Node) Failed() <-chan error { return n.failed }

func (n *Node) fail(err error) {
	if n.ctx.Err() != nil {
		return
	}
	n.stopping.Store(true)
	n.broken.Store(true)
	n.lease.revoke(reasonFailed) // Clients are told the reason, and err may name files.
	select {
	case n.failed <- err:
	default:
	}
}

// ID returns this node's id.
func (n *Node) ID() NodeID { return n.id }

// View returns the catalog as this node last applied it.
func (n *Node) View() *catalog.View { return n.catalog.view.Load() }

// Ready returns nil if the node can take new clients, and otherwise why not.
func (n *Node) Ready() error {
	settleBy := time.Duration(n.settleBy.Load())
	view := n.View()
	self := view.Node(n.id)
	switch {
	case n.stopping.Load():
		return ErrClosed
	case self == nil:
		return errors.New("waiting to found or join a cluster")
	case settleBy == 0:
		return errors.New("waiting for a majority of the cluster")
	case !n.Leased():
		return errors.New("out of touch with the majority of the cluster")
	case self.Status == catalog.Draining:
		return ErrDrained
	case self.Status == catalog.Leaving:
		return errors.New("the node is being removed from the cluster")
	case settleBy > 0:
		if link.Now() < settleBy && !n.leadsHome(view) {
			return errors.New("taking over this node's queue groups")
		}
		n.settleBy.CompareAndSwap(int64(settleBy), -1)
	}
	return nil
}

// leadsHome reports whether the node has its groups and leads them all.
func (n *Node) leadsHome(view *catalog.View) bool {
	homes := 0
	for _, g := range view.Groups() {
		if g.Home != n.id {
			continue
		}
		if r := n.replica(g.ID); r == nil || r.leadTerm.Load() == 0 {
			return false
		}
		homes++
	}
	return homes > 0 || len(view.Groups()) >= groupsPerNode*len(view.Nodes())
}

// Linked reports whether there is a link to the node.
func (n *Node) Linked(id NodeID) bool { return id == n.id || n.mesh.Up(id) }

func (n *Node) replica(g GroupID) *replica { return (*n.replicas.Load())[g] }

// linkedMajority reports whether this node reaches a majority of the nodes.
func (n *Node) linkedMajority(nodes []NodeID) bool {
	return count(nodes, n.Linked) >= majority(len(nodes))
}

// members lists the nodes that should hold a group.
func members(view *catalog.View, g GroupID) []NodeID {
	if g != catalogGroup {
		if group := view.Group(g); group != nil {
			return group.Members
		}
		return nil
	}
	var ids []NodeID
	for _, node := range view.Nodes() {
		ids = append(ids, node.ID)
	}
	return ids
}

func without(ids []NodeID, id NodeID) []NodeID {
	return slices.DeleteFunc(slices.Clone(ids), func(other NodeID) bool { return other == id })
}
