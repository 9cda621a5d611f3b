package history

import (
	"slices"
	"time"
)

// noticeTime is how long a client may take to notice that its connection has ended.
const noticeTime = 2 * time.Second

// faults is what may excuse the broker.
type faults struct {
	disturbed, isolated spells
	opened              map[int]time.Time // By connection.
	failed              map[int]bool
}

// spell is a stretch of time. One with no end lasts for ever.
type spell struct{ start, end time.Time }

// spells holds each node's, in order.
type spells map[string][]spell

func readFaults(events []Event) faults {
	f := faults{spells{}, spells{}, map[int]time.Time{}, map[int]bool{}}
	for _, e := range events {
		switch e.Kind {
		case Disturb:
			f.disturbed.begin(e)
		case Calm:
			f.disturbed.end(e)
		case Isolate:
			f.isolated.begin(e)
		case Rejoin:
			f.isolated.end(e)
		case Connect:
			f.opened[e.Conn] = e.At
		case Fail:
			f.failed[e.Conn] = true
		}
	}
	return f
}

func (s spells) begin(e Event) { s[e.Node] = append(s[e.Node], spell{start: e.At.Add(-e.Late)}) }

func (s spells) end(e Event) {
	for _, list := range s {
		for i := len(list) - 1; i >= 0 && list[i].end.IsZero(); i-- {
			list[i].end = e.At
		}
	}
}

// during reports whether one of the node's spells overlaps a stretch of time.
func (s spells) during(node string, from, to time.Time) bool {
	return slices.ContainsFunc(s[node], func(s spell) bool {
		return !s.start.After(to) && (s.end.IsZero() || !s.end.Before(from))
	})
}

// throughout reports whether one of the node's spells covers a stretch of time.
func (s spells) throughout(node string, from, to time.Time) bool { return s.during(node, to, from) }

// forfeited reports whether the cluster may have taken a delivery back by the given time.
// It may do so only by ending the connection, and only if the node was out of touch.
func (f faults) forfeited(delivery Event, by time.Time) bool {
	return f.failed[delivery.Conn] && f.disturbed.during(delivery.Node, delivery.At, by)
}

// stale reports whether a delivery may have been forfeited before it arrived: a node can freeze
// between checking its lease and writing to the socket.
func (f faults) stale(delivery Event) bool { return f.forfeited(delivery, delivery.At) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
