package cluster

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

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
