package leader

import (
	"cmp"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// oldest remembers the age of a queue's oldest message while nothing moves, since finding it may read the store.
type oldest struct {
	stamp    int64
	ready    queue.Tally
	counters status.Counters
}

// AppendBusy adds the queues that have messages, consumers or counts to ids.
func (l *Leader) AppendBusy(ids []catalog.QueueID) []catalog.QueueID {
	for id, st := range l.stations {
		if st.q.Live.Count+st.q.Dead.Count > 0 || len(st.consumers) > 0 || st.counters != (status.Counters{}) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Describe gives a queue's figures.
func (l *Leader) Describe(id catalog.QueueID) status.Queue {
	st := l.stations[id]
	if st == nil {
		return status.Queue{ID: id, Reign: l.Term}
	}
	s := status.Queue{
		ID: id, Reign: l.Term, Ready: st.ready(), Unacked: st.unacked, DeadLetters: st.q.Dead.Count, HeldDeadLetters: st.heldDeadLetters().Count,
		Oldest: st.oldestStamp(), Consumers: len(st.consumers), Counters: st.counters,
	}
	for c := range st.consumers {
		if c.room() > 0 || c.unacked() > 0 {
			s.Eligible++
		}
	}
	return s
}

func (st *station) oldestStamp() int64 {
	if o := &st.oldest; o.ready != st.ready() || o.counters != st.counters {
		*o = oldest{ready: st.ready(), counters: st.counters}
		for _, lane := range slices.Collect(st.q.Extents()) {
			if run, _ := st.first(lane.Clip(queue.Deliverable), 1); run != nil && (o.stamp == 0 || run.Stamp < o.stamp) {
				o.stamp = run.Stamp
			}
		}
	}
	return st.oldest.stamp
}

// Seats describes a queue's consumers.
func (l *Leader) Seats(now time.Time, id catalog.QueueID) (seats []status.Seat) {
	st := l.stations[id]
	if st == nil {
		return nil
	}
	for c := range st.consumers {
		rank := c.rankAt(now)
		s := status.Seat{
			Consumer:          status.ConsumerID{Node: c.peer.session.Node, Serial: uint64(c.id)},
			EffectivePriority: rank.priority, Local: c.local, Boosted: rank.tier == boosted, Active: !st.q.Settings.SingleActive || c == st.sole,
		}
		switch {
		case !s.Active:
			s.HeldBy = status.SingleActive
		case c.peer.synced && c.queueRoom() <= 0:
			s.HeldBy = status.ConsumerMaxUnacked
		case st.unackedRoom(c.noAck) <= 0:
			s.HeldBy = status.MaxUnacked
		}
		seats = append(seats, s)
	}
	slices.SortFunc(seats, func(a, b status.Seat) int {
		return cmp.Or(cmp.Compare(a.Consumer.Node, b.Consumer.Node), cmp.Compare(a.Consumer.Serial, b.Consumer.Serial))
	})
	return seats
}

// Sighting is consecutive messages that Browse found.
type Sighting struct {
	Letters
	Held, Redelivered bool
	Returns           int
	Deadline          int64
}

// Browse finds up to count messages of a queue, from an id on, in the order of delivery.
func (l *Leader) Browse(id catalog.QueueID, from uint64, count int) (found []Sighting) {
	st := l.stations[id]
	for rest := (span.Range{Start: from, End: queue.Deliverable.End}); st != nil && count > 0 && !rest.Empty(); {
		run, ids := st.q.Next(rest, min(count, queue.MaxRun))
		if run == nil {
			break
		}
		ready, anyReady := st.maybeReady.First(ids)
		held := !anyReady || ready.Start > ids.Start
		if !held {
			ids = ready
		} else if anyReady {
			ids.End = ready.Start
		}
		found = append(found, Sighting{letters(run, ids), held, st.q.Redelivered(run, ids.Start), run.Returns(ids.Start), run.Deadline})
		rest.Start, count = ids.End, count-ids.Len()
	}
	return found
}
