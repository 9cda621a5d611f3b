package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
)

// The kinds of error that an operation on the cluster is turned down with.
var (
	ErrNotFound = errors.New("not found")
	ErrRefused  = errors.New("refused")
)

var (
	errNoMajority = errors.New("the cluster did not answer in time: a majority of its nodes may be down or out of reach")
	errUndecided  = errors.New("it is too early to tell whether the node of that name is dead")
)

type changeKind uint8

// Their numbers are part of link.ProtocolVersion.
const (
	changeJoin changeKind = iota
	changeDrain
	changeUndrain
	changeRemove
	changeLeader
	changeBalance
)

// change is a request to the catalog's leader, which decides them one at a time.
type change struct {
	Kind  changeKind
	Node  string
	Group GroupID
	// Self asks to join, and Joined says that it has been a member.
	Self   founder
	Joined bool
}

// verdict is the leader's answer, and the entry that recorded it.
type verdict struct {
	Refusal  string
	NotFound bool
	At       logEnd
}

func (v *verdict) Error() string { return v.Refusal }

func (v *verdict) Is(target error) bool {
	return v.NotFound && target == ErrNotFound || !v.NotFound && target == ErrRefused
}

func refuse(format string, a ...any) error { return &verdict{Refusal: fmt.Sprintf(format, a...)} }

func notFound(format string, a ...any) error {
	return &verdict{Refusal: fmt.Sprintf(format, a...), NotFound: true}
}

// Drain makes a node hand over its leaderships and take no new clients. It
// keeps its replicas. Like the other operations, Drain returns once it is
// decided; Status shows the work that follows.
func (n *Node) Drain(ctx context.Context, name string) error {
	return n.operate(ctx, change{Kind: changeDrain, Node: name})
}

// Undrain puts a drained node back to work.
func (n *Node) Undrain(ctx context.Context, name string) error {
	return n.operate(ctx, change{Kind: changeUndrain, Node: name})
}

// Remove moves a node's replicas to the others and then forgets it. The node may be dead.
func (n *Node) Remove(ctx context.Context, name string) error {
	return n.operate(ctx, change{Kind: changeRemove, Node: name})
}

// MoveLeader makes a node the home of a group, and so the leader of all its
// queues. The node gets a replica first if it has none.
func (n *Node) MoveLeader(ctx context.Context, g GroupID, to string) error {
	return n.operate(ctx, change{Kind: changeLeader, Group: g, Node: to})
}

// Rebalance evens out leaders and replicas over the nodes and zones.
func (n *Node) Rebalance(ctx context.Context) error {
	return n.operate(ctx, change{Kind: changeBalance})
}

func (n *Node) operate(ctx context.Context, c change) error {
	ctx, cancel := context.WithTimeoutCause(ctx, n.cfg.patience(), errNoMajority)
	defer cancel()
	v, err := n.request(ctx, c)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && v.Refusal != "":
		return &v
	}
	return err
}

func (n *Node) request(ctx context.Context, c change) (v verdict, err error) {
	err = n.askLeader(ctx, func(leader NodeID, _ uint64) (err error) {
		if leader == n.id {
			v, err = n.decide(ctx, c)
		} else {
			v, err = callJSON[verdict](ctx, n, leader, methodManage, c)
		}
		return err
	})
	return v, err
}

func (n *Node) decide(ctx context.Context, c change) (verdict, error) {
	v, o := n.decideInTurn(ctx, c)
	return v, n.awaitSpread(ctx, o)
}

func (n *Node) decideInTurn(ctx context.Context, c change) (verdict, outcome) {
	n.planning.Lock()
	defer n.planning.Unlock()
	term := n.catalog.term.Load()
	if err := n.furnish(n.ctx, term); err != nil {
		return verdict{}, outcome{err: err}
	}
	v := new(verdict)
	commands, err := n.draft(n.View(), c)
	if err != nil && !errors.As(err, &v) || ctx.Err() != nil {
		return verdict{}, outcome{err: errors.Join(err, ctx.Err())}
	}
	// A refusal is committed too, which proves that the view was current. The
	// caller cannot cut the wait short: the next decision must see this one.
	o := n.enact(n.ctx, term, commands)
	v.At = logEnd{Term: term, Index: o.result.Index}
	return *v, o
}

// draft returns the commands that carry out a change.
func (n *Node) draft(view *catalog.View, c change) ([]catalog.Command, error) {
	l := newLayout(view, n.cfg.Replicas)
	switch c.Kind {
	case changeJoin:
		return n.draftJoin(l, c)
	case changeBalance:
		if down := l.ids(func(node *catalog.Node) bool { return !n.alive(node.ID) }); len(down) > 0 {
			return nil, refuse("node %q is down: start it or remove it first", nameOf(view, down[0]))
		}
		l.balance()
		return l.commands(), nil
	}
	node := view.NodeNamed(c.Node)
	switch {
	case node == nil:
		return nil, notFound("the cluster has no node %q", c.Node)
	case c.Kind == changeRemove:
		return n.draftRemove(l, node)
	case node.Status == catalog.Leaving:
		return nil, refuse("node %q is being removed", c.Node)
	case c.Kind == changeUndrain:
		return []catalog.Command{withStatus(node, catalog.Active)}, nil
	case c.Kind == changeDrain:
		if len(without(l.ids(usable), node.ID)) == 0 {
			return nil, refuse("no other node could take over from node %q", c.Node)
		}
		return []catalog.Command{withStatus(node, catalog.Draining)}, nil
	case c.Kind != changeLeader:
		return nil, refuse("node %q does not know this operation", n.cfg.Name)
	}
	i := slices.IndexFunc(l.groups, func(g catalog.Group) bool { return g.ID == c.Group })
	switch {
	case i < 0:
		return nil, notFound("the cluster has no queue group %d", c.Group)
	case !usable(node) || !n.alive(node.ID):
		return nil, refuse("node %q is down or drained, so it cannot lead", c.Node)
	}
	l.repair()
	l.rehome(&l.groups[i], node.ID)
	return n.guarded(l)
}

func (n *Node) draftJoin(l *layout, c change) ([]catalog.Command, error) {
	known, namesake := l.view.Node(c.Self.ID), l.view.NodeNamed(c.Self.Name)
	put := catalog.PutNode{ID: c.Self.ID, Name: c.Self.Name, Zone: c.Self.Zone}
	switch {
	case known == nil && c.Joined:
		return nil, notFound("node %q was removed", c.Self.Name)
	case known != nil && (known.Name == c.Self.Name || namesake == nil):
		put.Status = known.Status
		return []catalog.Command{put}, nil
	case namesake != nil && (known != nil || n.Linked(namesake.ID)):
		return nil, refuse("the cluster already has another node named %q", c.Self.Name)
	case namesake != nil && !n.presumesDead(namesake.ID):
		return nil, errUndecided
	}
	commands := []catalog.Command{put}
	var replaces NodeID
	if namesake != nil {
		n.logger.Warn("a node is back with an empty data directory; it replaces its old self", "peer", c.Self.Name)
		replaces, commands = namesake.ID, append(commands, withStatus(namesake, catalog.Leaving))
	}
	l.add(catalog.Node{ID: put.ID, Zone: put.Zone, Serving: true}, replaces)
	return append(commands, l.commands()...), nil
}

func (n *Node) draftRemove(l *layout, node *catalog.Node) ([]catalog.Command, error) {
	l.drop(node.ID)
	staying := l.ids(func(*catalog.Node) bool { return true })
	if len(staying) == 0 {
		return nil, refuse("node %q is the cluster's last", node.Name)
	}
	if up := count(staying, n.alive); up < majority(len(staying)) {
		return nil, refuse("without node %q only %d of %d nodes would be up, which is not a majority", node.Name, up, len(staying))
	}
	l.repair()
	commands, err := n.guarded(l)
	if err != nil {
		return nil, err
	}
	return append(commands, withStatus(node, catalog.Leaving)), nil
}

// guarded returns the draft's commands if each group that it moves has a live
// majority both before and after.
func (n *Node) guarded(l *layout) ([]catalog.Command, error) {
	for _, g := range l.groups {
		before := l.view.Group(g.ID).Members
		if slices.Equal(before, g.Members) {
			continue
		}
		for _, replicas := range [][]NodeID{before, g.Members} {
			if up := count(replicas, n.alive); up < majority(len(replicas)) {
				return nil, refuse("group %d would have only %d of its %d replicas up, which is not a majority", g.ID, up, len(replicas))
			}
		}
	}
	return l.commands(), nil
}

func (n *Node) alive(id NodeID) bool {
	node := n.View().Node(id)
	return node != nil && node.Serving && n.Linked(id)
}

func withStatus(node *catalog.Node, status catalog.NodeStatus) catalog.Command {
	return catalog.PutNode{ID: node.ID, Name: node.Name, Zone: node.Zone, Status: status}
}

// nameOf falls back on the id of a node that is no longer a member.
func nameOf(view *catalog.View, id NodeID) string {
	if node := view.Node(id); node != nil {
		return node.Name
	}
	return id.String()
}
