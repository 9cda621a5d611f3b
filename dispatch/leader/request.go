package leader

import (
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// request is a node's Request, and whom to answer.
type request struct {
	proto.Request
	peer  *peer
	round uint64
}

// stale reports whether the conversation has restarted, so that the node will ask again.
func (q *request) stale() bool { return q.peer.envelope.Round != q.round }

func (q *request) answer(reply proto.Reply) {
	if !q.stale() {
		reply.ID = q.ID
		reply.Write(q.peer.item(proto.KindReply))
	}
}

func (l *Leader) handle(q request) {
	if q.stale() {
		return
	}
	if !l.active || !q.peer.synced {
		q.peer.parked = append(q.peer.parked, q)
		return
	}
	state := l.state.Queue(q.Queue)
	if state == nil {
		q.answer(proto.Reply{Status: proto.Missing})
		return
	}
	st := l.station(state)
	if st.deleting {
		st.blocked = append(st.blocked, q)
		return
	}
	l.wake(st)
	switch q.Op {
	case proto.Subscribe:
		l.handleSubscribe(st, q)
	case proto.Unsubscribe:
		l.handleUnsubscribe(st, q)
	case proto.Get:
		if st.usedAt = l.now; l.attached(st, q) {
			st.gets = append(st.gets, q)
		}
	case proto.Inspect:
		st.usedAt = l.now
		q.answer(proto.Reply{Messages: st.ready().Count, Consumers: int64(len(st.consumers))})
	case proto.Purge:
		st.purges = append(st.purges, q)
	case proto.Delete:
		l.handleDelete(st, q)
	}
}

// attached reports whether the log knows that the requester may be sent the
// queue's messages. If not, the request is handled again once it does.
func (l *Leader) attached(st *station, q request) bool {
	consumes := q.Op == proto.Subscribe
	if st.q.Takes(q.peer.session) && (st.q.Consumed || !consumes) {
		return true
	}
	l.commands().Attach(st.q.ID, q.peer.session, consumes)
	st.attaching++
	l.log.after(func() {
		st.attaching--
		l.wake(st)
		l.handle(q)
	})
	return false
}

func (l *Leader) handleSubscribe(st *station, q request) {
	switch {
	case st.exclusive, q.Exclusive && len(st.consumers) > 0:
		q.answer(proto.Reply{Status: proto.InUse})
	case l.attached(st, q):
		q.Order = proto.Order{Term: l.Term, Serial: l.env.NextRound()}
		q.answer(proto.Reply{Order: q.Order})
		l.subscribe(st, q.peer, q.Request)
	}
}

func (l *Leader) handleUnsubscribe(st *station, q request) {
	if c := q.peer.consumers[q.Consumer]; c != nil {
		l.unsubscribe(c)
	}
	if l.retireIfUnused(st); st.deleting {
		st.deletes = append(st.deletes, q)
	} else {
		q.answer(proto.Reply{})
	}
}

func (l *Leader) answerGets(st *station) {
	for ; len(st.gets) > 0; st.gets = st.gets[1:] {
		q := &st.gets[0]
		if !q.stale() && st.unackedRoom(q.NoAck) > 0 {
			run, ids := l.deliverable(st, 1)
			if st.stalled {
				return
			}
			if run != nil {
				l.grant(st, q.peer, q.ID, 0, run, ids)
			}
		}
		q.answer(proto.Reply{Messages: st.ready().Count})
	}
}

// purge removes what was ready, and the dead letters that were held, when it began.
type purge struct {
	request
	extents []span.Range
	removed int64
}

// continuePurge takes the next step of a purge, and reports whether more are needed.
func (l *Leader) continuePurge(st *station) bool {
	for st.purge != nil || len(st.purges) > 0 {
		if st.purge == nil {
			st.purge = &purge{request: st.purges[0], extents: slices.Collect(st.q.Extents())}
			st.purges = st.purges[1:]
		}
		p := st.purge
		for len(p.extents) > 0 {
			// One step at a time is in the log, so that other queues' entries get between them.
			if st.budget <= 0 || st.purging {
				if !st.purging {
					st.purging = true
					l.log.after(func() { st.purging = false; l.wake(st) })
				}
				return true
			}
			l.purgeNext(st, p)
		}
		st.purge = nil
		l.log.after(func() { p.answer(proto.Reply{Messages: p.removed}) })
	}
	return false
}

func (l *Leader) purgeNext(st *station, p *purge) {
	rest := &p.extents[0]
	if rest.Start >= queue.DeadLetters.Start {
		if run, ids := st.q.Next(*rest, queue.MaxRun); run != nil {
			l.commands().Settle(st.q.ID, catalog.Session{}, queue.Ack, []span.Range{ids})
			rest.Start, st.budget = ids.End, st.budget-1
			st.deadLetter.rewind()
			return
		}
	} else if run, ids := st.first(*rest, queue.MaxRun); run != nil {
		l.drop(st, run, ids, queue.Ack)
		rest.Start, p.removed = ids.End, p.removed+int64(ids.Len())
		return
	}
	p.extents = p.extents[1:]
}

func (l *Leader) handleDelete(st *station, q request) {
	switch {
	case q.IfUnused && len(st.consumers) > 0:
		q.answer(proto.Reply{Status: proto.InUse})
	case q.IfEmpty && st.ready().Count > 0:
		q.answer(proto.Reply{Status: proto.NotEmpty})
	default:
		st.deletes = append(st.deletes, q)
		l.end(st, q.IfEmpty)
	}
}

// end deletes a queue. With ifEmpty, a publish that commits first saves it.
func (l *Leader) end(st *station, ifEmpty bool) {
	if st.deleting {
		return
	}
	published := int64(-1)
	if ifEmpty {
		published = st.q.Published.Count
	}
	st.deleting = true
	l.commands().Delete(st.q.ID, published)
	l.log.after(func() {
		if st.deleted {
			return
		}
		again := slices.Concat(st.deletes, st.blocked)
		st.deleting, st.deletes, st.blocked = false, nil, nil
		l.wake(st)
		for _, q := range again {
			l.handle(q)
		}
	})
}

// answerEnd answers all who waited on a queue that is now deleted.
func (l *Leader) answerEnd(st *station) {
	if len(st.deletes) == 0 { // Otherwise the requester finishes the job.
		l.env.Forget(st.q.ID)
	}
	for _, q := range st.deletes {
		q.answer(proto.Reply{Status: proto.Deleted, Messages: st.ready().Count})
	}
	if st.purge != nil {
		st.purges = append(st.purges, st.purge.request)
	}
	for _, q := range slices.Concat(st.blocked, st.gets, st.purges) {
		q.answer(proto.Reply{Status: proto.Missing})
	}
}

// retireIfUnused deletes an auto-delete queue that has lost its last consumer,
// and one with x-expires that nobody has used for that long.
func (l *Leader) retireIfUnused(st *station) {
	s := &st.q.Settings
	abandoned := s.AutoDelete && st.q.Consumed
	if len(st.consumers) > 0 || st.attaching > 0 || !abandoned && s.Expires < 0 {
		return
	}
	if at := st.usedAt.Add(time.Duration(s.Expires) * time.Millisecond); !abandoned && at.After(l.now) {
		l.wakeBy(st, at)
	} else if !l.allSynced() { // A node that is out of touch may be subscribing.
		l.wakeBy(st, l.now.Add(100*time.Millisecond))
	} else {
		l.end(st, false)
	}
}
