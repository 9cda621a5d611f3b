package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
)

// Status describes the cluster as one node sees it.
type Status struct {
	Cluster string        `json:"cluster"`
	Nodes   []NodeStatus  `json:"nodes"`
	Groups  []GroupStatus `json:"groups"`
	// Moves is the work left until every group is where it should be.
	Moves []Move `json:"moves"`
}

// The states of a node.
const (
	StateRunning  = "running"
	StateStarting = "starting"
	StateDraining = "draining"
	StateDrained  = "drained"
	StateLeaving  = "leaving"
	StateDown     = "down"
)

// NodeStatus describes a member. One that is down has no figures.
type NodeStatus struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	Zone          string   `json:"zone"`
	Version       string   `json:"version"`
	Addr          string   `json:"addr"`
	State         string   `json:"state"`
	MemoryUsed    int64    `json:"memory_used"`
	MemoryLimit   int64    `json:"memory_limit"`
	DiskUsed      int64    `json:"disk_used"`
	DiskFree      int64    `json:"disk_free"`
	DiskFreeLimit int64    `json:"disk_free_limit"`
	Alarms        []string `json:"alarms"`
	UptimeSeconds int64    `json:"uptime_seconds"`
	// Leads and Replicas count queue groups.
	Leads    int `json:"leads"`
	Replicas int `json:"replicas"`
}

// GroupStatus describes a queue group or, with id 0, the catalog.
type GroupStatus struct {
	ID GroupID `json:"id"`
	// Leader is empty if no reachable node leads.
	Leader   string          `json:"leader"`
	Home     string          `json:"home"`
	Term     uint64          `json:"term"`
	Queues   int             `json:"queues"`
	Replicas []ReplicaStatus `json:"replicas"`
}

// ReplicaStatus describes one copy of a group.
type ReplicaStatus struct {
	Node   string `json:"node"`
	Voter  bool   `json:"voter"`
	Online bool   `json:"online"`
	// Lag is the number of committed entries that it is not known to have.
	Lag uint64 `json:"lag"`
}

// The kinds of move.
const (
	MoveAddReplica    = "add-replica"
	MoveRemoveReplica = "remove-replica"
	MoveLeadership    = "move-leader"
	MoveRemoveNode    = "remove-node"
)

// Move is a step that is under way. The bytes are those of a snapshot.
type Move struct {
	Group      GroupID `json:"group"`
	Kind       string  `json:"kind"`
	Node       string  `json:"node"`
	BytesDone  int64   `json:"bytes_done"`
	BytesTotal int64   `json:"bytes_total"`
	Lag        uint64  `json:"lag"`
}

// Status asks every reachable node, for at most a second. It needs no majority.
func (n *Node) Status(ctx context.Context) Status {
	reports := n.reports(ctx)
	view, led := n.View(), leadersOf(reports)
	s := Status{Cluster: fmt.Sprintf("%016x", n.identity.get().Cluster), Nodes: []NodeStatus{}, Moves: []Move{}}
	for _, node := range view.Nodes() {
		s.Nodes = append(s.Nodes, n.nodeStatus(view, node, reports, led))
		if node.Status == catalog.Leaving {
			s.Moves = append(s.Moves, Move{Kind: MoveRemoveNode, Node: node.Name})
		}
	}
	slices.SortStableFunc(s.Nodes, func(a, b NodeStatus) int { return cmp.Compare(a.Name, b.Name) })
	whole := &catalog.Group{ID: catalogGroup, Members: members(view, catalogGroup)}
	for _, g := range append([]*catalog.Group{whole}, view.Groups()...) {
		s.Groups = append(s.Groups, groupStatus(view, g, led[g.ID], reports))
		s.Moves = append(s.Moves, movesOf(view, g, led[g.ID], reports)...)
	}
	return s
}

func (n *Node) nodeStatus(view *catalog.View, node *catalog.Node, reports map[NodeID]report, led map[GroupID]groupReport) NodeStatus {
	r, up := reports[node.ID]
	s := NodeStatus{
		ID: node.ID.String(), Name: node.Name, Zone: node.Zone, Version: r.Version, Addr: cmp.Or(r.Addr, n.mesh.State(node.ID).Addr),
		MemoryUsed: r.MemoryUsed, MemoryLimit: r.MemoryLimit, DiskUsed: r.DiskUsed, DiskFree: r.DiskFree, DiskFreeLimit: r.DiskFreeLimit,
		Alarms: []string{}, UptimeSeconds: int64(r.Uptime.Seconds()),
		Leads:    count(view.Groups(), func(g *catalog.Group) bool { return led[g.ID].Leader == node.ID }),
		Replicas: count(view.Groups(), func(g *catalog.Group) bool { return slices.Contains(g.Members, node.ID) }),
	}
	if r.MemoryAlarm {
		s.Alarms = append(s.Alarms, ResourceMemory)
	}
	if r.DiskAlarm {
		s.Alarms = append(s.Alarms, ResourceDisk)
	}
	switch {
	case node.Status == catalog.Leaving:
		s.State = StateLeaving
	case !up:
		s.State = StateDown
	case node.Status == catalog.Draining && len(r.Led) > 0:
		s.State = StateDraining
	case node.Status == catalog.Draining:
		s.State = StateDrained
	case r.Ready:
		s.State = StateRunning
	default:
		s.State = StateStarting
	}
	return s
}

func groupStatus(view *catalog.View, g *catalog.Group, led groupReport, reports map[NodeID]report) GroupStatus {
	s := GroupStatus{ID: g.ID, Term: led.Term, Queues: view.QueueCount(g.ID), Replicas: []ReplicaStatus{}}
	if g.Home != 0 {
		s.Home = nameOf(view, g.Home)
	}
	if led.Leader != 0 {
		s.Leader = nameOf(view, led.Leader)
	}
	for _, seat := range led.Seats {
		s.Replicas = append(s.Replicas, ReplicaStatus{Node: nameOf(view, seat.Node), Voter: seat.Voter, Online: seat.Online, Lag: seat.Lag})
	}
	for _, id := range g.Members {
		if _, up := reports[id]; led.seat(id) == nil {
			s.Replicas = append(s.Replicas, ReplicaStatus{Node: nameOf(view, id), Voter: led.Leader == 0, Online: up})
		}
	}
	slices.SortStableFunc(s.Replicas, func(a, b ReplicaStatus) int { return cmp.Compare(a.Node, b.Node) })
	return s
}

func movesOf(view *catalog.View, g *catalog.Group, led groupReport, reports map[NodeID]report) (moves []Move) {
	for _, id := range g.Members {
		if s := cmp.Or(led.seat(id), &seat{}); led.Leader != 0 && (!s.Voter || s.SnapshotBytes > 0) {
			moves = append(moves, Move{
				Group: g.ID, Kind: MoveAddReplica, Node: nameOf(view, id), BytesDone: s.SnapshotSent, BytesTotal: s.SnapshotBytes, Lag: s.Lag,
			})
		}
	}
	for _, s := range led.Seats {
		if !slices.Contains(g.Members, s.Node) {
			moves = append(moves, Move{Group: g.ID, Kind: MoveRemoveReplica, Node: nameOf(view, s.Node)})
		}
	}
	able := func(id NodeID) bool {
		_, up := reports[id]
		return up && usable(view.Node(id))
	}
	switch {
	case able(g.Home) && led.Leader != g.Home:
		moves = append(moves, Move{Group: g.ID, Kind: MoveLeadership, Node: nameOf(view, g.Home)})
	case !able(led.Leader) && slices.ContainsFunc(g.Members, able):
		moves = append(moves, Move{Group: g.ID, Kind: MoveLeadership}) // To whichever replica is best placed.
	}
	return moves
}
