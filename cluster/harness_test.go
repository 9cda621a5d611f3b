package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/raftlog"
	"github.com/roostmq/roost/test/rig"
)

const testPatience = 30 * time.Second

// testCluster runs nodes in this process, on loopback and on disks in memory.
type testCluster struct {
	*testing.T
	ports   *rig.Ports
	network network
	log     lockedBuffer
	nodes   []*testNode
	// stored has what each group has acknowledged.
	stored map[GroupID]map[uint64][]byte
	last   uint64
}

type testNode struct {
	*Node  // Nil while stopped.
	config Config
	disk   *vfs.MemFS
	app    *testApp
}

type lockedBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.String()
}

// newCluster founds a cluster and waits until it has settled.
func newCluster(t *testing.T, size int, options ...func(*Config)) *testCluster {
	t.Parallel()
	ports, err := rig.ReservePorts()
	if err != nil {
		t.Fatal(err)
	}
	c := &testCluster{T: t, ports: ports, stored: map[GroupID]map[uint64][]byte{}}
	t.Cleanup(func() {
		log := c.log.String()
		for _, n := range c.running() {
			c.stop(n)
		}
		if ports.Close(); t.Failed() {
			t.Log(log)
		}
	})
	for range size {
		c.define(append(options, func(cfg *Config) { cfg.BootstrapExpect = size })...)
	}
	c.start(c.nodes...)
	c.settle()
	return c
}

func (c *testCluster) address() string {
	defer c.ports.Next() // Links take the next port.
	return c.ports.Next()
}

func (c *testCluster) define(options ...func(*Config)) *testNode {
	name := fmt.Sprintf("n%d", len(c.nodes)+1)
	n := &testNode{disk: vfs.NewCrashableMem(), config: Config{
		Name: name, DataDir: "/data", ClusterAddr: c.address(), Secret: "a secret for the tests", Version: "test",
		FailureTimeout: time.Second, Seed: []catalog.Command{catalog.PutVhost{Name: "/"}}, SegmentBytes: 64 << 10,
		Logger: slog.New(slog.NewTextHandler(&c.log, &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", name),
	}}
	for _, option := range options {
		option(&n.config)
	}
	c.nodes = append(c.nodes, n)
	return n
}

func (c *testCluster) start(nodes ...*testNode) {
	c.Helper()
	for _, n := range nodes {
		cfg := n.config
		if cfg.FS == nil {
			cfg.FS = n.disk
		}
		cfg.Dial = c.network.dialer(cfg.ClusterAddr)
		for _, other := range c.nodes {
			if other != n {
				cfg.Join = append(cfg.Join, other.config.ClusterAddr)
			}
		}
		node, err := Open(cfg)
		c.must(err)
		n.Node, n.app = node, &testApp{machines: map[GroupID]*testMachine{}}
		c.must(n.Start(n.app))
	}
}

func (c *testCluster) stop(n *testNode) {
	c.Helper()
	if err := n.Close(); err != nil {
		c.Errorf("close %s: %v", n.config.Name, err)
	}
	n.Node = nil
}

// crash cuts the power: the nodes say nothing more, and lose what was not synced.
func (c *testCluster) crash(nodes ...*testNode) {
	for _, n := range nodes {
		c.network.isolate(n, c.nodes, reject)
	}
	for _, n := range nodes {
		n.disk = n.disk.CrashClone(vfs.CrashCloneCfg{})
	}
	for _, n := range nodes {
		c.stop(n)
	}
	c.network.heal()
}

func (c *testCluster) running() []*testNode {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *testNode) bool { return n.Node == nil })
}

func (c *testCluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *testCluster) ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), testPatience)
	c.Cleanup(cancel)
	return ctx
}

// eventually waits until check has nothing to complain of.
func (c *testCluster) eventually(check func() error) {
	c.Helper()
	for giveUp := time.Now().Add(testPatience); ; time.Sleep(5 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			c.Fatal(err)
		}
	}
}

func (c *testCluster) until(what string, holds func() bool) {
	c.Helper()
	c.eventually(func() error {
		if !holds() {
			return fmt.Errorf("timed out waiting until %s", what)
		}
		return nil
	})
}

// settle waits until the running nodes are ready and nothing is moving.
func (c *testCluster) settle() (s Status) {
	c.Helper()
	c.eventually(func() error {
		for _, n := range c.running() {
			select {
			case err := <-n.Failed():
				c.Fatalf("%s failed: %v", n.config.Name, err)
			default:
			}
			if err := n.Ready(); err != nil && err != ErrDrained { //nolint:errorlint // It is never wrapped.
				return fmt.Errorf("%s: %w", n.config.Name, err)
			}
		}
		s = c.running()[0].Status(context.Background())
		if len(s.Moves) > 0 || slices.ContainsFunc(s.Groups, func(g GroupStatus) bool { return g.Leader == "" }) {
			return fmt.Errorf("not settled: %+v", s)
		}
		return nil
	})
	return s
}

func (c *testCluster) leader(g GroupID) (leader *testNode) {
	c.Helper()
	c.until(fmt.Sprintf("group %d has a leader", g), func() bool {
		var latest uint64
		for _, n := range c.running() {
			if r := n.replica(g); r != nil && r.leadTerm.Load() > latest && n.Leased() {
				leader, latest = n, r.leadTerm.Load()
			}
		}
		return leader != nil
	})
	return leader
}

func (c *testCluster) others(n *testNode) []*testNode {
	return slices.DeleteFunc(c.running(), func(other *testNode) bool { return other == n })
}

func (c *testCluster) homeOf(n *testNode) GroupID {
	groups := n.View().Groups()
	return groups[slices.IndexFunc(groups, func(g *catalog.Group) bool { return g.Home == n.id })].ID
}

func (c *testCluster) blob(size int) (uint64, []byte) {
	c.last++
	data := binary.BigEndian.AppendUint64(make([]byte, raftlog.BlobHeader), c.last)
	data = append(data, bytes.Repeat(fmt.Appendf(nil, "<%06d>", c.last), size/8)...)
	raftlog.SealBlob(data)
	return c.last, data
}

// store commits a new blob to a group, through whichever node leads it.
func (c *testCluster) store(g GroupID, size int) (ref raftlog.Ref, data []byte) {
	c.Helper()
	number, data := c.blob(size)
	var proposed uint64
	c.until(fmt.Sprintf("group %d commits", g), func() (done bool) {
		m := c.leader(g).app.machine(g)
		if term := m.leading(); term > proposed {
			m.replica.Propose(term, data)
			proposed = term
			time.Sleep(time.Millisecond)
		}
		ref, done = m.ref(number)
		return done
	})
	if c.stored[g] == nil {
		c.stored[g] = map[uint64][]byte{}
	}
	c.stored[g][number] = data
	return ref, data
}

func (c *testCluster) storeEverywhere(size int) {
	c.Helper()
	for _, g := range c.running()[0].View().Groups() {
		c.store(g.ID, size)
	}
}

// verify checks that each running replica has all that its group acknowledged, and nothing else.
func (c *testCluster) verify() {
	c.Helper()
	for _, g := range slices.Sorted(maps.Keys(c.stored)) {
		want := slices.Sorted(maps.Keys(c.stored[g]))
		for _, n := range c.running() {
			if !slices.Contains(members(n.View(), g), n.id) {
				continue
			}
			c.eventually(func() error {
				if r := c.leader(g).replica(g); r != nil {
					r.raft.Apply(nil, 0) // Tells idle followers what is committed.
				}
				m := n.app.machine(g)
				if m == nil || !slices.Equal(m.numbers(), want) {
					return fmt.Errorf("group %d on %s does not have exactly %v", g, n.config.Name, want)
				}
				for number, data := range c.stored[g] {
					ref, _ := m.ref(number)
					if got, err := n.LocalBlob(g, ref, nil); err != nil || !bytes.Equal(got, data) {
						return fmt.Errorf("blob %d of group %d on %s is wrong: %v", number, g, n.config.Name, err)
					}
				}
				return nil
			})
		}
	}
}

func (c *testCluster) declare(through *testNode, name string) {
	c.Helper()
	result, err := through.Write(c.ctx(), catalog.DeclareQueue{Vhost: "/", Name: name, Durable: true, Group: through.View().Groups()[0].ID})
	if err != nil || result.Err != nil {
		c.Fatalf("declare %s: %v, %v", name, err, result.Err)
	}
}

func (c *testCluster) wantQueue(name string, on ...*testNode) {
	c.Helper()
	for _, n := range on {
		if n.View().Queue("/", name) == nil {
			c.Errorf("%s lacks queue %s", n.config.Name, name)
		}
	}
}
