package leader

import (
	"cmp"
	"container/heap"

	"github.com/roostmq/roost/dispatch/pace"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/queue"
)

// consumer is a subscription, as the leader knows it.
type consumer struct {
	id        proto.ID
	peer      *peer
	station   *station
	priority  int64
	order     proto.Order
	local     bool
	noAck     bool
	exclusive bool

	credit  proto.Credit
	granted queue.Tally
	// draining holds from a decline until the node has seen, and declined, every grant in flight.
	draining bool
	// aside means that it has room, but could not take the message that was next.
	aside bool
	pace  pace.Meter

	rank  rank
	turn  uint64
	place int // In the line, or -1.

	told    proto.Demand
	toldDue bool
}

// unacked counts what it holds or is about to.
func (c *consumer) unacked() int64 { return c.granted.Count - c.credit.Released }

// queueRoom is how many more messages its queue lets it have.
func (c *consumer) queueRoom() int64 {
	st := c.station
	switch limit := st.q.Settings.ConsumerMaxUnacked; {
	case st.q.Settings.SingleActive && c != st.sole, !c.peer.synced:
		return 0
	case limit >= 0 && !c.noAck:
		return limit - c.unacked()
	}
	return proto.Unlimited
}

// room is how many more messages it may be granted, sizes and the whole queue's limit aside.
func (c *consumer) room() int64 {
	if c.draining || c.granted.Bytes >= c.credit.Flow {
		return 0
	}
	return max(0, min(c.credit.Limit.Count-c.granted.Count, c.queueRoom()))
}

// fit counts how many of n messages, from the ith on, its byte credit covers.
func (c *consumer) fit(sizes queue.Sizes, i, n int) int {
	n = min(n, sizes.Fit(i, n, c.credit.Flow-c.granted.Bytes)+1)
	n = sizes.Fit(i, n, c.credit.Limit.Bytes-c.granted.Bytes)
	if n == 0 && c.granted == c.credit.Received && sizes.At(i) <= c.credit.First {
		return 1
	}
	return n
}

// roster is a queue's consumers.
type roster struct {
	consumers map[*consumer]struct{}
	locals    int
	exclusive bool
	line      line        // Those with room, best first.
	aside     []*consumer // Have room, but not for the message that was next.
	untold    []*consumer // May be owed a Demand.
	shared    bool        // One of them has been under a channel-wide limit.
	backlog   bool        // Messages were waiting when Demand was last told.

	// For a single active consumer: the one that should be active, and the one that is.
	best, sole *consumer
}

// mixed reports whether locality has anything to choose between.
func (r *roster) mixed() bool { return r.locals > 0 && r.locals < len(r.consumers) }

// line is a heap of consumers by rank, then by who has waited longest.
type line []*consumer

func (h line) Len() int { return len(h) }
func (h line) Less(i, j int) bool {
	return cmp.Or(h[i].rank.compare(h[j].rank), cmp.Compare(h[i].turn, h[j].turn)) < 0
}

func (h line) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *line) Push(x any) {
	c, _ := x.(*consumer)
	c.place, *h = len(*h), append(*h, c)
}

func (h *line) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	c.place, (*h)[last], *h = -1, nil, (*h)[:last]
	return c
}

func (h *line) leave(c *consumer) {
	if c.place >= 0 {
		heap.Remove(h, c.place)
	}
}

func (l *Leader) nextTurn() uint64 {
	l.turns++
	return l.turns
}

func (l *Leader) subscribe(st *station, p *peer, q proto.Request) {
	c := &consumer{
		id: q.ID, peer: p, station: st, priority: q.Priority, order: q.Order, noAck: q.NoAck, exclusive: q.Exclusive,
		local: p.session.Node == l.Self, credit: q.Credit, granted: q.Credit.Received, turn: l.nextTurn(), place: -1,
	}
	c.pace.Start(l.now)
	c.told.Consumer = c.id
	if st.consumers == nil {
		st.consumers = map[*consumer]struct{}{}
	}
	mixed := st.mixed()
	p.consumers[c.id], st.consumers[c] = c, struct{}{}
	st.exclusive = c.exclusive
	if c.local {
		st.locals++
	}
	if st.best == nil || c.outranks(st.best) {
		st.best = c
	}
	// After a leader change, the active consumer is the one that holds messages.
	if st.q.Settings.SingleActive && c.unacked() > 0 {
		l.activate(st, c)
	}
	if l.review(c); mixed != st.mixed() {
		l.reviewAll(st)
	}
}

func (l *Leader) unsubscribe(c *consumer) {
	st := c.station
	mixed := st.mixed()
	delete(c.peer.consumers, c.id)
	delete(st.consumers, c)
	st.line.leave(c)
	st.exclusive, st.usedAt = st.exclusive && !c.exclusive, l.now
	if c.local {
		st.locals--
	}
	if st.sole == c {
		st.sole = nil
	}
	if st.best == c {
		st.best = nil
		if st.q.Settings.SingleActive {
			for other := range st.consumers {
				if st.best == nil || other.outranks(st.best) {
					st.best = other
				}
			}
		}
	}
	if l.wake(st); mixed != st.mixed() {
		l.reviewAll(st)
	}
}

// outranks orders the candidates for single active consumer. Locality plays no part.
func (c *consumer) outranks(o *consumer) bool {
	return cmp.Or(cmp.Compare(o.priority, c.priority), cmp.Compare(c.order.Term, o.order.Term), cmp.Compare(c.order.Serial, o.order.Serial)) < 0
}

func (l *Leader) activate(st *station, c *consumer) {
	old := st.sole
	if st.sole = c; old != nil {
		l.place(old)
	}
	l.place(c)
}

func (l *Leader) credit(c *consumer, credit proto.Credit) {
	if done := credit.Done - c.credit.Done; done > 0 {
		if c.pace.Finish(l.now, done); c.station.ready().Count > deepBacklog*done {
			l.log.drainedAt = l.now
		}
	}
	c.draining = (c.draining || credit.Generation != c.credit.Generation) && credit.Received != c.granted
	c.credit = credit
	l.review(c)
}

// review has a consumer's queue served, after something about the consumer changed.
func (l *Leader) review(c *consumer) {
	l.place(c)
	l.wake(c.station)
}

func (l *Leader) reviewAll(st *station) {
	for c := range st.consumers {
		l.place(c)
	}
}

// place puts a consumer where it belongs in the line, or out of it.
func (l *Leader) place(c *consumer) {
	st := c.station
	if _, subscribed := st.consumers[c]; !subscribed {
		return
	}
	st.mayTell(c)
	if c.room() == 0 {
		st.line.leave(c)
		return
	}
	if c.rank = c.rankAt(l.now); c.place < 0 {
		heap.Push(&st.line, c)
	} else {
		heap.Fix(&st.line, c.place)
	}
}
