package queue

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
)

// settle passes a verdict on the live messages in ranges. Repeating an ack changes nothing.
func (q *Queue) settle(holder catalog.Session, v Verdict, ranges []span.Range) {
	for _, r := range ranges {
		for run, ids := range q.Within(r) {
			f, reason := q.judge(v, run.fate(ids.Start))
			if run.Reason != 0 { // A dead letter can only leave.
				f, reason = gone, 0
			}
			run.setFate(ids, f)
			q.touchRun(run)
			switch {
			case run.Reason != 0:
				q.Dead = q.Dead.Minus(run.Tally(ids))
			case f == gone:
				q.Live = q.Live.Minus(run.Tally(ids))
			}
			q.state.entry.observer.Settled(q, holder, run, ids, f != gone)
			if reason != 0 {
				at := run.Offset(ids.Start)
				q.bury(&Run{Chunk: run.Chunk, Skip: run.Skip + at, Sizes: run.Sizes.Slice(at, ids.Len())}, ids.Len(), reason)
			}
		}
	}
}

// judge gives the fate that a verdict leads to, and why the message dies if it does.
func (q *Queue) judge(v Verdict, was fate) (fate, Reason) {
	switch v {
	case Restore:
		return max(was, 1), 0
	case Requeue:
		returns := max(was, 1)
		if limit := q.Settings.DeliveryLimit; limit >= 0 && int64(returns) > limit {
			return gone, DeliveryLimit
		}
		return min(returns+1, gone-1), 0
	case Reject:
		return gone, Rejected
	case Expire:
		return gone, Expired
	case Overflow:
		return gone, Overflowed
	default:
		return gone, 0
	}
}

// bury puts n messages into the dead-letter lane, if the queue has somewhere to send them.
func (q *Queue) bury(run *Run, n int, reason Reason) bool {
	if !q.Settings.DeadLetter {
		return false
	}
	run.Stamp, run.Reason = q.state.stamp, reason
	q.append(DeadLetters.Start, n, run)
	q.Dead = q.Dead.Plus(run.Tally(run.IDs))
	q.state.entry.observer.Added(q, run)
	return true
}
