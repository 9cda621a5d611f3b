package cluster

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/raftlog"
)

// NodeID names a node for as long as its data directory lasts.
type NodeID = catalog.NodeID

// GroupID names a Raft group, or a node's local group.
type GroupID = catalog.GroupID

// App is the layer above the cluster. Its methods must not block for long,
// and must not wait for Node.Write.
type App interface {
	// OpenMachine is called when a replica of a queue group starts on this
	// node. The node's local group is opened empty for each session, before
	// SessionBegan, and closed after SessionEnded.
	OpenMachine(r Replica) (Machine, error)
	// Receive runs on the data link's reader. msg is valid only during the call.
	Receive(from NodeID, msg []byte)
	// LinkUp is called on both ends of a new data link, after the old link's
	// last Receive and before the new one's first, when Send works.
	LinkUp(peer NodeID)
	// ViewChanged is called after View has moved, and before the Write that
	// moved it returns on any node.
	ViewChanged()
	// SessionBegan starts a stretch of service.
	SessionBegan(s catalog.Session)
	// SessionEnded ends it: the node was fenced, or was cut off for too long.
	SessionEnded(reason string)
	// Leased is called when the lease has come back after a lapse.
	Leased()
	// AlarmsChanged is called after Alarms has changed.
	AlarmsChanged()
}

// Replica is a machine's handle on its group.
type Replica interface {
	Group() GroupID
	// Space is the group's state as of its last checkpoint.
	Space() *raftlog.Space
	// Propose appends data to the group's log, in call order, without waiting
	// for the commit. term is the one that Lead gave. data must never be
	// changed or reused. If a proposal fails, all later ones are dropped, the
	// machine gets Follow, and Lead again if the node still leads.
	Propose(term uint64, data []byte)
}

// Machine is one group's state machine. The cluster makes these calls one at
// a time for a group.
type Machine interface {
	// Apply gets each committed command once it is fsynced on this node.
	Apply(index, term uint64, data []byte) (wantCheckpoint bool)
	// Checkpoint writes the state's changes to cp and commits it.
	Checkpoint(cp *raftlog.Checkpoint) (more bool, err error)
	// Restore is called when a snapshot has replaced the state.
	Restore(space *raftlog.Space) error
	// Lead says that this node leads, and that all entries of earlier terms
	// and all earlier proposals that will ever commit have been applied.
	Lead(term uint64)
	Follow()
	Close()
}

// The resources that raise alarms.
const (
	ResourceMemory = "memory"
	ResourceDisk   = "disk"
)

// Alarm says that a node is short of a resource.
type Alarm struct {
	Node     NodeID
	Resource string
}
