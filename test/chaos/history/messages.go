package history

// stored is a message in one queue.
type stored struct {
	queue string
	Message
}

// life is what happened to a stored message.
type life struct {
	origin     Event // Its publish, or the reject that sent it here.
	owed       bool  // It was confirmed or delivered, so it must be settled in the end.
	deliveries []*delivery
}

type delivery struct {
	Event
	verdict Kind // Empty while it is held.
}

type tag struct {
	channel int
	number  uint64
}

// lane is one stream's messages in one queue: as one channel sees them, or with no channel as all do.
type lane struct {
	queue           string
	stream, channel int
}

type messageChecker struct {
	*checker
	lives  map[stored]*life
	routes map[Message][]*life
	held   map[tag]*delivery
	newest map[lane]int
	left   map[string]int
}

func (c *checker) checkMessages() {
	m := messageChecker{c, map[stored]*life{}, map[Message][]*life{}, map[tag]*delivery{}, map[lane]int{}, map[string]int{}}
	for _, e := range c.events {
		m.step(e)
	}
	for s, l := range m.lives {
		if !l.owed || m.settled(s) {
			continue
		}
		rule := Lost
		if m.left[s.queue] > 0 {
			rule = Stuck
		}
		c.report(rule, l.origin, "%v in %s, after %d deliveries", s.Message, s.queue, len(l.deliveries))
	}
}

func (m *messageChecker) step(e Event) {
	switch e.Kind {
	case Publish:
		l := &life{origin: e}
		m.lives[stored{e.Queue, e.Message}], m.routes[e.Message] = l, append(m.routes[e.Message], l)
	case Confirm:
		for _, l := range m.routes[e.Message] {
			l.owed = true
		}
	case Deliver:
		m.deliver(e)
	case Ack, Requeue, Reject:
		d := m.held[tag{e.Channel, e.Tag}]
		if d == nil {
			return
		}
		delete(m.held, tag{e.Channel, e.Tag})
		d.verdict = e.Kind
		if dead := (stored{m.queues[d.Queue].DeadLetters, d.Message}); e.Kind == Reject && m.lives[dead] == nil {
			m.lives[dead] = &life{origin: e}
		}
	case Close:
		for t, d := range m.held {
			if t.channel == e.Channel {
				d.verdict = Requeue
				delete(m.held, t)
			}
		}
	case Left:
		if m.left[e.Queue] = e.Count; e.Count > 0 {
			m.report(Stuck, e, "%s still has %d messages", e.Queue, e.Count)
		}
	}
}

func (m *messageChecker) deliver(e Event) {
	l := m.lives[stored{e.Queue, e.Message}]
	if l == nil {
		m.report(Invented, e, "%v came from %s, where nobody sent it", e.Message, e.Queue)
		return
	}
	if e.Text != "" {
		m.report(Invented, e, "%v came from %s with %s", e.Message, e.Queue, e.Text)
	}
	m.checkRepeat(e, l.deliveries)
	if m.queues[e.Queue].Ordered {
		m.checkOrder(e)
	}
	d := &delivery{Event: e}
	l.owed, l.deliveries, m.held[tag{e.Channel, e.Tag}] = true, append(l.deliveries, d), d
}

// checkRepeat allows a message to come again, marked, once every earlier holder has given it back or forfeited it.
func (m *messageChecker) checkRepeat(e Event, earlier []*delivery) {
	for _, d := range earlier {
		switch {
		case !e.Marked && (!d.Marked || !m.stale(e)):
			m.report(Unmarked, e, "%v from %s went to channel %d on %s, and then to channel %d on %s",
				e.Message, e.Queue, d.Channel, d.Node, e.Channel, e.Node)
			return
		case d.verdict != Requeue && !m.forfeited(d.Event, e.At) && (!m.stale(e) || d.Conn == e.Conn):
			m.report(Duplicate, e, "%v from %s belonged to channel %d on %s (verdict %q), and went to channel %d on %s",
				e.Message, e.Queue, d.Channel, d.Node, d.verdict, e.Channel, e.Node)
			return
		}
	}
}

// checkOrder holds each consumer to the publisher's order, redeliveries included, since a returned
// message goes back to its place. First deliveries must also be in order from one consumer to the next.
func (m *messageChecker) checkOrder(e Event) {
	own, all := lane{e.Queue, e.Message.Stream, e.Channel}, lane{e.Queue, e.Message.Stream, 0}
	ahead := m.newest[own]
	if !e.Marked && !m.stale(e) {
		ahead = m.newest[all]
	}
	if e.Message.Seq < ahead {
		m.report(Reordered, e, "%v from %s came to channel %d on %s after %v",
			e.Message, e.Queue, e.Channel, e.Node, Message{e.Message.Stream, ahead})
	}
	m.newest[own], m.newest[all] = e.Message.Seq, max(m.newest[all], e.Message.Seq)
}

// settled reports whether a client acknowledged the message, here or where it was dead-lettered to.
func (m *messageChecker) settled(s stored) bool {
	for _, d := range m.lives[s].deliveries {
		if d.verdict == Ack {
			return true
		}
		if dead := (stored{m.queues[s.queue].DeadLetters, s.Message}); d.verdict == Reject && len(m.lives[dead].deliveries) > 0 {
			return true // From there on it is owed by that queue.
		}
	}
	return false
}
