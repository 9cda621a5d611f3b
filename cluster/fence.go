package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/wait"
)

// fence ends the sessions of dead nodes, while this node leads the catalog.
func (n *Node) fence() {
	var retry backoff
	for {
		changed := n.changed.next()
		rest, term, suspects := time.Minute, n.catalog.term.Load(), false
		for _, node := range n.View().Nodes() {
			switch {
			case term == 0 || !node.Serving || n.Linked(node.ID):
			case !n.presumesDead(node.ID):
				rest = min(rest, n.cfg.FailureTimeout-n.mesh.State(node.ID).Silent)
			case n.majorityPresumesDead(node.ID):
				n.logger.Warn("fencing a node that is presumed dead", "peer", node.Name)
				// The count of renewals was read before the witnesses were asked.
				n.catalog.commit(n.ctx, term, catalog.Encode(catalog.EndSession{Session: node.Session(), Renewals: node.Renewals}))
				fallthrough
			default:
				rest, suspects = min(rest, retry.next()), true
			}
		}
		if !suspects {
			retry = backoff{}
		}
		if !wait.Pause(n.ctx, changed, rest) {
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

// noteFence remembers a session that was ended without its node's consent.
func (n *Node) noteFence(c catalog.Command) {
	if end, ok := c.(catalog.EndSession); ok && !end.Force {
		n.fenced.Store(end.Session.Node, link.Now()+n.cfg.leaseTime())
	}
}

// outwaitFenced returns once no fenced node can be serving from an old catalog.
// Behind a firewall that rejects only what it is sent, a node is fenced at once,
// hears nothing of it, and serves until its lease lapses.
func (n *Node) outwaitFenced(ctx context.Context) error {
	for key, lapse := range n.fenced.Range {
		for {
			changed, left := n.changed.next(), lapse.(time.Duration)-link.Now()
			if node := n.View().Node(key.(NodeID)); left <= 0 || node != nil && node.Serving {
				break
			}
			if !wait.Pause(ctx, changed, left) {
				return ctx.Err()
			}
		}
		n.fenced.CompareAndDelete(key, lapse)
	}
	return nil
}
