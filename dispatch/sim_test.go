package dispatch

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/raftlog"
)

const simNodes = 3

// sim is a cluster of real Brokers on a network and logs that move only when
// the test steps them, in an order that its seed chooses.
type sim struct {
	t    testing.TB
	rand *rand.Rand

	mu      sync.Mutex
	catalog *catalog.State
	view    *catalog.View
	nodes   [simNodes]*simNode
	links   [simNodes][simNodes][][]byte
	groups  [simNodes]*simGroup
}

type simEntry struct {
	term uint64
	data []byte
}

type simGroup struct {
	id       catalog.GroupID
	term     uint64
	log      []simEntry // Committed.
	proposed []simEntry
	hosts    [simNodes]*host
	applied  [simNodes]int
	led      [simNodes]uint64 // A deposed leader goes on until it learns of its successor.
}

type simNode struct {
	*sim
	index  int
	broker *Broker
}

type simReplica struct {
	*sim
	group *simGroup
}

type emptyStore struct{}

func (emptyStore) Scan(_, _ []byte, _ func(k, v []byte) bool) error { return nil }

func newSim(t testing.TB, seed uint64) *sim {
	s := &sim{t: t, rand: rand.New(rand.NewPCG(seed, 1)), catalog: catalog.NewState()}
	s.view = s.catalog.View()
	for i := range s.nodes {
		n := &simNode{sim: s, index: i}
		n.broker, s.nodes[i] = New(n, Config{Logger: slog.New(slog.DiscardHandler)}), n
		t.Cleanup(n.broker.Close)
	}
	s.write(catalog.PutVhost{Name: "/"})
	s.write(catalog.PutUser{Name: "u"})
	s.write(catalog.PutPermission{User: "u", Vhost: "/", Configure: ".*", Write: ".*", Read: ".*"})
	for _, n := range s.nodes {
		s.write(catalog.PutNode{ID: n.ID(), Name: n.ID().String()})
	}
	for i, n := range s.nodes {
		s.write(catalog.AddGroup{Home: n.ID(), Members: []catalog.NodeID{1, 2, 3}, IfGroups: i})
		g := &simGroup{id: s.view.Groups()[i].ID}
		for j, member := range s.nodes {
			state, _ := queue.Open(emptyStore{})
			g.hosts[j] = &host{broker: member.broker, replica: simReplica{s, g}, state: state}
			member.broker.hosts.Store(g.id, g.hosts[j])
			t.Cleanup(g.hosts[j].Close)
		}
		s.groups[i] = g
		s.elect(g, i)
		n.beginSession()
	}
	return s
}

func (s *sim) write(c catalog.Command) catalog.Result {
	s.mu.Lock()
	result := s.catalog.Apply(s.view.Index()+1, c)
	s.view = s.catalog.View()
	s.mu.Unlock()
	if result.Err != nil {
		s.t.Errorf("%+v: %v", c, result.Err)
	}
	for _, n := range s.nodes {
		n.broker.ViewChanged()
	}
	return result
}

func (n *simNode) beginSession() {
	n.broker.SessionEnded("fenced")
	n.broker.SessionBegan(catalog.Session{Node: n.ID(), Epoch: n.write(catalog.BeginSession{Node: n.ID()}).Index})
}

// elect commits some of what the last leader proposed, loses the rest, and makes a node the leader.
func (s *sim) elect(g *simGroup, node int) {
	s.mu.Lock()
	g.log = append(g.log, g.proposed[:s.rand.IntN(len(g.proposed)+1)]...)
	g.term, g.proposed = g.term+1, nil
	g.log = append(g.log, simEntry{term: g.term})
	s.mu.Unlock()
	for s.apply(g, node) {
	}
	g.led[node] = g.term
	g.hosts[node].Lead(g.term)
}

func (s *sim) apply(g *simGroup, node int) bool {
	if g.applied[node] == len(g.log) {
		return false
	}
	e := g.log[g.applied[node]]
	if g.applied[node]++; e.term > g.led[node] {
		g.hosts[node].Follow()
	}
	if e.data != nil {
		g.hosts[node].Apply(uint64(g.applied[node]), e.term, e.data)
	}
	return true
}

func (s *sim) commit(g *simGroup) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(g.proposed) == 0 {
		return false
	}
	g.log, g.proposed = append(g.log, g.proposed[0]), g.proposed[1:]
	return true
}

func (s *sim) carry(from, to int) bool {
	s.mu.Lock()
	link := &s.links[from][to]
	if len(*link) == 0 {
		s.mu.Unlock()
		return false
	}
	msg := (*link)[0]
	*link = (*link)[1:]
	s.mu.Unlock()
	s.nodes[to].broker.Receive(s.nodes[from].ID(), msg)
	return true
}

// resetLink loses what is in flight between two nodes.
func (s *sim) resetLink(a, b int) {
	s.mu.Lock()
	s.links[a][b], s.links[b][a] = nil, nil
	s.mu.Unlock()
	s.nodes[a].broker.LinkUp(s.nodes[b].ID())
	s.nodes[b].broker.LinkUp(s.nodes[a].ID())
}

// step moves one message or entry, if any can move.
func (s *sim) step() bool {
	synctest.Wait()
	for _, i := range s.rand.Perm(3 * simNodes * simNodes) {
		kind, a, b := i/(simNodes*simNodes), i/simNodes%simNodes, i%simNodes
		if kind == 0 && s.carry(a, b) || kind == 1 && s.apply(s.groups[a], b) || kind == 2 && s.commit(s.groups[a]) {
			return true
		}
	}
	return false
}

// rest steps until nothing moves, even once acks have had time to go.
func (s *sim) rest(also func() bool) {
	for quiet, steps := 0, 0; quiet < 2; steps++ {
		if steps > 200_000 {
			s.t.Fatal("the cluster never comes to rest")
		}
		if s.step() || also() {
			quiet = 0
		} else {
			quiet++
			time.Sleep(2 * lazyDelay)
		}
	}
}

func (r simReplica) Group() catalog.GroupID { return r.group.id }
func (simReplica) Space() *raftlog.Space    { return nil }

func (r simReplica) Propose(term uint64, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if term == r.group.term {
		r.group.proposed = append(r.group.proposed, simEntry{term, data})
	}
}

func (n *simNode) ID() catalog.NodeID                      { return catalog.NodeID(n.index + 1) }
func (*simNode) Ready() error                              { return nil }
func (*simNode) Leased() bool                              { return true }
func (*simNode) LeaderHint(catalog.GroupID) catalog.NodeID { return 0 }
func (*simNode) Alarms() []cluster.Alarm                   { return nil }

func (*simNode) Handle(string, func(context.Context, catalog.NodeID, []byte) ([]byte, error)) {}

func (*simNode) Call(context.Context, catalog.NodeID, string, []byte) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

func (n *simNode) View() *catalog.View {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.view
}

func (n *simNode) Write(_ context.Context, c catalog.Command) (catalog.Result, error) {
	return n.write(c), nil
}

func (n *simNode) Send(to catalog.NodeID, msg []byte) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.links[n.index][to-1] = append(n.links[n.index][to-1], bytes.Clone(msg))
	return true
}

// LocalBlob lacks every third entry, so that fetching is exercised too.
func (n *simNode) LocalBlob(id catalog.GroupID, ref raftlog.Ref, scratch []byte) ([]byte, error) {
	if int(ref.Index)%simNodes == n.index {
		return nil, raftlog.ErrMissing
	}
	blob, err := n.FetchBlob(context.Background(), id, ref, 0)
	if err != nil {
		return nil, err
	}
	return append(scratch[:0], blob...), nil
}

func (n *simNode) FetchBlob(_ context.Context, id catalog.GroupID, ref raftlog.Ref, _ catalog.NodeID) ([]byte, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, g := range n.groups {
		if g.id == id && g.log[ref.Index-1].term == ref.Term {
			return g.log[ref.Index-1].data[ref.Offset:][:ref.Length], nil
		}
	}
	return nil, raftlog.ErrMissing
}
