package queue

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/raftlog"
)

// Checkpoint is an atomic change to the Store. It copies keys and values.
type Checkpoint interface {
	Set(k, v []byte)
	Delete(k []byte)
	Pin(ref raftlog.Ref, delta int)
	Commit() error
}

// maxDirty bounds the changed runs and queues kept in memory, and so a checkpoint's pause.
const maxDirty = 4096

// WantsCheckpoint reports whether enough has changed to be worth writing now.
func (s *State) WantsCheckpoint() bool { return s.dirtyRuns+len(s.dirtyQueues) >= maxDirty }

// Checkpoint writes and commits what has changed. It also sweeps away some runs
// of deleted queues, and reports whether more are left.
func (s *State) Checkpoint(cp Checkpoint) (more bool, err error) {
	var w codec.Writer
	set := func(k []byte, write func(*codec.Writer)) {
		w.B = w.B[:0]
		write(&w)
		cp.Set(k, w.B)
	}
	s.unload()
	for _, q := range s.dirtyQueues {
		if q.dirty = false; s.Deleted(q.ID) {
			continue
		}
		q.runs.Scan(func(end uint64, run *Run) bool {
			if run.live == 0 {
				discard(cp, q.ID, run)
				return true
			}
			set(key(runKey, uint64(q.ID), end), run.write)
			if !run.stored {
				q.keep(cp, run)
			}
			return true
		})
		q.runs.Clear()
		set(key(queueKey, uint64(q.ID)), q.write)
	}
	s.dirtyQueues, s.dirtyRuns = nil, 0
	s.unstoredDue.Clear()

	for _, from := range s.senders.Values() {
		pin(cp, from.parts[from.storedParts:], 1)
		from.storedParts = len(from.parts)
	}
	pin(cp, s.unpinned, -1)
	s.unpinned = nil
	set(key(sendersKey), s.writeSenders)
	if s.dirtyDeleted {
		s.dirtyDeleted = false
		set(key(deletedKey), func(w *codec.Writer) { w.Ranges(s.deleted.Ranges()) })
	}
	s.sweep(cp)
	return len(s.graves) > 0, cp.Commit()
}

func pin(cp Checkpoint, chunk Chunk, delta int) {
	for _, ref := range chunk {
		cp.Pin(ref, delta)
	}
}

// keep records what a run needs beside itself, the first time it is stored.
func (q *Queue) keep(cp Checkpoint, run *Run) {
	pin(cp, run.Chunk, 1)
	if run.Deadline != 0 {
		cp.Set(q.due(run).key(), nil)
	}
	l := q.lane(run.IDs.Start)
	l.storedEnd = max(l.storedEnd, run.IDs.End)
}

// discard removes a stored run.
func discard(cp Checkpoint, id catalog.QueueID, run *Run) {
	cp.Delete(key(runKey, uint64(id), run.IDs.End))
	pin(cp, run.Chunk, -1)
	if run.Deadline != 0 {
		cp.Delete(Due{run.Deadline, id, run.IDs}.key())
	}
}

// grave is a deleted queue that may still have stored runs. They go a few at a
// time, so that deleting a deep queue does not pause its group.
type grave struct {
	id     catalog.QueueID
	swept  uint64 // Its runs up to here are gone.
	stored bool
}

func (s *State) sweep(cp Checkpoint) {
	budget, left := maxDirty, s.graves[:0]
	for _, g := range s.graves {
		if budget > 0 {
			s.scanRuns(g.id, span.Range{Start: g.swept, End: DeadLetters.End}, func(run *Run) bool {
				discard(cp, g.id, run)
				g.swept = run.IDs.End
				budget--
				return budget > 0
			})
		}
		if !g.stored {
			cp.Delete(key(queueKey, uint64(g.id)))
		}
		switch finished := budget > 0; {
		case !finished:
			cp.Set(key(graveKey, uint64(g.id)), nil)
			g.stored = true
			left = append(left, g)
		case g.stored:
			cp.Delete(key(graveKey, uint64(g.id)))
		}
	}
	s.graves = left
}
