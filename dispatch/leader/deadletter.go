package leader

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// Letters are consecutive messages of a queue, by reference.
type Letters struct {
	IDs    span.Range
	Chunk  queue.Chunk
	Skip   int
	Sizes  queue.Sizes
	Stamp  int64
	Reason queue.Reason
}

func letters(run *queue.Run, ids span.Range) Letters {
	at := run.Offset(ids.Start)
	return Letters{ids, run.Chunk, run.Skip + at, run.Sizes.Slice(at, ids.Len()), run.Stamp, run.Reason}
}

// Job is dead letters to publish. The forwarder fills in the outcome.
type Job struct {
	Queue   catalog.QueueID
	Born    int64
	Floor   uint64 // The queue has no dead letter below this.
	Letters []Letters

	Done       span.Set    // Every target has them, or they have none and may be dropped.
	Dropped    int64       // How many of Done had no target.
	Unroutable queue.Tally // Held until the catalog changes.
	Blocked    bool        // The rest are to be tried again soon, before any that follow.

	rewinds uint64
}

// forwarding is the progress through a queue's dead letters.
type forwarding struct {
	next       uint64      // Those below are done or unroutable.
	unroutable queue.Tally // Below next.
	routedAt   uint64      // The catalog index at which the first of those was found so.
	rewinds    uint64
	busy       bool
	blocked    bool
	pause      time.Duration
	retryAt    time.Time
}

const (
	jobMessages = 4096
	jobBytes    = 1 << 20
	minPause    = 20 * time.Millisecond
	maxPause    = time.Second
)

func (f *forwarding) rewind() {
	f.next, f.unroutable = 0, queue.Tally{}
	f.rewinds++
}

// heldDeadLetters counts the dead letters that cannot be forwarded for now.
func (st *station) heldDeadLetters() queue.Tally {
	if f := &st.deadLetter; !f.blocked && f.unroutable.Count < st.q.Dead.Count {
		return f.unroutable
	}
	return st.q.Dead
}

// forward starts on a queue's next dead letters, unless some are on their way.
func (l *Leader) forward(st *station) {
	f := &st.deadLetter
	if f.busy {
		return
	}
	if st.q.Dead.Count == 0 {
		f.blocked, f.unroutable = false, queue.Tally{}
		return
	}
	if f.blocked && f.retryAt.After(l.now) {
		l.wakeBy(st, f.retryAt)
		return
	}
	index := l.env.View().Index()
	if f.unroutable.Count > 0 && index != f.routedAt && !f.retryAt.After(l.now) {
		f.rewind()
	}
	if f.unroutable.Count == 0 {
		f.routedAt = index
	}
	job := &Job{Queue: st.q.ID, Born: st.q.Born, rewinds: f.rewinds}
	var size queue.Tally
	for run, ids := range st.q.Within(queue.DeadLetters.Clip(span.Range{Start: f.next, End: queue.DeadLetters.End})) {
		job.Letters = append(job.Letters, letters(run, ids))
		if size = size.Plus(run.Tally(ids)); size.Count >= jobMessages || size.Bytes >= jobBytes {
			break
		}
	}
	if len(job.Letters) == 0 {
		l.wakeBy(st, l.now.Add(maxPause/4))
		return
	}
	_, first := st.q.Next(queue.DeadLetters, 1)
	job.Floor, f.busy = first.Start, true
	l.env.Forward(job)
}

// Forwarded takes the outcome of a job.
func (l *Leader) Forwarded(now time.Time, job *Job) {
	st := l.stations[job.Queue]
	if st == nil {
		return
	}
	l.now = now
	f := &st.deadLetter
	st.counters.DeadLettersDropped += job.Dropped
	if !job.Done.Empty() {
		l.commands().Settle(job.Queue, catalog.Session{}, queue.Ack, job.Done.Ranges())
		f.pause = 0
	}
	if f.blocked = job.Blocked; f.blocked {
		f.pause = min(max(2*f.pause, minPause), maxPause)
		f.retryAt = now.Add(f.pause)
	} else if job.rewinds == f.rewinds {
		f.next, f.unroutable = job.Letters[len(job.Letters)-1].IDs.End, f.unroutable.Plus(job.Unroutable)
		if job.Unroutable.Count > 0 { // A busy catalog must not have them read over and over.
			f.retryAt = now.Add(maxPause / 4)
		}
	}
	l.log.after(func() {
		f.busy = false
		l.wake(st)
	})
	l.run()
}
