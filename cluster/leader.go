package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/link"
)

const (
	// nearEntries is how far behind a replica may be and count as caught up.
	nearEntries = 32
	// handoverPatience is how long a group may refuse writes while it hands over.
	handoverPatience = time.Second
	// handoverCooldown follows a handover that failed.
	handoverCooldown = 5 * time.Second
	enqueueTimeout   = 100 * time.Millisecond
	// shunTime is how long a replica avoids leading after it has found damage.
	shunTime = time.Minute
)

// reign is the leader's own state for one term.
type reign struct {
	term  uint64
	retry backoff
	// marked is when an empty entry was last proposed.
	marked time.Duration
	// handoverEnds is when a handover counts as failed; zero if there is none.
	handoverEnds time.Duration
}

// beginReign starts a term as leader, or with zero ends one.
func (r *replica) beginReign(term uint64) reign {
	r.claim(term)
	if term == 0 {
		r.followers.Clear()
		r.log.Retain(0)
	} else {
		r.node.logger.Debug("elected", "group", r.group, "term", term)
	}
	r.node.changed.notify()
	return reign{term: term}
}

// lead does the leader's chores, and returns how long it may rest.
func (r *replica) lead(reign *reign) time.Duration {
	if reign.handoverEnds != 0 {
		if left := reign.handoverEnds - link.Now(); left > 0 {
			return left
		}
		// Raft would refuse writes for a whole election timeout.
		r.node.logger.Warn("a handover failed; holding an election", "group", r.group)
		r.stayUntil = link.Now() + handoverCooldown
		_ = r.stepDown() // Fails only when the replica stops.
		return reign.retry.next()
	}
	voters, learners := r.seats()
	if r.leadTerm.Load() != reign.term {
		r.stranded.Store(!r.node.linkedMajority(voters))
		r.mark(reign, time.Second)
		return time.Second
	}
	r.retainForFollowers()
	reconfiguring := r.reconfigure(voters, learners)
	if moving := r.moveLeadership(reign, voters); moving || reconfiguring {
		return reign.retry.next()
	}
	reign.retry = backoff{}
	return idleCheck
}

// mark proposes an empty entry. Its commit proves that everything before it is
// applied, and sending it tells idle followers what is committed.
func (r *replica) mark(reign *reign, atMostEvery time.Duration) {
	if now := link.Now(); reign.marked == 0 || now-reign.marked >= atMostEvery {
		reign.marked = now
		r.raft.Apply(nil, enqueueTimeout)
	}
}

// retainForFollowers keeps the entries that a follower has yet to get.
func (r *replica) retainForFollowers() {
	if r.leadTerm.Load() == 0 {
		return
	}
	voters, learners := r.seats()
	var from uint64
	for _, id := range without(slices.Concat(voters, learners), r.node.id) {
		if next := r.follower(id).match.Load() + 1; from == 0 || next < from {
			from = next
		}
	}
	r.log.Retain(from)
}

func (r *replica) caughtUp(id NodeID) bool {
	match := r.follower(id).match.Load()
	return r.node.mesh.Up(id) && match > 0 && match+nearEntries >= r.raft.CommitIndex()
}

// reconfigure takes one step toward the catalog's members, and reports whether
// steps remain. Raft's answer is not awaited: the next look shows the outcome.
func (r *replica) reconfigure(voters, learners []NodeID) bool {
	n := r.node
	wanted := members(n.View(), r.group)
	// Only a node in session is sure to have the current catalog.
	if len(wanted) == 0 || r.group != catalogGroup && !n.Leased() {
		return false
	}
	if latest := r.raft.GetConfiguration().Configuration(); !slices.Equal(latest.Servers, r.configured.Load().Servers) {
		return true
	}
	promoted := true
	for _, id := range wanted {
		server := serverOf(id)
		switch {
		case slices.Contains(voters, id):
			continue
		case !slices.Contains(learners, id):
			r.followers.Delete(id)
			r.raft.AddNonvoter(server.ID, server.Address, 0, enqueueTimeout)
			return true
		case r.caughtUp(id) && n.linkedMajority(append(slices.Clone(voters), id)):
			r.raft.AddVoter(server.ID, server.Address, 0, enqueueTimeout)
			return true
		}
		promoted = false
	}
	settled := promoted
	for _, id := range slices.Concat(learners, voters) {
		if slices.Contains(wanted, id) {
			continue
		}
		settled = false
		// A working voter stays until its successor has caught up. The leader
		// never removes itself: it hands over.
		spare := slices.Contains(learners, id) || (promoted || !n.Linked(id)) && n.linkedMajority(without(voters, id))
		if spare && id != n.id {
			r.raft.RemoveServer(serverOf(id).ID, 0, enqueueTimeout)
			break
		}
	}
	return !settled
}

// moveLeadership hands over to the home node, or to anyone if this node should
// not lead. It reports whether it still wants to.
func (r *replica) moveLeadership(reign *reign, voters []NodeID) bool {
	n, home := r.node, r.home()
	reluctant := r.reluctant()
	candidates := without(voters, n.id)
	if !reluctant {
		node := n.View().Node(home)
		if node == nil || !node.Serving || node.Status != catalog.Active || !n.mesh.Up(home) || !slices.Contains(candidates, home) {
			return false
		}
		candidates = []NodeID{home}
	}
	applied := r.applied.Load()
	standings := r.poll(r.ctx, candidates, question{})
	var willing, ready []NodeID
	for id, s := range standings {
		if s.Willing {
			willing = append(willing, id)
			if r.caughtUp(id) && s.Applied+nearEntries >= applied && s.Term == reign.term {
				ready = append(ready, id)
			}
		}
	}
	cooling := link.Now() < r.stayUntil
	r.stranded.Store(n.stopping.Load() && reluctant && (len(willing) == 0 || cooling))
	if len(ready) == 0 || cooling {
		if len(willing) > 0 {
			r.mark(reign, 20*time.Millisecond)
		}
		return true
	}
	for _, id := range ready {
		s := standings[id]
		s.End = logEnd{} // Raft brings the successor up to date.
		standings[id] = s
	}
	r.handOver(reign, serverOf(bestPlaced(r.group, home, ready, standings)))
	return true
}

func (r *replica) handOver(reign *reign, to raft.Server) {
	r.node.logger.Debug("handing over", "group", r.group, "to", to.ID)
	r.claim(0)
	reign.handoverEnds = link.Now() + handoverPatience
	r.raft.LeadershipTransferToServer(to.ID, to.Address)
}

// shun makes the replica give up leading for a while.
func (r *replica) shun() {
	r.shunnedUntil.Store(int64(link.Now() + shunTime))
	r.nudge()
}

// foundDamage halts the replica and has it rebuilt from the others. If it is the
// only complete one, the node stops.
func (r *replica) foundDamage(err error) {
	if r.halted.Swap(true) {
		return
	}
	r.node.metrics.damaged.Inc()
	if voters, _ := seatsOf(*r.configured.Load()); !r.node.hasOtherCopies(r.group) || slices.Equal(voters, []NodeID{r.node.id}) {
		r.node.fail(fmt.Errorf("the only complete replica of group %d is damaged: %w", r.group, err))
		return
	}
	r.node.logger.Error("a replica is damaged; rebuilding it from the others", "group", r.group, "error", err)
	r.retire(fateDiscard)
}
