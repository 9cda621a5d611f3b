package leader

import (
	"math"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// expiry walks the group's deadlines in order. It passes each once: a message
// that was held at the time is checked when it comes back.
type expiry struct {
	passed  queue.Due
	next    int64 // No deadline after passed is earlier.
	waiting bool  // The last step has yet to commit.
}

const (
	never = math.MaxInt64
	// expiryStep is how many runs expire in one entry.
	expiryStep = 512
)

func (e *expiry) expect(deadline int64) {
	e.next = min(e.next, deadline)
	if deadline <= e.passed.Deadline {
		e.passed = queue.Due{Deadline: deadline}
	}
}

func (e *expiry) wakeAt() time.Time {
	if e.next == never || e.waiting {
		return time.Time{}
	}
	return time.UnixMilli(e.next + 1)
}

func (l *Leader) overdue(run *queue.Run) bool {
	return run.Deadline != 0 && (run.Deadline < l.now.UnixMilli() || run.Deadline == run.Stamp)
}

// expire takes one step along the deadlines that have passed.
func (l *Leader) expire() {
	e, now := &l.expiry, l.now.UnixMilli()
	if e.waiting || e.next >= now {
		return
	}
	list := l.state.DueAfter(e.passed, now, expiryStep)
	if len(list) < expiryStep {
		e.next = never
	}
	for _, due := range list {
		if due.Deadline >= now {
			e.next = due.Deadline
			return
		}
		e.passed = due
		if q := l.state.Queue(due.Queue); q != nil {
			if st := l.station(q); !st.graced.Contains(due.IDs.Start) && l.expireWithin(st, due.IDs) {
				e.waiting = true
				l.wake(st)
			}
		}
	}
}

// expireWithin drops the ready messages among ids, and reports whether there were any.
func (l *Leader) expireWithin(st *station, ids span.Range) (dropped bool) {
	for ready := range st.maybeReady.Within(ids) {
		for run, found := range st.q.Within(ready) {
			l.drop(st, run, found, queue.Expire)
			dropped = true
		}
	}
	return dropped
}

// endGrace expires the messages with a TTL of 0 that no consumer was ready for.
func (l *Leader) endGrace(st *station) {
	if st.graced.Empty() {
		return
	}
	for ids := range st.graced.Within(span.All) {
		l.expireWithin(st, ids)
	}
	st.graced.Clear()
}

// excess is how far a drop-head queue is over each of its length limits.
func (st *station) excess() (over queue.Tally) {
	if s := &st.q.Settings; s.Overflow == catalog.DropHead {
		if s.MaxLength >= 0 {
			over.Count = max(0, st.ready().Count-s.MaxLength)
		}
		if s.MaxBytes >= 0 {
			over.Bytes = max(0, st.ready().Bytes-s.MaxBytes)
		}
	}
	return over
}

// trim drops from the head of a queue until it is within its length limits.
func (l *Leader) trim(st *station) {
	for st.excess() != (queue.Tally{}) {
		run, ids := l.head(st, queue.MaxRun)
		if run == nil {
			return
		}
		over := st.excess() // Less, if some had expired.
		n := int(min(over.Count, int64(ids.Len())))
		if over.Bytes > 0 {
			n = max(n, min(ids.Len(), run.Sizes.Fit(run.Offset(ids.Start), ids.Len(), over.Bytes-1)+1))
		}
		if n > 0 {
			l.drop(st, run, span.Of(ids.Start, n), queue.Overflow)
		}
	}
}

// admit tells the log how much each reject-publish queue may take, where that has changed.
// It goes just before batches, since nothing else depends on it.
func (l *Leader) admit() {
	for _, st := range l.staleAdmit {
		st.admitStale = false
		var free int64
		if st.ready().Count == 0 {
			for _, c := range st.line {
				free += c.room()
			}
			free = max(0, min(free, st.unackedRoom(false)))
		}
		if !st.deleted {
			l.commands().Admit(st.q, st.q.Admission(st.ready().Plus(st.heldDeadLetters()), free))
		}
	}
	clear(l.staleAdmit)
	l.staleAdmit = l.staleAdmit[:0]
}
