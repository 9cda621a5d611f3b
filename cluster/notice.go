package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/wait"
)

// notice is what a node's pings say of it.
type notice struct {
	// Founded changes when the node gains a cluster, which wakes those who wait for one.
	Founded     bool
	MemoryAlarm bool
	DiskAlarm   bool
	DiskStuck   bool
	// leads holds pairs of numbers: a group that the node leads, and the term.
	leads codec.Reader
}

// termOf returns the term in which the node leads a group, or zero.
func (said notice) termOf(g GroupID) uint64 {
	for d := said.leads; d.More(); {
		if group, term := GroupID(d.Uint()), d.Uint(); group == g {
			return term
		}
	}
	return 0
}

func (n *Node) announce() {
	n.announcing.Lock()
	defer n.announcing.Unlock()
	a := &n.alarms
	b := appendNumbers(nil, bit(n.identity.get().Cluster != 0), bit(a.memory.Load()), bit(a.disk.Load()), bit(a.stuck.Load()))
	replicas := *n.replicas.Load()
	for _, g := range slices.Sorted(maps.Keys(replicas)) {
		if term := replicas[g].leadTerm.Load(); term != 0 {
			b = appendNumbers(b, uint64(g), term)
		}
	}
	n.mesh.Announce(b)
}

// noticeOf returns the zero notice for a node that is not linked.
func (n *Node) noticeOf(id NodeID) notice {
	d := codec.Reader{B: n.mesh.State(id).Notice}
	said := notice{Founded: d.Bool(), MemoryAlarm: d.Bool(), DiskAlarm: d.Bool(), DiskStuck: d.Bool()}
	said.leads = d
	return said
}

// exchangeNotices keeps this node's notice current, and acts on the others'.
func (n *Node) exchangeNotices() {
	for {
		changed := n.changed.next()
		n.announce()
		n.lease.check()
		n.collectAlarms()
		if !wait.Pause(n.ctx, changed, time.Minute) {
			return
		}
	}
}

// announcedLeader returns the reachable node that claims a group in the latest term.
func (n *Node) announcedLeader(g GroupID) (leader NodeID, term uint64) {
	if r := n.replica(g); r != nil {
		if term = r.leadTerm.Load(); term != 0 {
			leader = n.id
		}
	}
	for _, id := range n.mesh.Linked() {
		if claimed := n.noticeOf(id).termOf(g); claimed > term {
			leader, term = id, claimed
		}
	}
	return leader, term
}

// LeaderHint returns the reachable node that says it leads a group and has been
// given Lead, or zero. It needs no replica on this node.
func (n *Node) LeaderHint(g GroupID) NodeID {
	leader, _ := n.announcedLeader(g)
	return leader
}
