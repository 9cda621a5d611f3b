package cluster

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/link"
)

const (
	pollTimeout = 500 * time.Millisecond
	// firstCampaign is how long a campaign may take. It doubles with each loss,
	// so that slow disks still elect someone.
	firstCampaign   = 250 * time.Millisecond
	longestCampaign = 4 * time.Second
	// homeHeadStart is how long a new replica waits for its home node's to open.
	homeHeadStart = 300 * time.Millisecond
	// leaderSilence is how long a linked leader may send nothing before it is asked.
	leaderSilence = raftTimeout / 2
)

// question is a poll of a group's replicas.
type question struct {
	// Leaderless says that the asker does not lead, whatever others believe.
	Leaderless bool
	// YourTurn says that the asker found the other best placed to campaign.
	YourTurn bool
}

// standing is a replica's answer to a poll.
type standing struct {
	Term    uint64
	End     logEnd // It votes for no log that ends before this.
	Applied uint64
	// Leading says that it is Raft's leader. Seated then says whether the
	// asker is, or may yet be, in the configuration.
	Leading, Seated bool
	// Lost says that it has no leader; Campaigning, that it is trying to be one.
	Lost, Campaigning bool
	// Electable says that it could win an election, and Reluctant that it
	// should only if no other can. Willing says that it can take over now.
	Electable, Reluctant, Willing bool
}

// candidacy is a replica's progress through the polls and campaigns of one election.
type candidacy struct {
	retry    backoff
	patience time.Duration
}

func (c *candidacy) reset() { *c = candidacy{} }

// lost reports whether the replica has reason to think that it has no leader.
func (r *replica) lost() bool {
	leader := r.leader()
	if leader == r.node.id {
		return false
	}
	state, contact := r.node.mesh.State(leader), time.Duration(r.contact.Load())
	return !state.Up || contact < state.Since || link.Now()-contact > leaderSilence || r.stuck(leader)
}

// stuck reports whether a node whose disk takes no writes has given up leading the group.
// Its Raft may be waiting for the disk, unable to step down, and still send heartbeats.
func (r *replica) stuck(id NodeID) bool {
	said := r.node.noticeOf(id)
	return said.DiskStuck && said.termOf(r.group) == 0 && !r.node.alarms.stuck.Load()
}

// reluctant reports whether another node should lead in this one's place.
func (r *replica) reluctant() bool {
	n, view := r.node, r.node.View()
	self := view.Node(n.id)
	return n.stopping.Load() || n.alarms.stuck.Load() || link.Now() < time.Duration(r.shunnedUntil.Load()) ||
		self != nil && (self.Status != catalog.Active || !slices.Contains(members(view, r.group), n.id))
}

func (r *replica) standing() standing {
	voters, _ := r.seats()
	state := r.raft.State()
	s := standing{
		Term:      r.raft.CurrentTerm(),
		End:       endOf(r.log),
		Applied:   r.applied.Load(),
		Leading:   state == raft.Leader,
		Reluctant: r.reluctant(),
	}
	s.Lost = !s.Leading && r.lost()
	s.Campaigning = s.Lost && state == raft.Candidate && link.Now() < time.Duration(r.campaignEnds.Load())
	s.Electable = slices.Contains(voters, r.node.id) && s.End.compare(r.floor) >= 0
	s.End = slices.MaxFunc([]logEnd{s.End, r.floor}, logEnd.compare)
	s.Willing = s.Electable && !s.Reluctant && state == raft.Follower && r.node.Leased()
	return s
}

func (r *replica) servePoll(from NodeID, q question) standing {
	if deposed := q.Leaderless && from == r.leader() && r.contact.Swap(0) != 0; deposed || q.YourTurn {
		r.nudge()
	}
	s := r.standing()
	if s.Leading {
		voters, learners := r.seats()
		wereVoters, wereLearners := seatsOf(*r.configured.Load())
		s.Seated = r.leadTerm.Load() != s.Term || slices.Contains(slices.Concat(voters, learners, wereVoters, wereLearners), from)
	}
	return s
}

// poll asks the other nodes that are linked.
func (r *replica) poll(ctx context.Context, nodes []NodeID, q question) map[NodeID]standing {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	return askAll(without(nodes, r.node.id), func(id NodeID) (standing, error) {
		return callJSON[standing](ctx, r.node, id, methodPoll, q, r.prefix...)
	})
}

// follow does what a replica that does not lead has to, and returns how long
// it may rest.
func (r *replica) follow(c *candidacy) time.Duration {
	r.stranded.Store(false)
	leaving := r.group != catalogGroup && !slices.Contains(members(r.node.View(), r.group), r.node.id)
	if leaving && r.released() {
		r.retire(fateDiscard)
		return idleCheck
	}
	own := r.standing()
	switch {
	case own.Campaigning:
		return time.Duration(r.campaignEnds.Load()) - link.Now()
	case own.Lost:
		r.elect(c, own)
		return c.retry.next()
	case leaving:
		return c.retry.next()
	}
	c.reset()
	return idleCheck
}

// released reports whether the group's leader has let this replica go.
func (r *replica) released() bool {
	for _, s := range r.poll(r.ctx, members(r.node.View(), r.group), question{}) {
		if s.Leading && !s.Seated && s.Term >= r.raft.CurrentTerm() {
			return true
		}
	}
	return false
}

// elect campaigns if a majority has lost the leader and this replica is the
// best placed among them. Campaigning skips Raft's pre-vote; the poll replaces it.
func (r *replica) elect(c *candidacy, own standing) {
	n := r.node
	voters, _ := r.seats()
	if !slices.Contains(voters, n.id) {
		return
	}
	standings := r.poll(r.ctx, voters, question{Leaderless: true})
	standings[n.id] = own
	var lost []NodeID
	for id, s := range standings {
		if s.Leading && s.Term >= own.Term && !r.stuck(id) {
			if id == r.leader() {
				r.contact.Store(int64(link.Now()))
			}
			return
		}
		if s.Campaigning {
			return
		}
		if s.Lost {
			lost = append(lost, id)
		}
	}
	home := r.home()
	if _, answered := standings[home]; !answered && n.mesh.Up(home) && link.Now()-r.opened < homeHeadStart {
		return
	}
	if len(lost) < majority(len(voters)) {
		return
	}
	couldWin := slices.DeleteFunc(slices.Clone(lost), func(id NodeID) bool {
		votes := count(lost, func(voter NodeID) bool { return standings[voter].End.compare(standings[id].End) <= 0 })
		return votes < majority(len(voters))
	})
	best := bestPlaced(r.group, home, couldWin, standings)
	if best != n.id {
		r.poll(r.ctx, []NodeID{best}, question{Leaderless: true, YourTurn: true})
		return
	}
	if !own.Electable || r.raft.CurrentTerm() != own.Term || !r.lost() {
		return
	}
	// Raft does nothing for a candidate that is told to campaign.
	if r.raft.State() == raft.Candidate && r.stepDown() != nil {
		return
	}
	c.patience = min(max(2*c.patience, firstCampaign), longestCampaign)
	_ = r.campaign(c.patience) // Fails only when the replica stops.
}

// home returns zero for the catalog, which has none.
func (r *replica) home() NodeID {
	if g := r.node.View().Group(r.group); g != nil {
		return g.Home
	}
	return 0
}

// bestPlaced ranks replicas the same way on every node. The last criterion
// spreads a dead node's groups over the survivors.
func bestPlaced(g GroupID, home NodeID, nodes []NodeID, standings map[NodeID]standing) NodeID {
	lot := func(id NodeID) uint64 { return rand.NewPCG(uint64(id), uint64(g)).Uint64() }
	return slices.MaxFunc(nodes, func(a, b NodeID) int {
		x, y := standings[a], standings[b]
		return cmp.Or(
			cmp.Compare(bit(x.Electable), bit(y.Electable)),
			cmp.Compare(bit(y.Reluctant), bit(x.Reluctant)),
			x.End.compare(y.End),
			cmp.Compare(bit(a == home), bit(b == home)),
			cmp.Compare(lot(a), lot(b)),
		)
	})
}

func (r *replica) campaign(patience time.Duration) error {
	r.node.metrics.elections.Inc()
	r.campaignEnds.Store(int64(link.Now() + patience))
	_, err := submit[raft.TimeoutNowResponse](r.ctx, r, &raft.TimeoutNowRequest{RPCHeader: headerFrom(r.node.id)}, nil)
	return err
}

// stepDown makes a candidate or leader a follower, by asking it for a vote in
// the next term on behalf of an empty log, which it refuses.
func (r *replica) stepDown() error {
	req := &raft.RequestVoteRequest{RPCHeader: headerFrom(r.node.id), Term: r.raft.CurrentTerm() + 1, LeadershipTransfer: true}
	_, err := submit[raft.RequestVoteResponse](r.ctx, r, req, nil)
	return err
}
