package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/wait"
)

// Founding has two steps. The candidate with the lowest id proposes a cluster
// id, and each other founder durably pledges itself to that proposal and no
// other. The proposer then records the cluster, and the rest copy it from
// there, as any later node does. A pledge ends only when its proposer says that
// it gave up, so no node is counted by two clusters.

const (
	greetTimeout = time.Second
	// lookAround is how long a node that could found a cluster alone first
	// looks for one at the addresses that it was told to join.
	lookAround = 2 * time.Second
)

type founder struct {
	ID         NodeID
	Name, Zone string
}

type pledge struct {
	To      founder
	Cluster uint64
}

// card is how a node introduces itself.
type card struct {
	Self     founder
	Expects  int
	Proposal uint64
	Cluster  uint64
	Founders []founder
}

func (n *Node) card() card {
	s := &n.identity
	s.mu.Lock()
	defer s.mu.Unlock()
	return card{
		Self:     founder{ID: n.id, Name: n.cfg.Name, Zone: n.cfg.Zone},
		Expects:  n.cfg.founders(),
		Proposal: s.proposal,
		Cluster:  s.current.Cluster,
		Founders: s.current.Founders,
	}
}

// findCluster returns once the node belongs to a cluster.
func (n *Node) findCluster(ctx context.Context) error {
	began := link.Now()
	var retry backoff
	for {
		changed := n.changed.next()
		self := n.identity.get()
		if self.Cluster != 0 {
			n.mesh.SetCluster(self.Cluster)
			n.announce()
			n.changed.notify()
			return nil
		}
		patient := n.cfg.founders() == 1 && len(n.cfg.Join) > 0 && link.Now()-began < lookAround
		if err := n.meet(ctx, self.Pledge, !patient); err != nil {
			return err
		}
		if n.identity.get().Cluster == 0 && !wait.Pause(ctx, changed, retry.next()) {
			return ctx.Err()
		}
	}
}

// meet asks the linked nodes who they are, and takes the next step.
func (n *Node) meet(ctx context.Context, pledged pledge, mayFound bool) error {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	cards := askAll(n.mesh.Linked(), func(id NodeID) (card, error) {
		return callJSON[card](ctx, n, id, methodCard, nil)
	})
	own := n.card()
	candidates := []founder{own.Self}
	for id, c := range cards {
		// The proposer has moved on, or was wiped and has a new id.
		released := pledged.Cluster != 0 && c.Self.Name == pledged.To.Name && c.Proposal != pledged.Cluster
		switch {
		case c.Cluster != 0 && (pledged.Cluster == 0 || pledged.Cluster == c.Cluster):
			return n.adopt(c.Cluster, c.Founders, pledged)
		case released:
			return n.identity.update(func(self *identity) {
				if self.Pledge == pledged {
					self.Pledge = pledge{}
				}
			})
		case c.Expects == own.Expects:
			candidates = append(candidates, c.Self)
		case c.Expects != 0 && own.Expects != 0 && c.Cluster == 0:
			return fmt.Errorf("bootstrap-expect is %d here and %d on node %q (%s)", own.Expects, c.Expects, c.Self.Name, id)
		}
	}
	slices.SortFunc(candidates, func(a, b founder) int { return cmp.Compare(a.ID, b.ID) })
	if !mayFound || own.Expects == 0 || len(candidates) < own.Expects || candidates[0].ID != n.id {
		return nil
	}
	return n.found(ctx, candidates[:own.Expects])
}

// found proposes a cluster of these nodes, of which this one is the first.
func (n *Node) found(ctx context.Context, founders []founder) error {
	var others []NodeID
	for i, f := range founders[1:] {
		if slices.ContainsFunc(founders[:i+1], func(other founder) bool { return other.Name == f.Name }) {
			return fmt.Errorf("two nodes are named %q", f.Name)
		}
		others = append(others, f.ID)
	}
	s, proposal := &n.identity, pledge{To: founders[0], Cluster: randomID()}
	s.mu.Lock()
	free := s.current.Pledge == pledge{}
	if free {
		s.proposal = proposal.Cluster
	}
	s.mu.Unlock()
	if !free {
		return nil
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.proposal = 0
	}()
	pledges := askAll(others, func(id NodeID) (struct{}, error) {
		return callJSON[struct{}](ctx, n, id, methodPledge, proposal)
	})
	if len(pledges) < len(others) {
		return nil
	}
	n.logger.Info("founding a cluster", "nodes", len(founders))
	return n.adopt(proposal.Cluster, founders, pledge{})
}

func (n *Node) servePledge(proposal pledge) (struct{}, error) {
	s, accepted := &n.identity, false
	err := s.update(func(self *identity) {
		accepted = self.Cluster == 0 && s.proposal == 0 && (self.Pledge == pledge{} || self.Pledge.To.ID == proposal.To.ID)
		if accepted {
			self.Pledge = proposal
		}
	})
	if err == nil && !accepted {
		err = errors.New("the node is already spoken for")
	}
	return struct{}{}, err
}

// adopt records the cluster, unless the node has pledged itself meanwhile.
func (n *Node) adopt(cluster uint64, founders []founder, pledged pledge) error {
	return n.identity.update(func(self *identity) {
		if self.Pledge == pledged {
			self.Cluster, self.Founders, self.Pledge = cluster, founders, pledge{}
			self.Joined = slices.Contains(founderIDs(founders), n.id)
		}
	})
}

func founderIDs(founders []founder) []NodeID {
	ids := make([]NodeID, len(founders))
	for i, f := range founders {
		ids[i] = f.ID
	}
	return ids
}
