package broker

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func TestPoisonEveryFailureCounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args amqp.Table
		fail func(*Chan, amqp.Delivery) error
	}{
		"nack":              {nil, func(_ *Chan, d amqp.Delivery) error { return d.Nack(false, true) }},
		"reject":            {nil, func(_ *Chan, d amqp.Delivery) error { return d.Reject(true) }},
		"closed channel":    {nil, func(ch *Chan, _ amqp.Delivery) error { return ch.Close() }},
		"closed connection": {nil, func(ch *Chan, _ amqp.Delivery) error { return ch.Conn.Close() }},
		"lost connection":   {nil, func(ch *Chan, _ amqp.Delivery) error { ch.Conn.Drop(); return nil }},
		"timeout":           {amqp.Table{"x-consumer-timeout": 200}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			admin := Open(t, 0)
			q, dead := admin.DeadLettered(amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 2})
			admin.Put(q, "poison")
			for node, count := range []any{nil, int64(1), int64(2)} {
				ch := Open(t, node)
				consumer := ch.Subscribe(q, c.args)
				d := consumer.Expect("poison")[0]
				Equal(t, "x-delivery-count", d.Headers["x-delivery-count"], count)
				if c.fail != nil {
					OK(t, ch.Cancel(consumer.Tag, false))
					OK(t, c.fail(ch, d))
				}
			}
			Has(t, Deaths(t, admin.Drain(dead, "poison")[0], 1)[0], amqp.Table{"reason": "delivery_limit"})
			admin.Drain(q)
		})
	}
}

// RabbitMQ's quorum queues give up after 20 deliveries.
func TestPoisonHasNoLimitByDefault(t *testing.T) {
	t.Parallel()
	for _, args := range []amqp.Table{{"x-queue-type": "quorum"}, {"x-queue-type": "quorum", "x-delivery-limit": -1}} {
		q, sub := queueOn(t, 0, args), Open(t, 1)
		sub.Put(q, "a")
		c := sub.Subscribe(q, nil)
		for range 30 {
			OK(t, c.Next().Reject(true))
		}
		Equal(t, "x-delivery-count", c.Next().Headers["x-delivery-count"], int64(30))
	}
}

func TestPoisonCountsEachMessageApart(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1}), Open(t, 1)
	fill(t, 2, q, 3)
	c := sub.Subscribe(q, nil)
	OK(t, c.Expect("0", "1", "2")[1].Reject(true))
	OK(t, c.Expect("1")[0].Nack(true, true))
	c.Only("0", "2") // With no dead-letter exchange, "1" is dropped.
}

func TestPoisonSparesTheClientsOfAKilledNode(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{}).Nodes[0]
	q := queueOn(t, 0, amqp.Table{"x-delivery-limit": 0})
	fill(t, 1, q, 1)
	Open(t, 0).Subscribe(q, nil).Expect("0")
	n.Kill()
	d := Open(t, 1).Take(q, "0")
	Equal(t, "redelivered and x-delivery-count", []any{d.Redelivered, d.Headers["x-delivery-count"]}, []any{true, nil})
}
