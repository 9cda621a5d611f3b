package queue

import (
	"fmt"
	"iter"

	"github.com/tidwall/btree"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/raftlog"
)

// Observer is told what an entry changes, as it happens. It may read the state.
type Observer interface {
	// Changed follows a change to a queue's settings, marks or takers.
	Changed(q *Queue)
	// Added follows a new run, of messages or of dead letters.
	Added(q *Queue, run *Run)
	// Settled follows a verdict on ids. They are gone unless back is set.
	Settled(q *Queue, holder catalog.Session, run *Run, ids span.Range, back bool)
	// Deleted follows the end of a queue.
	Deleted(q *Queue)
	// Advanced follows a session's batch, new or repeated.
	Advanced(s catalog.Session)
}

// Unobserved is the Observer of a replica that does not lead.
var Unobserved Observer = unobserved{}

type unobserved struct{}

func (unobserved) Changed(*Queue)                                          {}
func (unobserved) Added(*Queue, *Run)                                      {}
func (unobserved) Settled(*Queue, catalog.Session, *Run, span.Range, bool) {}
func (unobserved) Deleted(*Queue)                                          {}
func (unobserved) Advanced(catalog.Session)                                {}

// State is one replica of a group's queues.
type State struct {
	store   Store
	queues  btree.Map[catalog.QueueID, *Queue]
	senders btree.Map[catalog.NodeID, *sender]
	deleted span.Set // Serials, so that a late Configure cannot bring a queue back.
	stamp   int64

	// What differs from the store.
	dirtyQueues  []*Queue
	dirtyRuns    int
	dirtyDeleted bool
	unstoredDue  *btree.BTreeG[Due]
	unpinned     []raftlog.Ref // Stored parts that no sender waits on any more.
	graves       []grave
	loaded       []loadedRun

	entry entry
}

// entry is the entry being applied, with scratch space that outlives it.
type entry struct {
	index, term uint64
	size        int
	observer    Observer
	sender      *sender // Set within a batch.
	ordinal     uint64  // Messages so far in the batch.
	publication Publication
	ranges      []span.Range
}

// Queue returns a queue, or nil.
func (s *State) Queue(id catalog.QueueID) *Queue {
	q, _ := s.queues.Get(id)
	return q
}

// Queues yields the queues in the order of their ids.
func (s *State) Queues() iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) {
		s.queues.Scan(func(_ catalog.QueueID, q *Queue) bool { return yield(q) })
	}
}

// Deleted reports whether a queue has ended.
func (s *State) Deleted(id catalog.QueueID) bool { return s.deleted.Contains(id.Serial()) }

// Apply executes a committed entry. An error means that the entry was not
// written by this format, and the replica cannot go on.
func (s *State) Apply(index, term uint64, data []byte, o Observer) error {
	r := codec.Reader{B: data}
	// A leader's decisions rest on what it knew in its term, so they lapse with it.
	if r.Uint() != term {
		return r.Err()
	}
	s.stamp = max(s.stamp, r.Int())
	s.entry.index, s.entry.term, s.entry.size, s.entry.observer = index, term, len(data), o
	for r.More() {
		s.step(&r)
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("entry %d: %w", index, err)
	}
	return nil
}

func (s *State) step(r *codec.Reader) {
	switch op := r.Byte(); op {
	case opBatch:
		s.batch(r)
	case opPart:
		s.part(r)
	case opPublish:
		s.publish(r)
	case opFence:
		s.fence(ReadSession(r), r.Bool())
	case opConfigure:
		s.configure(catalog.QueueID(r.Uint()), r.Uint(), readSettings(r))
	case opDelete:
		s.delete(catalog.QueueID(r.Uint()), r.Int())
	case opSettle:
		q, holder, v := s.Queue(catalog.QueueID(r.Uint())), ReadSession(r), Verdict(r.Byte())
		if s.entry.ranges = r.Ranges(s.entry.ranges[:0]); q != nil {
			q.settle(holder, v, s.entry.ranges)
		}
	case opMark:
		if q, end := s.Queue(catalog.QueueID(r.Uint())), r.Uint(); q != nil {
			l := q.lane(end)
			l.mark = max(l.mark, end)
			s.changed(q)
		}
	case opAttach:
		if q, session, consumes := s.Queue(catalog.QueueID(r.Uint())), ReadSession(r), r.Bool(); q != nil {
			s.attach(q, session, consumes)
		}
	case opAdmit:
		if q, revision, a := s.Queue(catalog.QueueID(r.Uint())), r.Uint(), readAdmission(r); q != nil && q.Revision == revision {
			q.admission = a
			q.touch()
		}
	default:
		r.Fail()
	}
}

func (s *State) changed(q *Queue) {
	q.touch()
	s.entry.observer.Changed(q)
}

func (s *State) configure(id catalog.QueueID, revision uint64, settings catalog.Settings) {
	q := s.Queue(id)
	switch {
	case s.Deleted(id), q != nil && q.Revision >= revision:
		return
	case q == nil:
		q = &Queue{ID: id, Born: s.stamp, state: s}
		s.queues.Set(id, q)
	}
	q.Revision, q.Settings = revision, settings
	q.admission = q.Admission(q.Live, 0)
	s.changed(q)
}

func (s *State) delete(id catalog.QueueID, published int64) {
	q := s.Queue(id)
	if q != nil && published >= 0 && published != q.Published.Count {
		return
	}
	s.deleted.Add(span.Of(id.Serial(), 1))
	s.dirtyDeleted = true
	if q == nil {
		return
	}
	s.queues.Delete(id)
	q.runs.Scan(func(_ uint64, run *Run) bool {
		if !run.stored && run.Deadline != 0 {
			s.unstoredDue.Delete(q.due(run))
		}
		return true
	})
	q.runs.Clear()
	q.lanes = nil
	s.graves = append(s.graves, grave{id: id})
	s.entry.observer.Deleted(q)
}
