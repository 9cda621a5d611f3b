package leader

import (
	"time"

	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// deal hands ready messages to the consumers with room, best rank first and equals in turn.
func (l *Leader) deal(st *station) {
	if st.q.Settings.SingleActive && st.sole != st.best {
		// The active consumer gets no more, and finishes what it has before a better one starts.
		// So must any messages whose whereabouts are in doubt come back first.
		if st.sole != nil && st.sole.unacked() > 0 || len(l.fencing) > 0 || !l.allSynced() {
			return
		}
		l.activate(st, st.best)
	}
	l.recall(st)
	var stride, turnsLeft int64
	for len(st.line) > 0 && st.ready().Count > 0 && !st.stalled {
		c := st.line[0]
		if c.rankAt(l.now) != c.rank {
			l.place(c)
			continue
		}
		n := min(c.room(), st.unackedRoom(c.noAck))
		if c.rank.tier != loaded {
			n = min(n, c.appetite(l.now))
		}
		if st.line.tied() {
			if turnsLeft == 0 {
				turnsLeft = int64(len(st.line))
				stride = nextStride(stride, st.ready().Count/turnsLeft)
			}
			n, turnsLeft = min(n, stride), turnsLeft-1
		}
		if n <= 0 || l.grantTo(c, n) == 0 && !st.stalled {
			st.line.leave(c)
			if !c.aside {
				c.aside, st.aside = true, append(st.aside, c)
			}
			continue
		}
		l.place(c)
	}
}

// recall gives the consumers that were set aside another try, once there may be a point.
func (l *Leader) recall(st *station) {
	if len(st.aside) == 0 || st.unackedRoom(false) <= 0 {
		return
	}
	for _, c := range st.aside {
		c.aside = false
		l.place(c)
	}
	st.aside = nil
}

// tied reports whether the best consumer has an equal.
func (h line) tied() bool {
	return len(h) > 1 && h[1].rank == h[0].rank || len(h) > 2 && h[2].rank == h[0].rank
}

// nextStride is how many messages make a turn when each consumer's share is
// as given: one, unless the share is so large that grants would cost more than
// the messages do.
func nextStride(stride, share int64) int64 {
	if stride == 0 {
		stride = share / 32
	}
	return max(1, min(stride, share))
}

// unackedRoom is how many more messages the queue as a whole may have unacked.
func (st *station) unackedRoom(noAck bool) int64 {
	if limit := st.q.Settings.MaxUnacked; limit >= 0 && !noAck {
		return limit - st.unacked.Count
	}
	return proto.Unlimited
}

// grantTo gives a consumer up to n messages, and returns how many.
func (l *Leader) grantTo(c *consumer, n int64) (given int64) {
	st := c.station
	for given < n && c.granted.Bytes < c.credit.Flow {
		run, ids := l.deliverable(st, n-given)
		if run == nil {
			break
		}
		if ids = span.Of(ids.Start, c.fit(run.Sizes, run.Offset(ids.Start), ids.Len())); ids.Empty() {
			break
		}
		if c.unacked() == 0 {
			c.pace.Start(l.now)
		}
		l.grant(st, c.peer, c.id, c.credit.Generation, run, ids)
		c.granted, c.turn = c.granted.Plus(run.Tally(ids)), l.nextTurn()
		given += int64(ids.Len())
		if len(c.peer.out.B) > sendBytes {
			l.flush(c.peer)
		}
	}
	return given
}

// deliverable returns the next messages to deliver, of which the caller wants
// so many. It stalls the pass if they are beyond the mark.
func (l *Leader) deliverable(st *station, want int64) (*queue.Run, span.Range) {
	run, ids := l.head(st, int(min(want, queue.MaxRun)))
	if run == nil {
		return nil, ids
	}
	mark := st.q.Mark(ids.Start)
	if end, due := st.marks.advance(l.now, ids.Start, mark, min(want, st.ready().Count)); due {
		l.commands().Mark(st.q.ID, end)
	}
	if ids.End = min(ids.End, mark); ids.Empty() {
		st.stalled = true
		return nil, ids
	}
	return run, ids
}

func (l *Leader) grant(st *station, p *peer, to proto.ID, generation uint64, run *queue.Run, ids span.Range) {
	at, n := run.Offset(ids.Start), ids.Len()
	g := proto.Grant{
		Consumer: to, Generation: generation, Queue: st.q.ID, IDs: ids,
		Chunk: run.Chunk, Skip: run.Skip + at, Sizes: run.Sizes.Slice(at, n),
		Returns: run.Returns(ids.Start), Redelivered: st.q.Redelivered(run, ids.Start), Prompt: st.q.Settings.MaxUnacked >= 0,
	}
	if run.Deadline > run.Stamp {
		g.Life = run.Deadline + 1 - l.now.UnixMilli()
	}
	g.Write(p.item(proto.KindGrant))
	st.take(p, run, ids)
	if p.session.Node == l.Self {
		st.counters.Local += int64(n)
	} else {
		st.counters.Remote += int64(n)
	}
	if g.Redelivered {
		st.counters.Redelivered += int64(n)
	}
}

// marker keeps a queue's marks ahead of its deliveries. After a crash the
// messages below a mark count as redelivered, so it stays as close as it can
// without making deliveries wait for it.
type marker struct {
	lead     uint64 // How far ahead to aim.
	movedAt  time.Time
	proposed map[uint64]uint64 // By the start of the lane.
}

const (
	minLead = 32
	maxLead = 1 << 17
)

// advance says whether to move a lane's mark, and where to, when want messages are about to go from next on.
func (m *marker) advance(now time.Time, next, mark uint64, want int64) (end uint64, due bool) {
	reach := next + uint64(want)
	if reach+m.lead/2 < mark {
		return 0, false
	}
	lane := queue.LaneStart(next)
	if reach+m.lead/2 < m.proposed[lane] {
		return 0, false
	}
	switch since := now.Sub(m.movedAt); {
	case since < 50*time.Millisecond:
		m.lead *= 2
	case since > time.Second:
		m.lead /= 4
	}
	if m.proposed == nil {
		m.proposed = map[uint64]uint64{}
	}
	m.lead, m.movedAt = min(max(m.lead, minLead), maxLead), now
	m.proposed[lane] = reach + m.lead
	return reach + m.lead, true
}

// mayTell notes that a consumer under a channel-wide limit may be owed a Demand.
func (r *roster) mayTell(c *consumer) {
	if c.credit.Shared && !c.toldDue {
		c.toldDue, r.shared = true, true
		r.untold = append(r.untold, c)
	}
}

// tellDemand lets nodes know which of their channels' consumers have messages waiting.
func (l *Leader) tellDemand(st *station) {
	backlog := st.ready().Count > 0 && st.unackedRoom(false) > 0 && (st.sole == st.best || !st.q.Settings.SingleActive)
	if backlog != st.backlog && st.shared {
		for c := range st.consumers {
			st.mayTell(c)
		}
	}
	st.backlog = backlog
	var need int64
	if len(st.untold) > 0 && backlog {
		if run, ids := st.first(queue.Deliverable, 1); run != nil {
			need = run.Bytes(ids)
		}
	}
	for _, c := range st.untold {
		c.toldDue = false
		d := proto.Demand{Consumer: c.id}
		if backlog && c.queueRoom() > 0 {
			d.Waiting, d.Need = true, need
		}
		if d != c.told && !c.draining && c.peer.synced {
			c.told = d
			d.Write(c.peer.item(proto.KindDemand))
		}
	}
	clear(st.untold)
	st.untold = st.untold[:0]
}
