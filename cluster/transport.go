package cluster

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/wait"
)

const (
	// A request to a follower that lags is filled up to these limits.
	maxEntriesPerAppend = 1024
	appendBytes         = 4 << 20
)

var errDeposed = errors.New("this node no longer replicates to that one in that term")

// transport is the replica as Raft's way to the other nodes.
type transport replica

// follower is what the leader knows of another replica.
type follower struct {
	// match is the index through which its log is known to equal the leader's.
	match atomic.Uint64
	// The progress of a snapshot on its way there; the size is zero if there is none.
	snapshotSent, snapshotBytes atomic.Int64
}

func (r *replica) follower(id NodeID) *follower {
	f, ok := r.followers.Load(id)
	if !ok {
		f, _ = r.followers.LoadOrStore(id, new(follower))
	}
	return f.(*follower)
}

func (t *transport) Consumer() <-chan raft.RPC     { return t.inbox }
func (t *transport) LocalAddr() raft.ServerAddress { return serverOf(t.node.id).Address }

func (t *transport) EncodePeer(_ raft.ServerID, addr raft.ServerAddress) []byte { return []byte(addr) }
func (t *transport) DecodePeer(b []byte) raft.ServerAddress                     { return raft.ServerAddress(b) }

// SetHeartbeatHandler declines the fast path, which runs beside Raft's main
// loop and races with it over the term.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntriesPipeline declines: Raft's pipeline sends one batch for each
// wake-up, and leaves the rest waiting for a timer.
func (t *transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (t *transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	r, to := (*replica)(t), nodeOf(id)
	if req.PrevLogEntry == 0 && len(req.Entries) == 0 {
		req.LeaderCommitIndex = 0
		return r.persist(to, req.Term, func() error {
			body, err := r.node.mesh.Call(r.ctx, to, link.Control, methodAppend, encodeAppend(r.prefix, req)...)
			if err != nil {
				return err
			}
			return decodeAppended(body, resp)
		})
	}
	if slices.ContainsFunc(req.Entries, isStandIn) {
		// The log was truncated while Raft read it, or is damaged. A refusal makes it step
		// back, and find that it needs a snapshot.
		*resp = raft.AppendEntriesResponse{Term: req.Term, LastLog: req.PrevLogEntry, NoRetryBackoff: true}
		return nil
	}
	r.resize(req)
	last := req.PrevLogEntry + uint64(len(req.Entries))
	// A follower would apply a stale suffix that the request does not cover.
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, last)
	// A sole voter commits before it syncs.
	if err := r.sync(req.LeaderCommitIndex); err != nil {
		return err
	}
	err := r.persist(to, req.Term, func() error {
		call, err := r.node.mesh.Begin(to, link.Append, methodAppend, encodeAppend(r.prefix, req)...)
		if err != nil {
			return err
		}
		// Raft already counts this node as holding the entries. That must be
		// true before it counts the follower.
		syncErr := r.sync(last)
		body, err := call.Wait(r.ctx)
		if err := errors.Join(syncErr, err); err != nil {
			return err
		}
		return decodeAppended(body, resp)
	})
	if err == nil {
		if f := r.follower(to); resp.Success {
			f.match.Store(last)
		} else if resp.LastLog < f.match.Load() {
			f.match.Store(0) // It has discarded its log.
		}
	}
	return err
}

// resize fits a request to appendBytes. Raft counts only entries, and a
// follower that got as few as the leader commits in a round would never catch up.
func (r *replica) resize(req *raft.AppendEntriesRequest) {
	size := 0
	for i, e := range req.Entries {
		if size >= appendBytes {
			req.Entries = req.Entries[:i]
			return
		}
		size += len(e.Data)
	}
	if len(req.Entries) < proposalBuffer {
		return
	}
	for last := r.raft.LastIndex(); size < appendBytes && len(req.Entries) < maxEntriesPerAppend; {
		next, e := req.PrevLogEntry+uint64(len(req.Entries))+1, new(raft.Log)
		if next > last || r.log.GetLog(next, e) != nil {
			return
		}
		req.Entries = append(req.Entries, e)
		size += len(e.Data)
	}
}

// persist repeats an exchange until it succeeds or the leader has no more need
// of it, because Raft answers an error with seconds of back-off. The first
// check of the term also proves that the entries read so far are this term's.
func (r *replica) persist(to NodeID, term uint64, exchange func() error) error {
	var retry backoff
	for r.raft.CurrentTerm() == term {
		if exchange() == nil {
			return nil
		}
		changed := r.node.changed.next()
		if !r.replicatesTo(to, term) {
			break
		}
		rest := retry.next()
		if !r.node.mesh.Up(to) {
			rest = idleCheck
		}
		if !wait.Pause(r.ctx, changed, rest) {
			break
		}
	}
	return errDeposed
}

func (r *replica) replicatesTo(id NodeID, term uint64) bool {
	voters, learners := r.seats()
	return r.leadingTerm() == term && (slices.Contains(voters, id) || slices.Contains(learners, id))
}

// ballot asks for a vote, or with Pre for the promise of one.
type ballot struct {
	Term          uint64
	End           logEnd
	Pre, Transfer bool
}

type vote struct {
	Term    uint64
	Granted bool
}

func (t *transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	v, err := t.canvass(id, ballot{Term: req.Term, End: logEnd{req.LastLogTerm, req.LastLogIndex}, Transfer: req.LeadershipTransfer})
	resp.Term, resp.Granted = v.Term, v.Granted
	return err
}

func (t *transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	v, err := t.canvass(id, ballot{Term: req.Term, End: logEnd{req.LastLogTerm, req.LastLogIndex}, Pre: true})
	resp.Term, resp.Granted = v.Term, v.Granted
	return err
}

func (t *transport) canvass(id raft.ServerID, b ballot) (vote, error) {
	if b.End.compare(t.floor) < 0 {
		return vote{Term: b.Term}, nil
	}
	ctx, cancel := context.WithTimeout(t.ctx, raftTimeout)
	defer cancel()
	return callJSON[vote](ctx, t.node, nodeOf(id), methodVote, b, t.prefix...)
}

func (t *transport) TimeoutNow(id raft.ServerID, _ raft.ServerAddress, _ *raft.TimeoutNowRequest, _ *raft.TimeoutNowResponse) error {
	_, err := callJSON[struct{}](t.ctx, t.node, nodeOf(id), methodTakeOver, t.raft.CurrentTerm(), t.prefix...)
	return err
}
