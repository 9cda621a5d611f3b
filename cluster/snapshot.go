package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/raftlog"
)

// A snapshot's stream is an offer, a receipt that says whether the snapshot is
// needed and, if it is, the snapshot and another receipt.
type offer struct {
	Group              GroupID
	Term               uint64
	End                logEnd
	Configuration      []byte
	ConfigurationIndex uint64
	Size               int64
}

type receipt struct {
	Term            uint64
	Needed, Success bool
}

func (t *transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	r, to := (*replica)(t), nodeOf(id)
	f := r.follower(to)
	f.snapshotSent.Store(0)
	f.snapshotBytes.Store(req.Size)
	defer f.snapshotBytes.Store(0)
	r.retainForFollowers()

	s, err := r.node.mesh.OpenStream(r.ctx, to)
	if err != nil {
		return err
	}
	defer s.Close()
	defer context.AfterFunc(r.ctx, s.Close)()
	var answer receipt
	receipts := json.NewDecoder(s)
	err = writeJSON(s, offer{
		Group: r.group, Term: req.Term, End: logEnd{req.LastLogTerm, req.LastLogIndex},
		Configuration: req.Configuration, ConfigurationIndex: req.ConfigurationIndex, Size: req.Size,
	})
	if err == nil {
		err = receipts.Decode(&answer)
	}
	if err == nil && answer.Needed {
		r.node.logger.Info("sending a snapshot", "group", r.group, "peer", to, "bytes", req.Size)
		if err = r.sendSnapshot(s, data, f); err == nil {
			err = receipts.Decode(&answer)
		}
	}
	if err != nil {
		return err
	}
	if resp.Term, resp.Success = answer.Term, answer.Success; answer.Success {
		f.match.Store(req.LastLogIndex)
	}
	return nil
}

func (r *replica) sendSnapshot(s *link.Stream, data io.Reader, f *follower) error {
	buffer := make([]byte, 256<<10)
	for {
		size, readErr := io.ReadFull(data, buffer)
		if _, err := s.Write(buffer[:size]); err != nil {
			return err
		}
		f.snapshotSent.Add(int64(size))
		var damage *raftlog.DamageError
		switch {
		case readErr == nil:
		case errors.As(readErr, &damage) && damage.Ref.Length > 0:
			r.mend(damage.Ref, readErr)
			return readErr
		case damage != nil:
			r.foundDamage(readErr)
			return readErr
		case errors.Is(readErr, io.EOF), errors.Is(readErr, io.ErrUnexpectedEOF):
			return nil
		default:
			return readErr
		}
	}
}

// writeJSON adds no newline, so that a decoder reads nothing beyond the value.
func writeJSON(w io.Writer, v any) error {
	body, err := json.Marshal(v)
	if err == nil {
		_, err = w.Write(body)
	}
	return err
}

// receiveSnapshot reports a failure by hanging up; the leader tries again.
func (n *Node) receiveSnapshot(ctx context.Context, from NodeID, s *link.Stream) {
	var o offer
	if json.NewDecoder(s).Decode(&o) != nil {
		return
	}
	r := n.replica(o.Group)
	if r == nil {
		return
	}
	defer context.AfterFunc(r.ctx, s.Close)()
	answer, err := r.install(ctx, from, o, s)
	if err == nil {
		err = writeJSON(s, answer)
	}
	if err != nil && r.ctx.Err() == nil {
		n.logger.Warn("a snapshot did not arrive", "group", o.Group, "peer", from, "error", err)
	}
}

func (r *replica) install(ctx context.Context, from NodeID, o offer, s *link.Stream) (receipt, error) {
	// A heartbeat settles the term, and waits out any earlier install.
	greeted, err := r.append(ctx, &raft.AppendEntriesRequest{RPCHeader: headerFrom(from), Term: o.Term})
	if err != nil {
		return receipt{}, err
	}
	if !greeted.Success {
		return receipt{Term: greeted.Term}, nil
	}
	if term, ok := r.log.Term(o.End.Index); ok && term == o.End.Term || o.End.Index <= r.applied.Load() {
		return receipt{Term: o.Term, Success: true}, r.sync(o.End.Index)
	}
	if err := writeJSON(s, receipt{Needed: true}); err != nil {
		return receipt{}, err
	}
	// Raft goes on believing in a longer log that the snapshot erases.
	if greeted.LastLog >= o.End.Index {
		defer r.retire(fateReopen)
	}
	resp, err := submit[raft.InstallSnapshotResponse](r.ctx, r, &raft.InstallSnapshotRequest{
		RPCHeader: headerFrom(from), SnapshotVersion: raft.SnapshotVersionMax, Term: o.Term,
		LastLogIndex: o.End.Index, LastLogTerm: o.End.Term,
		Configuration: o.Configuration, ConfigurationIndex: o.ConfigurationIndex, Size: o.Size,
	}, io.LimitReader(s, o.Size))
	if err != nil {
		return receipt{}, err
	}
	return receipt{Term: resp.Term, Success: resp.Success}, nil
}
