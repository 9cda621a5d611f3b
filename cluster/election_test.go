package cluster

import (
	"testing"

	"github.com/hashicorp/raft"
)

func TestCampaignsThatSplitTheVoteEndInOneLeader(t *testing.T) {
	c := newCluster(t, 3, steady)
	g := c.homeOf(c.nodes[0])
	for range 5 {
		term := c.leader(g).replica(g).raft.CurrentTerm()
		for _, n := range c.nodes {
			go func(r *replica) { _ = r.campaign(firstCampaign) }(n.replica(g))
		}
		c.until("a later term has a leader", func() bool { return c.leader(g).replica(g).leadTerm.Load() > term })
		c.store(g, 100)
	}
	c.verify()
}

func TestAFollowerThatLosesItsLinksDoesNotUnseatTheLeader(t *testing.T) {
	c := newCluster(t, 3, steady)
	leader, flapping := c.nodes[0], c.nodes[1]
	g := c.homeOf(leader)
	term := leader.replica(g).raft.CurrentTerm()
	for range 3 {
		c.network.isolate(flapping, c.nodes, reject)
		c.until("it has lost the leader", flapping.replica(g).lost)
		c.store(g, 100)
		c.network.heal()
		c.verify()
	}
	if r := leader.replica(g).raft; r.State() != raft.Leader || r.CurrentTerm() != term {
		t.Errorf("the leader of term %d is now a %s in term %d", term, r.State(), r.CurrentTerm())
	}
}

func TestADiscardedReplicaDoesNotVoteForAShorterLog(t *testing.T) {
	c := newCluster(t, 3, steady)
	n := c.nodes[1]
	g := c.homeOf(c.nodes[0])
	c.store(g, 100)
	c.verify()
	c.network.isolate(n, c.nodes, reject)
	old := n.replica(g)
	end := endOf(old.log)
	old.retire(fateDiscard)
	c.until("it is open again", func() bool { r := n.replica(g); return r != nil && r != old })
	shorter := ballot{Term: end.Term + 5, End: logEnd{Term: end.Term, Index: end.Index - 1}, Transfer: true}
	if v, err := n.replica(g).serveVote(c.ctx(), c.nodes[2].ID(), shorter); err != nil || v.Granted {
		t.Errorf("got %+v, %v", v, err)
	}
	c.network.heal()
	c.until("it has its log back", func() bool { c.store(g, 8); return endOf(n.replica(g).log).compare(end) > 0 })
	c.verify()
}
