package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/raftlog"
)

// standIn returns an entry that carries only an index and a term. It is never
// sent to another node, and no other entry has extensions.
func standIn(index, term uint64) raft.Log {
	return raft.Log{Index: index, Term: term, Type: raft.LogNoop, Extensions: []byte("stand-in")}
}

func isStandIn(e *raft.Log) bool { return len(e.Extensions) > 0 }

// raftStores is the group's log as Raft's log, stable and snapshot stores.
type raftStores struct {
	*raftlog.Log
	replica *replica
}

// GetLog also answers for the entry just before the log. Raft reads it for its
// term, as it does not know about checkpoints. And it answers for a damaged
// entry, or one of a store that has closed, on which Raft would panic, having
// first made sure that the machine does not go on without it.
func (s raftStores) GetLog(index uint64, e *raft.Log) error {
	err := s.Log.GetLog(index, e)
	if errors.Is(err, raftlog.ErrClosed) {
		s.replica.halted.Store(true)
		term, _ := s.Term(index)
		*e = standIn(index, term)
		return nil
	}
	if isDamage(err) && index > s.replica.applied.Load() {
		s.replica.foundDamage(err)
	}
	if isDamage(err) || errors.Is(err, raft.ErrLogNotFound) {
		if term, ok := s.Term(index); ok && (isDamage(err) || index >= s.Applied().Index) {
			*e = standIn(index, term)
			return nil
		}
	}
	return err
}

// SetUint64 stops the node if a term cannot be saved, where Raft would panic.
// Nothing rests on that term, as the store takes no vote or entry either.
func (s raftStores) SetUint64(key []byte, value uint64) error {
	err := s.Log.SetUint64(key, value)
	if err != nil && string(key) == currentTermKey {
		s.replica.node.fail(fmt.Errorf("save the term of group %d: %w", s.replica.group, err))
		return nil
	}
	return err
}

func (s raftStores) Create(version raft.SnapshotVersion, index, term uint64, c raft.Configuration, cIndex uint64, t raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.Log.Create(version, index, term, c, cIndex, t)
	if err != nil {
		return nil, err
	}
	return restoringSink{SnapshotSink: sink, replica: s.replica}, nil
}

// restoringSink restores the machine in the same step as it replaces the
// group's state, so that no entry or checkpoint comes between the two.
type restoringSink struct {
	raft.SnapshotSink
	replica *replica
}

func (s restoringSink) Close() error { return s.replica.replace(s.SnapshotSink.Close) }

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
