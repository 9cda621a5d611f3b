package harness

import (
	"sync"
	"testing"
)

var watchers sync.Map // *testing.T to []*Conn, one for each node

// Settle returns once every node knows of the declarations, bindings and deletions made so far.
//
// RabbitMQ replies to these before its other nodes have applied them. They apply them in order,
// so it is enough to declare a marker and wait until every node has it. With AMQP_STRICT=1
// Settle does nothing, and a change must hold on every node as soon as its reply is sent.
func Settle(t *testing.T) {
	t.Helper()
	urls := urlsOf(t)
	if len(urls) == 1 || strict {
		return
	}
	cached, _ := watchers.Load(t)
	conns, _ := cached.([]*Conn)
	for len(conns) < len(urls) {
		conns = append(conns, Dial(t, len(conns)))
	}
	watchers.Store(t, conns)

	marker, first := Name(t), conns[0].Open()
	defer first.Close()
	OK(t, first.ExchangeDeclare(marker, "direct", true, false, false, false, nil))
	defer func() { OK(t, first.ExchangeDelete(marker, false, false)) }()
	for _, conn := range conns[1:] {
		Eventually(t, "a new exchange seen on another node", true, func() bool {
			ch := conn.Open()
			defer ch.Close()
			return ch.ExchangeDeclarePassive(marker, "direct", true, false, false, false, nil) == nil
		})
	}
}

// Leave closes a channel that has just settled messages from a queue.
//
// RabbitMQ can lose an ack that channel.close follows at once, if the queue is on another node.
// A round trip to the queue comes between them, except with AMQP_STRICT=1.
func (c *Chan) Leave(queue string) {
	c.t.Helper()
	if !strict {
		c.Inspect(queue)
	}
	OK(c.t, c.Close())
}
