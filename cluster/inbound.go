package cluster

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/wait"
)

// maxUnappliedBatches is how far a follower's machine may lag before its log waits for it.
const maxUnappliedBatches = 4

// submit hands a request to Raft's main loop and waits for the response.
func submit[Response any](ctx context.Context, r *replica, command any, snapshot io.Reader) (*Response, error) {
	responses := make(chan raft.RPCResponse, 1)
	inbox := r.inbox
	for {
		select {
		case inbox <- raft.RPC{Command: command, Reader: snapshot, RespChan: responses}:
			inbox = nil
		case answer := <-responses:
			if resp, ok := answer.Response.(*Response); ok && answer.Error == nil {
				return resp, nil
			}
			return nil, errors.Join(errors.New("the request was refused"), answer.Error)
		case <-r.ctx.Done():
			return nil, errNoReplica
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *replica) serveAppend(ctx context.Context, from NodeID, body []byte) ([]byte, error) {
	req, err := decodeAppend(from, body)
	if err != nil {
		return nil, err
	}
	last := req.PrevLogEntry + uint64(len(req.Entries))
	r.awaitMachine(ctx, len(body))
	resp, err := r.append(ctx, req)
	if err == nil && !resp.Success && resp.Term == req.Term && r.skipCheckpointed(req) {
		resp, err = r.append(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	if resp.Success && last > 0 {
		if err := r.sync(last); err != nil {
			return nil, err
		}
	}
	return encodeAppended(resp), nil
}

func (r *replica) append(ctx context.Context, req *raft.AppendEntriesRequest) (*raft.AppendEntriesResponse, error) {
	if r.fate.Load() != fateRun {
		return nil, errNoReplica
	}
	if req.Term >= r.raft.CurrentTerm() {
		r.contact.Store(int64(link.Now()))
	}
	return submit[raft.AppendEntriesResponse](ctx, r, req, nil)
}

// skipCheckpointed cuts from a request what the last checkpoint covers, and
// reports whether there was any. Raft would compare those entries with a log
// that no longer has them; being committed, they cannot differ.
func (r *replica) skipCheckpointed(req *raft.AppendEntriesRequest) bool {
	at := r.log.Applied()
	if req.PrevLogEntry >= at.Index {
		return false
	}
	if covered := at.Index - req.PrevLogEntry; covered < uint64(len(req.Entries)) {
		req.PrevLogEntry, req.PrevLogTerm, req.Entries = at.Index, at.Term, req.Entries[covered:]
	} else {
		*req = raft.AppendEntriesRequest{RPCHeader: req.RPCHeader, Term: req.Term}
	}
	return true
}

// awaitMachine holds back appends while the machine lags, because Raft queues
// committed entries for it by count, whatever their size.
func (r *replica) awaitMachine(ctx context.Context, bytes int) {
	if r.received.Add(int64(bytes)) < appendBytes {
		return
	}
	r.received.Store(0)
	for r.ctx.Err() == nil {
		pending, err := strconv.Atoi(r.raft.Stats()["fsm_pending"])
		if err != nil || pending <= maxUnappliedBatches || !wait.Pause(ctx, nil, time.Millisecond) {
			return
		}
	}
}

func (r *replica) serveVote(ctx context.Context, from NodeID, b ballot) (vote, error) {
	if b.End.compare(r.floor) < 0 {
		return vote{Term: r.raft.CurrentTerm()}, nil
	}
	if b.Pre {
		req := &raft.RequestPreVoteRequest{RPCHeader: headerFrom(from), Term: b.Term, LastLogIndex: b.End.Index, LastLogTerm: b.End.Term}
		resp, err := submit[raft.RequestPreVoteResponse](ctx, r, req, nil)
		if err != nil {
			return vote{}, err
		}
		return vote{Term: resp.Term, Granted: resp.Granted}, nil
	}
	req := &raft.RequestVoteRequest{
		RPCHeader: headerFrom(from), Term: b.Term, LastLogIndex: b.End.Index, LastLogTerm: b.End.Term, LeadershipTransfer: b.Transfer,
	}
	resp, err := submit[raft.RequestVoteResponse](ctx, r, req, nil)
	if err != nil {
		return vote{}, err
	}
	return vote{Term: resp.Term, Granted: resp.Granted}, nil
}

// serveTakeOver campaigns at the leader's request, unless that is out of date.
func (r *replica) serveTakeOver(from NodeID, term uint64) error {
	if r.raft.CurrentTerm() != term || r.leader() != from {
		return errDeposed
	}
	return r.campaign(firstCampaign)
}
