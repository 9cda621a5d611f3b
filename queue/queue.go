package queue

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
)

// Tally counts messages and their body bytes.
type Tally struct{ Count, Bytes int64 }

// Plus adds two tallies.
func (t Tally) Plus(o Tally) Tally { return Tally{t.Count + o.Count, t.Bytes + o.Bytes} }

// Minus subtracts a tally.
func (t Tally) Minus(o Tally) Tally { return Tally{t.Count - o.Count, t.Bytes - o.Bytes} }

// Tally counts ids, which lie within the run.
func (r *Run) Tally(ids span.Range) Tally { return Tally{int64(ids.Len()), r.Bytes(ids)} }

// Queue is one queue's state. Its exported fields are for reading.
type Queue struct {
	ID       catalog.QueueID
	Born     int64 // The stamp of the entry that made it.
	Revision uint64
	Settings catalog.Settings

	Live      Tally // Unsettled messages, held by consumers or not.
	Dead      Tally // Dead letters that their target does not have yet.
	Published Tally // All that was ever admitted.
	Consumed  bool  // It has had a consumer.

	state     *State
	lanes     []lane            // Ascending.
	takers    []catalog.Session // The sessions that may be sent its messages.
	admission Admission
	origins   map[catalog.QueueID]*origin
	runs      btree.Map[uint64, *Run] // By end: the changed runs, and some that were read.
	dirty     bool
}

type lane struct {
	head      uint64 // Nothing below is live. A hint, which replicas need not agree on.
	tail      uint64 // The next id.
	mark      uint64 // Nothing from here on has been delivered.
	suspect   uint64 // Anything below may have been delivered.
	storedEnd uint64 // The store has no run beyond this.
}

// initialMark lets a new lane deliver without waiting for a mark to commit.
const initialMark = 32

func (q *Queue) findLane(id uint64) (int, bool) {
	return slices.BinarySearchFunc(q.lanes, LaneStart(id), func(l lane, start uint64) int {
		return cmp.Compare(LaneStart(l.tail), start)
	})
}

// lane returns the lane of id, creating it if need be.
func (q *Queue) lane(id uint64) *lane {
	i, found := q.findLane(id)
	if !found {
		start := LaneStart(id)
		q.lanes = slices.Insert(q.lanes, i, lane{head: start, tail: start, mark: start + initialMark})
	}
	return &q.lanes[i]
}

// Extents yields, for each lane, a range that covers all its live messages.
func (q *Queue) Extents() iter.Seq[span.Range] {
	return func(yield func(span.Range) bool) {
		for _, l := range q.lanes {
			if !yield(span.Range{Start: l.head, End: l.tail}) {
				return
			}
		}
	}
}

// Mark returns the end of what may be delivered from the lane of a live id.
func (q *Queue) Mark(id uint64) uint64 { return q.lane(id).mark }

// Takes reports whether messages may be sent to a session.
func (q *Queue) Takes(s catalog.Session) bool { return slices.Contains(q.takers, s) }

// Redelivered reports whether a live message may have been delivered before.
func (q *Queue) Redelivered(run *Run, id uint64) bool {
	return run.fate(id) != fresh || id < q.lane(id).suspect
}

// Next returns the first live messages within ids, at most limit of them. They
// share a run and a delivery history. The run is nil if there are none.
func (q *Queue) Next(ids span.Range, limit int) (*Run, span.Range) {
	for i, _ := q.findLane(ids.Start); i < len(q.lanes); i++ {
		l := &q.lanes[i]
		if l.head >= ids.End {
			break
		}
		for rest := ids.Clip(span.Range{Start: l.head, End: l.tail}); !rest.Empty(); {
			atHead := rest.Start == l.head
			run := q.runFrom(l, rest.Start)
			if run == nil {
				if atHead {
					l.head = l.tail
				}
				break
			}
			if found := run.stretch(rest, limit); !found.Empty() {
				if atHead {
					l.head = found.Start
				}
				if found.Start < l.suspect {
					found.End = min(found.End, l.suspect)
				}
				return run, found
			}
			if rest.Start = run.IDs.End; atHead {
				l.head = min(rest.Start, rest.End)
			}
		}
	}
	return nil, span.Range{}
}

// Within yields the live messages within ids, as Next finds them.
func (q *Queue) Within(ids span.Range) iter.Seq2[*Run, span.Range] {
	return func(yield func(*Run, span.Range) bool) {
		for !ids.Empty() {
			run, found := q.Next(ids, MaxRun)
			if run == nil || !yield(run, found) {
				return
			}
			ids.Start = found.End
		}
	}
}

// runFrom returns the lane's first run that ends after id. It may have no live message.
func (q *Queue) runFrom(l *lane, id uint64) *Run {
	run := q.cachedFrom(l, id)
	if id < l.storedEnd && (run == nil || run.IDs.Start > id) {
		q.state.load(q, span.Range{Start: id, End: l.storedEnd})
		run = q.cachedFrom(l, id)
	}
	return run
}

func (q *Queue) cachedFrom(l *lane, id uint64) (run *Run) {
	q.runs.Ascend(id+1, func(end uint64, found *Run) bool {
		if end <= l.tail {
			run = found
		}
		return false
	})
	return run
}

// append adds a run of n messages to the end of the lane that starts at start.
func (q *Queue) append(start uint64, n int, run *Run) {
	l := q.lane(start)
	run.IDs, run.live = span.Of(l.tail, n), n
	l.tail = run.IDs.End
	q.runs.Set(run.IDs.End, run)
	if run.Deadline != 0 {
		q.state.unstoredDue.Set(q.due(run))
	}
	q.touchRun(run)
}

func (q *Queue) touch() {
	if !q.dirty {
		q.dirty = true
		q.state.dirtyQueues = append(q.state.dirtyQueues, q)
	}
}

// touchRun records a change to a run, and forgets one that ended without ever being stored.
func (q *Queue) touchRun(run *Run) {
	q.touch()
	if !run.dirty {
		run.dirty = true
		q.state.dirtyRuns++
	}
	if run.live == 0 && !run.stored {
		q.state.dirtyRuns--
		q.runs.Delete(run.IDs.End)
		if run.Deadline != 0 {
			q.state.unstoredDue.Delete(q.due(run))
		}
	}
}
