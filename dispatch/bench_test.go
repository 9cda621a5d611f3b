package dispatch

import (
	"runtime"
	"testing"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
)

// countingSink takes every delivery and encodes nothing.
type countingSink struct {
	*modelClient
	last uint64
}

func (*countingSink) Full() bool { return false }

func (s *countingSink) Deliver(d *Delivery) bool {
	s.last = d.Tag
	return true
}

// BenchmarkMessage times one message's way through routing, staging, three
// state machines, the leader, delivery and its ack, a thousand to a read.
func BenchmarkMessage(b *testing.B) {
	m := &model{sim: newSim(b, 0)}
	m.write(catalog.DeclareQueue{Vhost: "/", Name: "q", Group: m.groups[0].id})
	q, c := m.view.Queue("/", "q"), m.connect(0)
	sink := &countingSink{modelClient: c}
	until := func(done func() bool) {
		for !done() {
			m.commit(m.groups[0])
			for i := range simNodes * simNodes {
				m.carry(i/simNodes, i%simNodes)
				m.apply(m.groups[0], i%simNodes)
			}
			c.Drain(sink)
			runtime.Gosched()
		}
	}
	c.subscribe(&modelQueue{Queue: q}, false, -1)
	until(func() bool { return !c.busy.Load() })
	m.check(c.Channel.Confirm())

	msg := &message.Message{Key: []byte("q"), Properties: []byte{0x10, 0, 2}, Body: make([]byte, 16)}
	b.ReportAllocs()
	for sent := uint64(1); b.Loop(); sent++ {
		_, err := c.Publish(b.Context(), msg, nil)
		if m.check(err); sent%1000 == 0 {
			m.check(c.client.Flush(b.Context()))
			until(func() bool { return sink.last == sent && c.confirmed == sent })
			m.check(c.Settle(span.Of(sent, 1), true, queue.Ack))
		}
	}
}
