package leader

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// observer keeps a Leader in step with the replicated state.
type observer Leader

func (o *observer) Changed(q *queue.Queue) {
	l := (*Leader)(o)
	l.changed(q)
	// A Configure that was late may have made a queue that the catalog has deleted.
	if l.orphaned(l.env.View(), q.ID) {
		l.end(l.station(q), false)
	}
}

func (o *observer) Added(q *queue.Queue, run *queue.Run) {
	l := (*Leader)(o)
	st := l.station(q)
	l.wake(st)
	if run.Reason != 0 {
		st.counters.DeadLettered += int64(run.IDs.Len())
		return
	}
	st.counters.Published += int64(run.IDs.Len())
	st.maybeReady.Add(run.IDs)
	if run.Deadline == run.Stamp {
		st.graced.Add(run.IDs)
	} else if run.Deadline != 0 {
		l.expiry.expect(run.Deadline)
	}
}

func (o *observer) Settled(q *queue.Queue, holder catalog.Session, run *queue.Run, ids span.Range, back bool) {
	l := (*Leader)(o)
	st := l.station(q)
	switch p := l.holder(holder); {
	case run.Reason != 0:
		l.wake(st)
	case holder == catalog.Session{}:
		l.release(st, nil, run, ids, back)
	case p != nil:
		if !back {
			st.counters.Settled += int64(ids.Len())
		}
		l.release(st, p, run, ids, back)
	}
}

func (o *observer) Deleted(q *queue.Queue) {
	l := (*Leader)(o)
	st := l.stations[q.ID]
	if st == nil {
		return
	}
	delete(l.stations, q.ID)
	l.alarms.Delete(st)
	st.deleted = true
	users := map[*peer]bool{}
	for c := range st.consumers {
		users[c.peer] = true
		delete(c.peer.consumers, c.id)
	}
	for _, p := range l.peers {
		if users[p] || p.holds[st] != nil {
			p.item(proto.KindGone).Uint(uint64(q.ID))
			delete(p.holds, st)
		}
	}
	l.answerEnd(st)
}

func (o *observer) Advanced(s catalog.Session) {
	if p := (*Leader)(o).holder(s); p != nil {
		p.advanced = true
	}
}
