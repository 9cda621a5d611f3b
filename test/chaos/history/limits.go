package history

import "maps"

// consumer is named by its channel and queue: a channel has at most one consumer of each.
type consumer struct {
	channel int
	queue   string
}

type account struct {
	Limits
	received int
}

// checkLimits counts what is held each time a delivery arrives.
func (c *checker) checkLimits() {
	accounts, held := map[consumer]*account{}, map[tag]Event{}
	for _, e := range c.events {
		switch who := (consumer{e.Channel, e.Queue}); e.Kind {
		case Consume:
			accounts[who] = &account{Limits: e.Limits}
		case Window:
			accounts[who].Window = e.Count
		case Deliver:
			held[tag{e.Channel, e.Tag}] = e
			accounts[who].received++
			c.checkHeld(e, accounts[who], held)
		case Ack, Requeue, Reject:
			delete(held, tag{e.Channel, e.Tag})
		case Close:
			maps.DeleteFunc(held, func(_ tag, d Event) bool { return d.Channel == e.Channel })
		case Fail:
			maps.DeleteFunc(held, func(_ tag, d Event) bool { return d.Conn == e.Conn })
		}
	}
}

func (c *checker) checkHeld(e Event, a *account, held map[tag]Event) {
	var byConsumer, byChannel, ofQueue int
	for _, d := range held {
		if d.Channel == e.Channel {
			byChannel++
			if d.Queue == e.Queue {
				byConsumer++
			}
		}
		if d.Queue == e.Queue && !c.forfeited(d, e.At) {
			ofQueue++
		}
	}
	for _, l := range []struct {
		name         string
		count, limit int
	}{
		{"prefetch", byConsumer, a.Prefetch},
		{"channel-wide prefetch", byChannel, a.Shared},
		{"window", a.received, a.Window},
		{"x-consumer-max-unacked", byConsumer, c.queues[e.Queue].ConsumerMaxUnacked},
		{"x-max-unacked", ofQueue, c.queues[e.Queue].MaxUnacked},
	} {
		if l.limit > 0 && l.count > l.limit {
			c.report(Exceeded, e, "%v from %s to channel %d on %s makes %d, and the %s is %d",
				e.Message, e.Queue, e.Channel, e.Node, l.count, l.name, l.limit)
		}
	}
}
