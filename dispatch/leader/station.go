package leader

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// station is the leader's state for one queue. An idle queue has none.
type station struct {
	q        *queue.Queue
	revision uint64 // Of the settings by which its consumers were ranked.

	// maybeReady covers every ready message and no held one. It may cover ids
	// that are gone, which keeps it a few ranges long under any backlog.
	maybeReady span.Set
	dropping   span.Set    // Held by the leader until their verdict commits.
	graced     span.Set    // Have a TTL of 0, and have not yet been offered to the consumers.
	unacked    queue.Tally // Held by sessions.
	outgoing   queue.Tally // In dropping.

	roster
	marks      marker
	deadLetter forwarding
	counters   status.Counters
	oldest     oldest

	gets, purges []request
	purge        *purge
	purging      bool      // A step of the purge has yet to commit.
	attaching    int       // Requests that wait for an Attach to commit.
	deletes      []request // Answered when the queue ends.
	blocked      []request // Wait to see whether it does.

	usedAt, wakeAt time.Time
	// budget is how many more stretches this pass may drop, so that no queue holds up the rest.
	budget int
	// stalled means that this pass could not go on until an entry commits.
	stalled                              bool
	awake, admitStale, deleting, deleted bool
}

// dropsPerPass is a pass's budget.
const dropsPerPass = 1024

func (l *Leader) station(q *queue.Queue) *station {
	st := l.stations[q.ID]
	if st == nil {
		st = &station{q: q, revision: q.Revision, usedAt: l.now}
		for ids := range q.Extents() {
			st.maybeReady.Add(ids.Clip(queue.Deliverable))
		}
		l.stations[q.ID] = st
	}
	return st
}

// changed has a queue looked at, if anything could come of it.
func (l *Leader) changed(q *queue.Queue) {
	s := &q.Settings
	if l.stations[q.ID] != nil || q.Live.Count+q.Dead.Count > 0 || s.Expires >= 0 || s.AutoDelete && q.Consumed || q.Rejects() {
		l.wake(l.station(q))
	}
}

func (st *station) ready() queue.Tally { return st.q.Live.Minus(st.unacked).Minus(st.outgoing) }

// holdings returns what a peer, or the leader if it is nil, holds of the queue.
func (st *station) holdings(p *peer) (*span.Set, *queue.Tally) {
	if p == nil {
		return &st.dropping, &st.outgoing
	}
	held := p.holds[st]
	if held == nil {
		held = &span.Set{}
		p.holds[st] = held
	}
	return held, &st.unacked
}

// take makes ready messages held.
func (st *station) take(p *peer, run *queue.Run, ids span.Range) {
	held, tally := st.holdings(p)
	st.maybeReady.Remove(ids)
	held.Add(ids)
	*tally = tally.Plus(run.Tally(ids))
}

// release ends a hold on messages, which are ready again if back is set and gone otherwise.
func (l *Leader) release(st *station, p *peer, run *queue.Run, ids span.Range, back bool) {
	held, tally := st.holdings(p)
	for part := range held.Within(ids) {
		held.Remove(part)
		*tally = tally.Minus(run.Tally(part))
		if back || p == nil { // Covering the gaps left by expiry joins the ranges around them.
			st.maybeReady.Add(part)
		}
		if back && l.overdue(run) {
			l.drop(st, run, part, queue.Expire)
		}
	}
	l.wake(st)
}

// drop takes ready messages out of the queue.
func (l *Leader) drop(st *station, run *queue.Run, ids span.Range, v queue.Verdict) {
	st.take(nil, run, ids)
	st.budget--
	l.commands().Settle(st.q.ID, catalog.Session{}, v, []span.Range{ids})
}

// first returns the first ready messages within ids, at most limit of them, or a nil run.
func (st *station) first(ids span.Range, limit int) (*queue.Run, span.Range) {
	for candidates := range st.maybeReady.Within(ids) {
		run, found := st.q.Next(candidates, limit)
		if run != nil {
			st.maybeReady.Remove(span.Range{Start: candidates.Start, End: found.Start})
			return run, found
		}
		st.maybeReady.Remove(candidates)
	}
	return nil, span.Range{}
}

// head is first for the whole queue, dropping what has expired on the way.
// It stalls the pass when that takes the whole budget.
func (l *Leader) head(st *station, limit int) (*queue.Run, span.Range) {
	for st.budget > 0 {
		run, ids := st.first(queue.Deliverable, limit)
		if run == nil || !l.overdue(run) || st.graced.Contains(ids.Start) {
			return run, ids
		}
		run, ids = st.first(queue.Deliverable, queue.MaxRun)
		l.drop(st, run, ids, queue.Expire)
	}
	st.stalled = true
	return nil, span.Range{}
}

// serve does all that can be done for a queue now.
func (l *Leader) serve(st *station) {
	if st.deleting {
		return
	}
	st.budget, st.stalled = dropsPerPass, false
	if st.revision != st.q.Revision {
		st.revision = st.q.Revision
		l.reviewAll(st)
	}
	if l.continuePurge(st) {
		return
	}
	l.answerGets(st)
	l.deal(st)
	if !st.stalled {
		l.endGrace(st)
		l.trim(st)
		l.tellDemand(st)
	}
	if st.q.Rejects() && !st.admitStale {
		st.admitStale = true
		l.staleAdmit = append(l.staleAdmit, st)
	}
	l.forward(st)
	l.retireIfUnused(st)
}
