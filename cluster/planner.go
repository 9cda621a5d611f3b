package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/wait"
)

// plan keeps every group placed, and lets leaving nodes go once they hold
// nothing, while this node leads the catalog.
func (n *Node) plan() {
	var retry backoff
	for {
		changed := n.changed.next()
		rest := time.Minute
		if term := n.catalog.term.Load(); term != 0 {
			leaving := slices.ContainsFunc(n.View().Nodes(), func(node *catalog.Node) bool { return node.Status == catalog.Leaving })
			if err := n.planOnce(term, leaving); err != nil || leaving {
				rest = retry.next()
			} else {
				retry = backoff{}
			}
		}
		if !wait.Pause(n.ctx, changed, rest) {
			return
		}
	}
}

func (n *Node) planOnce(term uint64, leaving bool) error {
	var led map[GroupID]groupReport
	if leaving {
		led = leadersOf(n.reports(n.ctx))
	}
	n.planning.Lock()
	defer n.planning.Unlock()
	if err := n.furnish(n.ctx, term); err != nil {
		return err
	}
	view := n.View()
	l := newLayout(view, n.cfg.Replicas)
	l.grow()
	commands := l.commands()
	for _, node := range view.Nodes() {
		if node.Status == catalog.Leaving && node.ID != n.id && vacated(view, led, node.ID) {
			n.logger.Info("removing a node, which holds no more replicas", "peer", node.Name)
			commands = append(commands, catalog.RemoveNode{ID: node.ID})
		}
	}
	if len(commands) == 0 {
		return nil
	}
	return n.enact(n.ctx, term, commands).err
}

// vacated reports whether every group's leader has given up a node's replica.
func vacated(view *catalog.View, led map[GroupID]groupReport, id NodeID) bool {
	return !slices.ContainsFunc(view.Groups(), func(g *catalog.Group) bool {
		report, known := led[g.ID]
		return !known || slices.Contains(g.Members, id) || report.seat(id) != nil
	})
}

// furnish writes a new cluster's first entry: its founders, their groups and the seed.
func (n *Node) furnish(ctx context.Context, term uint64) error {
	if len(n.View().Nodes()) > 0 {
		return nil
	}
	l := newLayout(n.View(), n.cfg.Replicas)
	var commands []catalog.Command
	for _, f := range n.identity.get().Founders {
		commands = append(commands, catalog.PutNode{ID: f.ID, Name: f.Name, Zone: f.Zone})
		l.nodes = append(l.nodes, catalog.Node{ID: f.ID, Zone: f.Zone, Serving: true})
	}
	l.grow()
	l.balance()
	return n.enact(ctx, term, append(append(commands, l.commands()...), catalog.Seed{Commands: n.cfg.Seed})).err
}

// enact commits the leader's own commands together.
func (n *Node) enact(ctx context.Context, term uint64, commands []catalog.Command) outcome {
	o := n.catalog.commit(ctx, term, catalog.Encode(catalog.Batch{Commands: commands}))
	if o.err == nil && o.result.Err != nil {
		o.err = fmt.Errorf("the catalog refused a change to the cluster: %w", o.result.Err)
		n.logger.Error("cannot change the cluster", "error", o.err)
	}
	return o
}
