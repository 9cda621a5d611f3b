package cluster

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
)

// steady keeps a busy test machine from looking like a failure.
func steady(cfg *Config) { cfg.FailureTimeout = time.Minute / 4 }

func TestACrashedLeaderIsReplacedAndTakesItsGroupsBack(t *testing.T) {
	// Not quite steady, because each declare outwaits the victim's lease.
	c := newCluster(t, 3, func(cfg *Config) { cfg.FailureTimeout = 4 * time.Second })
	for round := range 3 {
		c.storeEverywhere(100)
		victim := c.leader(catalogGroup)
		session, survivors := victim.Session(), c.others(victim)
		c.crash(victim)
		name := fmt.Sprint("q", round)
		c.declare(survivors[0], name)
		c.wantQueue(name, survivors...)
		if c.leader(catalogGroup).View().Serving(session) {
			t.Error("a write returned before the dead node was fenced")
		}
		c.storeEverywhere(100)
		for _, n := range survivors {
			if ended := n.app.events().ended; len(ended) > 0 {
				t.Errorf("%s lost its session: %v", n.config.Name, ended)
			}
		}
		c.start(victim)
		c.settle()
		c.wantQueue(name, victim)
	}
	c.verify()
}

func TestACutOffNodeStopsBeforeItIsFencedAndComesBack(t *testing.T) {
	for name, f := range map[string]fault{"drop": drop, "reject": reject} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 3)
			victim := c.leader(catalogGroup)
			g, session, survivor := c.homeOf(victim), victim.Session(), c.others(victim)[0]
			c.store(g, 100)
			c.network.isolate(victim, c.nodes, f)
			m := victim.app.machine(g)
			_, unconfirmed := c.blob(100)
			m.replica.Propose(m.leading(), unconfirmed)

			c.until("the node is fenced", func() bool { return !survivor.View().Serving(session) })
			if f == drop && victim.Leased() {
				t.Error("a fenced node holds its lease")
			}
			c.until("its session ends", func() bool { return slices.Contains(victim.app.events().ended, reasonCutOff) })
			if victim.Ready() == nil || victim.Leased() {
				t.Error("a node that is cut off serves")
			}
			ctx, cancel := context.WithTimeout(c.ctx(), 50*time.Millisecond)
			defer cancel()
			if _, err := victim.Write(ctx, catalog.PutVhost{Name: "minority"}); err == nil {
				t.Error("the minority wrote to the catalog")
			}
			c.declare(survivor, "q")
			c.store(g, 100)

			c.network.heal()
			c.settle()
			c.wantQueue("q", victim)
			c.verify()
		})
	}
}

// A node that is fenced for refusing connections may be alive, and not know.
func TestAWriteOutwaitsTheLeaseOfAFencedNode(t *testing.T) {
	c := newCluster(t, 3)
	leader := c.leader(catalogGroup)
	victim := c.others(leader)[0]
	c.network.isolate(victim, c.nodes, drop)
	fence := catalog.EndSession{Session: victim.Session(), Renewals: leader.View().Node(victim.ID()).Renewals}
	_, err := leader.Write(c.ctx(), fence)
	c.must(err)
	if c.declare(leader, "q"); victim.Leased() {
		t.Error("a declare was answered while a node that does not have it serves")
	}
	c.network.heal()
}

func TestAPartialPartitionIsTunnelled(t *testing.T) {
	c := newCluster(t, 3, steady)
	a := c.leader(catalogGroup)
	b := c.others(a)[0]
	c.network.cut(a, b, reject)
	c.until("the link is relayed", func() bool { return a.mesh.State(b.ID()).Relayed && b.mesh.State(a.ID()).Relayed })
	c.declare(b, "q")
	c.wantQueue("q", c.nodes...)
	c.storeEverywhere(100)
	c.verify()
	c.network.heal()
	c.until("the link is direct", func() bool { s := a.mesh.State(b.ID()); return s.Up && !s.Relayed })
	for _, n := range c.nodes {
		if ended := n.app.events().ended; len(ended) > 0 {
			t.Errorf("%s lost its session: %v", n.config.Name, ended)
		}
	}
}

func TestALapsedLeaseIsRenewedInTheSameSession(t *testing.T) {
	c := newCluster(t, 2, steady)
	n := c.nodes[0]
	session, renewals := n.Session(), n.View().Node(n.ID()).Renewals
	c.network.cut(n, c.nodes[1], reject)
	c.until("the lease lapses", func() bool { return !n.Leased() })
	c.network.heal()
	c.until("the lease is back", func() bool { return n.Leased() && n.app.events().leased > 0 })
	// A decision to fence that predates the renewal is void.
	_, err := n.Write(c.ctx(), catalog.EndSession{Session: session, Renewals: renewals})
	if c.must(err); !n.View().Serving(session) || n.Session() != session {
		t.Error("the session ended")
	}
}

func TestHandoverLeavesANodeLeadingNothing(t *testing.T) {
	c := newCluster(t, 3, steady)
	c.storeEverywhere(100)
	n := c.leader(catalogGroup)
	c.must(n.Handover(c.ctx()))
	if led := n.report().Led; len(led) > 0 {
		t.Errorf("it still leads %+v", led)
	}
	c.stop(n)
	c.storeEverywhere(100)
	c.verify()
}

func TestAReplicaFarBehindCatchesUpFromASnapshot(t *testing.T) {
	c := newCluster(t, 3)
	away := c.nodes[2]
	g := c.homeOf(away)
	c.store(g, 100)
	// It leaves with a suffix that never commits, longer than the snapshot.
	c.network.isolate(away, c.nodes, reject)
	m := away.app.machine(g)
	for range 500 {
		_, data := c.blob(8)
		m.replica.Propose(m.leading(), data)
	}
	c.stop(away)
	c.network.heal()
	c.outrunLog(g)
	c.declare(c.nodes[0], "q")
	c.start(away)
	c.store(g, 100)
	c.settle()
	c.verify()
	if c.wantQueue("q", away); away.app.events().restores == 0 {
		t.Error("no snapshot was needed")
	}
}

// outrunLog stores blobs until no running replica has the start of the group's log.
func (c *testCluster) outrunLog(g GroupID) {
	c.Helper()
	start := c.leader(g).replica(g).applied.Load()
	for range 40 {
		c.store(g, 32<<10)
	}
	c.until("the log is truncated", func() bool {
		return !slices.ContainsFunc(c.running(), func(n *testNode) bool {
			first, err := n.replica(g).log.FirstIndex()
			return err != nil || first <= start+2
		})
	})
}
