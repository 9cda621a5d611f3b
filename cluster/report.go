package cluster

import (
	"context"
	"slices"
	"time"
)

const reportTimeout = time.Second

// report is what a node says of itself when asked.
type report struct {
	Version, Addr                     string
	Uptime                            time.Duration
	Ready                             bool
	MemoryUsed, MemoryLimit           int64
	DiskUsed, DiskFree, DiskFreeLimit int64
	MemoryAlarm, DiskAlarm            bool
	Led                               []groupReport
}

// groupReport is a leader's account of its group.
type groupReport struct {
	ID     GroupID
	Leader NodeID
	Term   uint64
	Seats  []seat
}

// seat is a replica in the committed configuration, or in one on its way.
type seat struct {
	Node                        NodeID
	Voter, Online               bool
	Lag                         uint64
	SnapshotSent, SnapshotBytes int64
}

func (g *groupReport) seat(id NodeID) *seat {
	if i := slices.IndexFunc(g.Seats, func(s seat) bool { return s.Node == id }); i >= 0 {
		return &g.Seats[i]
	}
	return nil
}

func (n *Node) report() report {
	a := &n.alarms
	own := report{
		Version: n.cfg.Version, Addr: n.mesh.Addr(), Uptime: time.Since(n.opened), Ready: n.Ready() == nil,
		MemoryUsed: a.memoryUsed.Load(), MemoryLimit: n.cfg.MemoryLimit,
		DiskUsed: a.diskUsed.Load(), DiskFree: a.diskFree.Load(), DiskFreeLimit: n.cfg.DiskFreeLimit,
		MemoryAlarm: a.memory.Load(), DiskAlarm: a.disk.Load(),
	}
	for _, r := range *n.replicas.Load() {
		if term := r.leadTerm.Load(); term != 0 {
			own.Led = append(own.Led, r.report(term))
		}
	}
	return own
}

func (r *replica) report(term uint64) groupReport {
	g := groupReport{ID: r.group, Leader: r.node.id, Term: term}
	committed := r.raft.CommitIndex()
	voters, learners := seatsOf(*r.configured.Load())
	nextVoters, nextLearners := r.seats()
	for _, id := range slices.Concat(voters, learners, nextVoters, nextLearners) {
		if g.seat(id) != nil {
			continue
		}
		s := seat{Node: id, Voter: slices.Contains(voters, id), Online: r.node.Linked(id)}
		if id != r.node.id {
			f := r.follower(id)
			s.Lag = committed - min(committed, f.match.Load())
			if s.SnapshotBytes = f.snapshotBytes.Load(); s.SnapshotBytes > 0 {
				s.SnapshotSent = f.snapshotSent.Load()
			}
		}
		g.Seats = append(g.Seats, s)
	}
	return g
}

// reports asks every member that can be reached.
func (n *Node) reports(ctx context.Context) map[NodeID]report {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	all := askAll(without(members(n.View(), catalogGroup), n.id), func(id NodeID) (report, error) {
		return callJSON[report](ctx, n, id, methodReport, nil)
	})
	all[n.id] = n.report()
	return all
}

// leadersOf picks each group's latest leader.
func leadersOf(reports map[NodeID]report) map[GroupID]groupReport {
	led := map[GroupID]groupReport{}
	for _, r := range reports {
		for _, g := range r.Led {
			if g.Term > led[g.ID].Term {
				led[g.ID] = g
			}
		}
	}
	return led
}
