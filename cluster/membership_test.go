package cluster

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func inZone(zone string) func(*Config) { return func(cfg *Config) { cfg.Zone = zone } }

func (c *testCluster) failure(n *testNode) error {
	c.Helper()
	select {
	case err := <-n.Failed():
		c.stop(n)
		return err
	case <-c.ctx().Done():
		c.Fatalf("%s goes on running", n.config.Name)
		return nil
	}
}

func (c *testCluster) wantReplicas(s Status, want int) {
	c.Helper()
	for _, g := range s.Groups[1:] {
		if len(g.Replicas) != want || slices.ContainsFunc(g.Replicas, func(r ReplicaStatus) bool { return !r.Voter || !r.Online }) {
			c.Errorf("want %d voters: %+v", want, g)
		}
	}
}

func TestGrowthFromOneToThreeToFive(t *testing.T) {
	c := newCluster(t, 1, inZone("a"))
	c.outrunLog(c.homeOf(c.nodes[0]))
	c.storeEverywhere(100)
	c.start(c.define(inZone("b")), c.define(inZone("c")))
	c.wantReplicas(c.settle(), 3)
	c.storeEverywhere(100)
	c.verify()

	c.start(c.define(inZone("a")), c.define(inZone("b")))
	c.settle()
	c.must(c.nodes[4].Rebalance(c.ctx()))
	s := c.settle()
	c.wantReplicas(s, 3)
	view := c.nodes[0].View()
	for _, g := range view.Groups() {
		zones := map[string]bool{}
		for _, id := range g.Members {
			zones[view.Node(id).Zone] = true
		}
		if len(zones) != 3 {
			t.Errorf("group %d is in zones %v", g.ID, zones)
		}
	}
	for _, n := range s.Nodes {
		if n.Leads != groupsPerNode || n.Zone != "c" && n.Replicas != 10 {
			t.Errorf("got %+v", n)
		}
	}
	c.verify()

	// A node reads from, and finds the leader of, a group of which it has no replica.
	g := c.homeOf(c.nodes[0])
	ref, data := c.store(g, 100)
	outsider := c.nodes[3]
	c.until("the outsider knows the leader", func() bool { return outsider.replica(g) == nil && outsider.LeaderHint(g) == c.nodes[0].ID() })
	if got, err := outsider.FetchBlob(c.ctx(), g, ref, c.nodes[0].ID()); err != nil || !bytes.Equal(got, data) {
		t.Errorf("got %q, %v", got, err)
	}
	c.must(c.nodes[1].MoveLeader(c.ctx(), g, "n4"))
	if c.wantReplicas(c.settle(), 3); c.leader(g) != outsider {
		t.Error("the leader did not move")
	}
	c.verify()
}

func TestDrainAndMoveLeader(t *testing.T) {
	c := newCluster(t, 3, steady)
	c.storeEverywhere(100)
	n, g := c.nodes[0], c.homeOf(c.nodes[1])
	c.must(n.Drain(c.ctx(), "n1"))
	if s := c.settle().Nodes[0]; s.State != StateDrained || s.Leads != 0 || s.Replicas != 12 || !errors.Is(n.Ready(), ErrDrained) {
		t.Errorf("got %+v, %v", s, n.Ready())
	}
	c.must(n.Drain(c.ctx(), "n2"))
	for i, refusal := range [][2]error{
		{n.Drain(c.ctx(), "n3"), ErrRefused},
		{n.MoveLeader(c.ctx(), g, "n1"), ErrRefused},
		{n.Drain(c.ctx(), "n9"), ErrNotFound},
		{n.MoveLeader(c.ctx(), 999, "n3"), ErrNotFound},
	} {
		if !errors.Is(refusal[0], refusal[1]) {
			t.Errorf("case %d: got %v, want %v", i, refusal[0], refusal[1])
		}
	}
	c.must(errors.Join(n.Undrain(c.ctx(), "n1"), n.Undrain(c.ctx(), "n2"), n.MoveLeader(c.ctx(), g, "n1")))
	if s := c.settle().Nodes[0]; s.Leads != 5 || c.leader(g) != n {
		t.Errorf("got %+v", s)
	}
	c.must(n.Rebalance(c.ctx()))
	if s := c.settle().Nodes[0]; s.Leads != 4 {
		t.Errorf("got %+v", s)
	}
	c.verify()
}

func TestRemoveLiveAndDeadNodes(t *testing.T) {
	c := newCluster(t, 4)
	c.storeEverywhere(100)
	live := c.leader(catalogGroup)
	c.must(live.Remove(c.ctx(), live.config.Name))
	if err := c.failure(live); !errors.Is(err, ErrRemoved) {
		t.Fatal(err)
	}
	c.wantReplicas(c.settle(), 3)
	c.verify()

	rest := c.running()
	c.crash(rest[2])
	c.declare(rest[0], "q") // It returns once the node is fenced.
	for _, err := range []error{rest[0].Remove(c.ctx(), rest[1].config.Name), rest[0].Rebalance(c.ctx())} {
		if !errors.Is(err, ErrRefused) {
			t.Fatalf("got %v", err)
		}
	}
	c.must(rest[0].Remove(c.ctx(), rest[2].config.Name))
	c.wantReplicas(c.settle(), 2)
	c.start(rest[2])
	if err := c.failure(rest[2]); !errors.Is(err, ErrRemoved) {
		t.Fatal(err)
	}

	c.must(rest[0].Remove(c.ctx(), rest[1].config.Name))
	if err := c.failure(rest[1]); !errors.Is(err, ErrRemoved) {
		t.Fatal(err)
	}
	c.wantReplicas(c.settle(), 1)
	if err := rest[0].Remove(c.ctx(), rest[0].config.Name); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
	c.storeEverywhere(100)
	c.verify()
}

func TestAWipedNodeReplacesItsOldSelf(t *testing.T) {
	c := newCluster(t, 3)
	c.storeEverywhere(100)
	c.declare(c.nodes[0], "q")
	n := c.leader(catalogGroup)
	old := n.ID()
	c.crash(n)
	n.disk = vfs.NewCrashableMem()
	c.start(n)
	s := c.settle()
	if c.wantReplicas(s, 3); len(s.Nodes) != 3 || len(s.Groups) != 13 || n.View().Node(old) != nil {
		t.Errorf("got %+v", s)
	}
	c.wantQueue("q", n)
	c.verify()

	twin := c.define(func(cfg *Config) { cfg.Name = n.config.Name })
	c.start(twin)
	if err := c.failure(twin); !strings.Contains(err.Error(), "already has another node named") {
		t.Errorf("got %v", err)
	}
}

func TestForcedRecovery(t *testing.T) {
	c := newCluster(t, 4)
	c.storeEverywhere(100)
	c.declare(c.nodes[0], "q")
	c.verify()
	n := c.nodes[0]
	cfg := Config{DataDir: n.config.DataDir, FS: n.disk}
	if _, err := Recover(cfg, true); err == nil {
		t.Fatal("a running node was recovered")
	}
	c.crash(c.nodes...)
	cfg.FS = n.disk
	for _, apply := range []bool{false, true} {
		recovery, err := Recover(cfg, apply)
		c.must(err)
		held := count(recovery.Groups, func(g RecoveredGroup) bool { return g.Held })
		if !slices.Equal(recovery.Dropped, []string{"n2", "n3", "n4"}) || held != 12 || !slices.Equal(recovery.Groups[0].Queues, []QueueName{{"/", "q"}}) {
			t.Fatalf("got %+v", recovery)
		}
		for _, g := range recovery.Groups {
			if !g.Held {
				delete(c.stored, g.ID)
			}
		}
	}
	c.start(n)
	c.wantReplicas(c.settle(), 1)
	c.wantQueue("q", n)
	c.storeEverywhere(100)
	c.verify()

	stale := c.nodes[1]
	c.start(stale)
	c.until("the old node is refused", func() bool { return strings.Contains(c.log.String(), "another cluster") })
	c.stop(stale)
	stale.disk = vfs.NewCrashableMem()
	c.start(stale)
	c.wantReplicas(c.settle(), 2)
	c.verify()
}
