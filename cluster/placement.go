package cluster

import (
	"cmp"
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
)

const groupsPerNode = 4

// layout is a draft of where groups should be. Its methods do no I/O.
type layout struct {
	view     *catalog.View
	replicas int
	nodes    []catalog.Node  // Those that are to stay.
	groups   []catalog.Group // A new one has no id.
}

func newLayout(view *catalog.View, replicas int) *layout {
	l := &layout{view: view, replicas: replicas}
	for _, node := range view.Nodes() {
		if node.Status != catalog.Leaving {
			l.nodes = append(l.nodes, *node)
		}
	}
	for _, g := range view.Groups() {
		l.groups = append(l.groups, catalog.Group{ID: g.ID, Home: g.Home, Members: slices.Clone(g.Members)})
	}
	return l
}

// commands returns what makes the catalog match the draft.
func (l *layout) commands() (commands []catalog.Command) {
	for i, g := range l.groups {
		switch old := l.view.Group(g.ID); {
		case old == nil:
			commands = append(commands, catalog.AddGroup{Home: g.Home, Members: g.Members, IfGroups: i})
		case old.Home != g.Home || !slices.Equal(old.Members, g.Members):
			commands = append(commands, catalog.PlaceGroup{ID: g.ID, Home: g.Home, Members: g.Members})
		}
	}
	return commands
}

func (l *layout) node(id NodeID) *catalog.Node {
	if i := slices.IndexFunc(l.nodes, func(n catalog.Node) bool { return n.ID == id }); i >= 0 {
		return &l.nodes[i]
	}
	return nil
}

func (l *layout) ids(keep func(*catalog.Node) bool) (ids []NodeID) {
	for i := range l.nodes {
		if keep(&l.nodes[i]) {
			ids = append(ids, l.nodes[i].ID)
		}
	}
	return ids
}

func usable(n *catalog.Node) bool { return n != nil && n.Serving && n.Status == catalog.Active }

func (l *layout) homes(id NodeID) int {
	return count(l.groups, func(g catalog.Group) bool { return g.Home == id })
}

func (l *layout) load(id NodeID) int {
	return count(l.groups, func(g catalog.Group) bool { return slices.Contains(g.Members, id) })
}

// neighbours counts a group's other members in a node's zone.
func (l *layout) neighbours(members []NodeID, id NodeID) int {
	zone := l.node(id).Zone
	return count(members, func(other NodeID) bool { return zone != "" && other != id && l.node(other).Zone == zone })
}

// byFitness orders nodes from the best to the worst place for a group's replica.
func (l *layout) byFitness(members []NodeID) func(a, b NodeID) int {
	return func(a, b NodeID) int {
		return cmp.Or(
			cmp.Compare(bit(usable(l.node(b))), bit(usable(l.node(a)))),
			cmp.Compare(l.neighbours(members, a), l.neighbours(members, b)),
			cmp.Compare(l.load(a), l.load(b)),
		)
	}
}

func (l *layout) byHomes(a, b NodeID) int { return cmp.Compare(l.homes(a), l.homes(b)) }

// repair gives each group its number of replicas and a home, on nodes that
// stay. It moves nothing that is in a valid place.
func (l *layout) repair() {
	for i := range l.groups {
		g := &l.groups[i]
		g.Members = slices.DeleteFunc(g.Members, func(id NodeID) bool { return l.node(id) == nil })
	}
	for i := range l.groups {
		g := &l.groups[i]
		for len(g.Members) < min(l.replicas, len(l.nodes)) {
			others := l.ids(func(n *catalog.Node) bool { return !slices.Contains(g.Members, n.ID) })
			g.Members = append(g.Members, slices.MinFunc(others, l.byFitness(g.Members)))
		}
		if !slices.Contains(g.Members, g.Home) {
			g.Home = slices.MinFunc(g.Members, func(a, b NodeID) int {
				return cmp.Or(cmp.Compare(bit(usable(l.node(b))), bit(usable(l.node(a)))), l.byHomes(a, b))
			})
		}
	}
}

// grow adds groups for the nodes in session that lack their share.
func (l *layout) grow() {
	for _, id := range l.ids(usable) {
		for l.homes(id) < groupsPerNode && len(l.groups) < groupsPerNode*len(l.nodes) {
			l.groups = append(l.groups, catalog.Group{Home: id, Members: []NodeID{id}})
		}
	}
	l.repair()
}

// rehome makes a node a group's home. If it had no replica, it takes the worst placed one's.
func (l *layout) rehome(g *catalog.Group, to NodeID) {
	g.Home = to
	if !slices.Contains(g.Members, to) {
		g.Members = append(g.Members, to)
		if len(g.Members) > l.replicas {
			l.shed(g)
		}
	}
}

func (l *layout) shed(g *catalog.Group) {
	g.Members = without(g.Members, slices.MaxFunc(without(g.Members, g.Home), l.byFitness(g.Members)))
}

// takeHome moves one group's home between two nodes, without moving data if it can.
func (l *layout) takeHome(from, to NodeID) {
	i := slices.IndexFunc(l.groups, func(g catalog.Group) bool { return g.Home == from && slices.Contains(g.Members, to) })
	if i < 0 {
		i = slices.IndexFunc(l.groups, func(g catalog.Group) bool { return g.Home == from })
	}
	l.rehome(&l.groups[i], to)
}

// add takes in a new node. It inherits the place of the node that it replaces,
// if any, and otherwise groups that removed nodes left behind.
func (l *layout) add(node catalog.Node, replaces NodeID) {
	l.drop(replaces)
	l.nodes = append(l.nodes, node)
	for i := range l.groups {
		g := &l.groups[i]
		if at := slices.Index(g.Members, replaces); at >= 0 {
			g.Members[at] = node.ID
		}
		if g.Home == replaces {
			g.Home = node.ID
		}
	}
	l.repair()
	all := l.ids(func(*catalog.Node) bool { return true })
	for replaces == 0 && l.homes(node.ID) < groupsPerNode {
		richest := slices.MaxFunc(all, l.byHomes)
		if l.homes(richest) <= groupsPerNode {
			break
		}
		l.takeHome(richest, node.ID)
	}
}

func (l *layout) drop(id NodeID) {
	l.nodes = slices.DeleteFunc(l.nodes, func(n catalog.Node) bool { return n.ID == id })
}

// balance evens out homes, and then zones and replicas, over the usable nodes.
func (l *layout) balance() {
	l.repair()
	nodes := l.ids(usable)
	for len(nodes) > 0 {
		from, to := slices.MaxFunc(nodes, l.byHomes), slices.MinFunc(nodes, l.byHomes)
		if l.homes(from) <= l.homes(to)+1 {
			break
		}
		l.takeHome(from, to)
	}
	for moved := true; moved; {
		moved = false
		for i := range l.groups {
			g := &l.groups[i]
			for len(g.Members) > l.replicas {
				l.shed(g)
			}
			moved = l.improve(g, nodes) || moved
		}
	}
}

// improve moves one replica, if that spreads the group over more zones or, with
// the zones no worse, evens out the nodes.
func (l *layout) improve(g *catalog.Group, nodes []NodeID) bool {
	for i, from := range g.Members {
		rest := without(g.Members, from)
		for _, to := range nodes {
			if from != g.Home && !slices.Contains(g.Members, to) &&
				cmp.Or(cmp.Compare(l.neighbours(rest, to), l.neighbours(rest, from)), cmp.Compare(l.load(to)+1, l.load(from))) < 0 {
				g.Members[i] = to
				return true
			}
		}
	}
	return false
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}
