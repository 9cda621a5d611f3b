package leader

import (
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// report replaces what the leader believes of a session by what the session says.
func (l *Leader) report(p *peer, report proto.Report) {
	p.reported, p.synced, p.advanced, p.reportSeq, p.unlisted = true, false, true, report.Seq, nil

	listed := map[catalog.QueueID][]span.Range{}
	for _, h := range report.Held {
		listed[h.Queue] = h.IDs
	}
	for st, held := range p.holds {
		var unlisted span.Set
		for _, ids := range held.Ranges() {
			unlisted.Add(ids)
		}
		for _, ids := range listed[st.q.ID] {
			unlisted.Remove(ids)
		}
		p.unlisted = append(p.unlisted, proto.Holding{Queue: st.q.ID, IDs: unlisted.Ranges()})
	}
	for _, h := range report.Held {
		st := l.stationFor(p, h.Queue)
		if st == nil {
			continue
		}
		for _, listed := range h.IDs {
			for ready := range st.maybeReady.Within(listed) {
				for run, ids := range st.q.Within(ready) {
					st.take(p, run, ids)
				}
			}
		}
	}

	for _, c := range p.consumers {
		l.unsubscribe(c)
	}
	for _, q := range report.Consumers {
		if st := l.stationFor(p, q.Queue); st != nil {
			l.subscribe(st, p, q)
		}
	}
}

// stationFor finds a queue that a session uses, or tells the session that it has gone.
func (l *Leader) stationFor(p *peer, id catalog.QueueID) *station {
	q := l.state.Queue(id)
	if q == nil {
		p.item(proto.KindGone).Uint(uint64(id))
		return nil
	}
	return l.station(q)
}

// catchUp completes the reports whose batches have been applied, and activates
// the leader once no session's holdings are in doubt.
func (l *Leader) catchUp() {
	for _, p := range l.peers {
		if p.synced || !p.reported || l.state.Progress(p.session).Seq < p.reportSeq {
			continue
		}
		// What it neither listed nor settled never reached it.
		for _, h := range p.unlisted {
			l.decline(p, h)
		}
		p.synced, p.known, p.unlisted = true, true, nil
		for _, c := range p.consumers {
			l.review(c)
		}
		l.wakeHandovers()
	}
	l.active = l.active || len(l.fencing) == 0 && l.allSynced()
	for _, p := range l.peers {
		if l.active && p.synced {
			parked := p.parked
			p.parked = nil
			for _, q := range parked {
				l.handle(q)
			}
		}
	}
}

// wakeHandovers serves the queues that are between one single active consumer and the next.
func (l *Leader) wakeHandovers() {
	for _, st := range l.stations {
		if st.sole != st.best && st.q.Settings.SingleActive {
			l.wake(st)
		}
	}
}

func (l *Leader) allSynced() bool {
	return !slices.ContainsFunc(l.peers, func(p *peer) bool { return !p.synced })
}

// decline makes messages ready again that a session never wrote to a socket.
func (l *Leader) decline(p *peer, h proto.Holding) {
	st := l.stations[h.Queue]
	held := p.holds[st]
	if held == nil {
		return
	}
	for _, declined := range h.IDs {
		for part := range held.Within(declined) {
			for run, ids := range st.q.Within(part) {
				l.release(st, p, run, ids, true)
			}
		}
	}
}

// fence ends a session in the log. What it held comes back, marked, when that commits.
func (l *Leader) fence(s catalog.Session) {
	if l.fencing[s] || l.state.Fenced(s) {
		return
	}
	l.fencing[s] = true
	p := l.peer(s.Node)
	if p == nil || p.session != s {
		p = &peer{}
	}
	l.peers = slices.DeleteFunc(l.peers, func(o *peer) bool { return o == p })
	p.envelope, p.synced = proto.Envelope{}, false
	for _, c := range p.consumers {
		l.unsubscribe(c)
	}
	for st, held := range p.holds {
		if !held.Empty() {
			l.commands().Settle(st.q.ID, s, queue.Restore, held.Ranges())
		}
	}
	l.commands().Fence(s, p.known)
	l.leaving = append(l.leaving, p)
	l.log.after(func() {
		delete(l.fencing, s)
		l.wakeHandovers()
		l.leaving = slices.DeleteFunc(l.leaving, func(o *peer) bool { return o == p })
	})
}

// holder finds the peer of a session that may hold messages.
func (l *Leader) holder(s catalog.Session) *peer {
	for _, peers := range [...][]*peer{l.peers, l.leaving} {
		for _, p := range peers {
			if p.session == s {
				return p
			}
		}
	}
	return nil
}
