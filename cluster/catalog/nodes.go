package catalog

import "slices"

// NodeStatus says whether a node should hold leaders and replicas.
type NodeStatus uint8

// The statuses of a node. Their numbers are stored.
const (
	Active NodeStatus = iota
	Draining
	Leaving // its replicas are moving away, after which it is removed
)

// String returns "active", "draining" or "leaving".
func (s NodeStatus) String() string { return enumName([]string{"active", "draining", "leaving"}, s) }

// Node is a member of the cluster.
type Node struct {
	ID         NodeID
	Name, Zone string
	Status     NodeStatus
	Epoch      uint64  // of its latest session, or 0
	Serving    bool    // whether that session is current
	Renewals   uint64  // of that session
	LocalGroup GroupID // holds its exclusive queues; not among View.Groups
}

// Session returns the node's latest session.
func (n *Node) Session() Session { return Session{n.ID, n.Epoch} }

// Group is a replicated group of queues.
type Group struct {
	ID       GroupID
	Home     NodeID   // where its leader should be
	Members  []NodeID // where its replicas should be
	Founders []NodeID // its first members, which bootstrap it
}

// PutNode adds a node, or changes its name, zone and status.
type PutNode struct {
	ID         NodeID
	Name, Zone string
	Status     NodeStatus
}

func (c PutNode) apply(t *transaction) *Error {
	if err := firstError(checkName("node", c.Name), checkSize("zone", len(c.Zone), MaxNameBytes)); err != nil {
		return err
	}
	old := t.Node(c.ID)
	n := Node{ID: c.ID}
	if old != nil {
		n = *old
	} else {
		var err *Error
		if n.LocalGroup, err = t.nextGroupID(); err != nil {
			return err
		}
	}
	n.Name, n.Zone, n.Status = c.Name, c.Zone, c.Status
	if old == nil || n != *old {
		t.putNode(n)
	}
	t.result.Created = old == nil
	return nil
}

func (t *transaction) putNode(n Node) {
	t.nodes = t.nodes.With(n.ID, &n)
	t.store(nodeRecord, numberKey(n.ID), &n)
}

func (t *transaction) nextGroupID() (GroupID, *Error) {
	if t.meta.lastGroup == maxGroupID {
		return 0, Errorf(ResourceError, "all %d group ids have been used", maxGroupID)
	}
	t.meta.lastGroup++
	return t.meta.lastGroup, nil
}

// RemoveNode forgets a node and deletes its exclusive queues. Groups that name
// it keep doing so until PlaceGroup changes them.
type RemoveNode struct{ ID NodeID }

func (c RemoveNode) apply(t *transaction) *Error {
	if n := t.Node(c.ID); n != nil {
		t.deleteExclusiveQueues(n)
		t.nodes = t.nodes.Without(n.ID)
		t.erase(nodeRecord, numberKey(n.ID))
		t.serials = t.serials.Without(n.LocalGroup)
		t.erase(serialRecord, numberKey(n.LocalGroup))
	}
	return nil
}

func (t *transaction) deleteExclusiveQueues(n *Node) {
	for q := range t.QueuesOf(n.LocalGroup) {
		t.deleteQueue(q)
	}
}

// BeginSession ends a node's session, if it has one, and starts the next.
type BeginSession struct{ Node NodeID }

func (c BeginSession) apply(t *transaction) *Error {
	old := t.Node(c.Node)
	if old == nil {
		return Errorf(NotFound, "node %s is not a member of the cluster", c.Node)
	}
	t.deleteExclusiveQueues(old)
	n := *old
	n.Epoch, n.Serving, n.Renewals = t.index, true, 0
	t.putNode(n)
	return nil
}

// RenewSession counts one renewal of a current session, and refuses any other.
type RenewSession struct{ Session Session }

func (c RenewSession) apply(t *transaction) *Error {
	if !t.Serving(c.Session) {
		return sessionEnded(c.Session)
	}
	n := *t.Node(c.Session.Node)
	n.Renewals++
	t.putNode(n)
	return nil
}

func sessionEnded(s Session) *Error {
	return Errorf(ConnectionForced, "session %d of node %s has ended", s.Epoch, s.Node)
}

// EndSession ends a session and deletes its exclusive queues. Unless Force is
// set, it does nothing if the session's count of renewals is not Renewals: the
// node has shown since then that it is alive.
type EndSession struct {
	Session  Session
	Renewals uint64
	Force    bool
}

func (c EndSession) apply(t *transaction) *Error {
	if !t.Serving(c.Session) {
		return nil
	}
	if n := *t.Node(c.Session.Node); c.Force || n.Renewals == c.Renewals {
		t.deleteExclusiveQueues(&n)
		n.Serving = false
		t.putNode(n)
	}
	return nil
}

// AddGroup adds a queue group. It does nothing unless there are exactly IfGroups groups.
type AddGroup struct {
	Home     NodeID
	Members  []NodeID
	IfGroups int
}

func (c AddGroup) apply(t *transaction) *Error {
	if t.groups.Len() != c.IfGroups {
		return nil
	}
	id, err := t.nextGroupID()
	if err != nil {
		return err
	}
	t.result.Created = true
	return t.putGroup(Group{id, c.Home, slices.Clone(c.Members), slices.Clone(c.Members)})
}

// PlaceGroup changes where a group's leader and replicas should be.
type PlaceGroup struct {
	ID      GroupID
	Home    NodeID
	Members []NodeID
}

func (c PlaceGroup) apply(t *transaction) *Error {
	old := t.Group(c.ID)
	if old == nil {
		return Errorf(NotFound, "no group %d", c.ID)
	}
	if old.Home == c.Home && slices.Equal(old.Members, c.Members) {
		return nil
	}
	return t.putGroup(Group{c.ID, c.Home, slices.Clone(c.Members), old.Founders})
}

func (t *transaction) putGroup(g Group) *Error {
	if len(g.Members) == 0 {
		return Errorf(PreconditionFailed, "a group needs at least one member")
	}
	t.groups = t.groups.With(g.ID, &g)
	t.store(groupRecord, numberKey(g.ID), &g)
	return nil
}
