package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
)

// fence ends the sessions of dead nodes, while this node leads the catalog.
func (n *Node) fence() {
	var retry backoff
	for {
		changed := n.changed.next()
		wait, term, suspects := time.Minute, n.catalog.term.Load(), false
		for _, node := range n.View().Nodes() {
			switch {
			case term == 0 || !node.Serving || n.Linked(node.ID):
			case !n.presumesDead(node.ID):
				wait = min(wait, n.cfg.FailureTimeout-n.mesh.State(node.ID).Silent)
			case n.majorityPresumesDead(node.ID):
				n.logger.Warn("fencing a node that is presumed dead", "peer", node.Name)
				// The count of renewals was read before the witnesses were asked.
				n.catalog.commit(n.ctx, term, catalog.Encode(catalog.EndSession{Session: node.Session(), Renewals: node.Renewals}))
				fallthrough
			default:
				wait, suspects = min(wait, retry.next()), true
			}
		}
		if !suspects {
			retry = backoff{}
		}
		if !pause(n.ctx, changed, wait) {
			return
		}
	}
}

func (n *Node) presumesDead(id NodeID) bool {
	state := n.mesh.State(id)
	return id != n.id && !state.Up && (state.Refused || state.Silent >= n.cfg.FailureTimeout)
}

// majorityPresumesDead asks the catalog's voters. Their answers must come within
// the margin between the lease and the failure timeout: there was then a moment
// at which none of them upheld the node's lease, and so it has lapsed.
func (n *Node) majorityPresumesDead(id NodeID) bool {
	r := n.replica(catalogGroup)
	if r == nil {
		return false
	}
	voters, _ := r.seats()
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.FailureTimeout-n.cfg.leaseTime())
	defer cancel()
	answers := askAll(without(voters, id), func(witness NodeID) (bool, error) {
		if witness == n.id {
			return n.presumesDead(id), nil
		}
		return callJSON[bool](ctx, n, witness, methodWitness, id)
	})
	agreed := slices.DeleteFunc(slices.Clone(voters), func(witness NodeID) bool { return !answers[witness] })
	return len(agreed) >= majority(len(voters))
}
