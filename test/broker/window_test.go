package broker

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// flow publishes to amq.flow for a consumer, and waits for the confirm.
func flow(ch *Chan, c *Consumer, headers amqp.Table) {
	ch.Send("amq.flow", c.Tag, amqp.Publishing{Headers: headers})
}

func reopen(ch *Chan, c *Consumer, received, size int) {
	flow(ch, c, amqp.Table{"received": received, "window": size})
}

func TestWindowIsIndependentOfAcks(t *testing.T) {
	t.Parallel()
	for name, subscribe := range map[string]func(*Chan, string, amqp.Table) *Consumer{
		"manual ack": (*Chan).Subscribe, "auto-ack": (*Chan).AutoAck,
	} {
		t.Run(name, func(t *testing.T) {
			q, sub := queueOn(t, 0, nil), Open(t, 1)
			fill(t, 2, q, 10)
			c := subscribe(sub, q, amqp.Table{"x-window": 2})
			c.Only("0", "1")
			reopen(sub, c, 2, 2)
			c.Only("2", "3")
			if name == "manual ack" {
				OK(t, sub.Ack(4, true))
				c.Silent()
			}
			sub.Ready(q, 6)
		})
	}
}

func TestWindowGrowsShrinksAndPauses(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	c := sub.Subscribe(q, amqp.Table{"x-window": 0})
	fill(t, 2, q, 6)
	c.Silent()
	reopen(sub, c, 0, 3)
	c.Only("0", "1", "2")
	reopen(sub, c, 0, 3) // A repeat adds nothing.
	c.Silent()
	reopen(sub, c, 2, 100)
	c.Only("3", "4", "5")
	reopen(sub, c, 6, 1)
	sub.Put(q, "6", "7", "8")
	c.Only("6")
	reopen(sub, c, 7, 0)
	c.Silent()
	reopen(sub, c, 7, 5)
	c.Only("7", "8")
}

func TestWindowAndPrefetchCombine(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	fill(t, 2, q, 10)
	sub.Prefetch(2)
	c := sub.Subscribe(q, amqp.Table{"x-window": 3})
	ack(t, c.Only("0", "1")...)
	c.Only("2")
	reopen(sub, c, 3, 5)
	c.Only("3")
}

func TestWindowClosedLetsOthersWork(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, nil)
	first := Open(t, 0).Subscribe(q, amqp.Table{"x-window": 1, "x-priority": 9})
	other := Open(t, 1).Subscribe(q, nil)
	fill(t, 2, q, 4)
	other.Expect("1", "2", "3")
	first.Only("0")
}

func TestWindowTimeoutReturnsUnreportedMessages(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	fill(t, 2, q, 6)
	c := sub.Subscribe(q, amqp.Table{"x-window": 4, "x-window-timeout": 3000})
	got := c.Expect("0", "1", "2", "3")
	reopen(sub, c, 1, 3)
	ack(t, got[2])
	sub.Ready(q, 4) // "0" was reported and "2" settled, so "1" and "3" return.
	c.Silent()
	reopen(sub, c, 4, 2)
	for _, d := range c.Only("1", "3") {
		Equal(t, "redelivered", d.Redelivered, true)
	}
}

func TestWindowTimeoutNeedsNoUpdatesWhileIdle(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	c := sub.Subscribe(q, amqp.Table{"x-window": 2, "x-window-timeout": 500})
	time.Sleep(time.Second) // Twice the timeout.
	fill(t, 2, q, 1)
	c.Expect("0")
}

func TestWindowMalformedUpdate(t *testing.T) {
	t.Parallel()
	q, conn := queueOn(t, 0, nil), Dial(t, 1)
	for _, bad := range []struct {
		names   string
		headers amqp.Table
	}{
		{"received", amqp.Table{"window": 1}},
		{"received", amqp.Table{"received": "one", "window": 1}},
		{"received", amqp.Table{"received": -1, "window": 1}},
		{"received", amqp.Table{"received": 5, "window": 1}}, // More than were sent.
		{"window", amqp.Table{"received": 0}},
		{"window", amqp.Table{"received": 0, "window": -1}},
		{"window", amqp.Table{"received": 0, "window": "wide"}},
		{"extend", amqp.Table{"extend": "please"}},
	} {
		t.Log(bad.headers)
		sub := conn.Open()
		c := sub.Subscribe(q, amqp.Table{"x-window": 1})
		OK(t, sub.Publish("amq.flow", c.Tag, false, false, amqp.Publishing{Headers: bad.headers}))
		sub.Fails(406, bad.names)
	}
}

func TestChannelFlow(t *testing.T) {
	t.Parallel()
	one, two, sub := queueOn(t, 0, nil), queueOn(t, 1, nil), Open(t, 1)
	earlier := sub.Subscribe(one, nil)
	OK(t, sub.Flow(false))
	later := sub.AutoAck(two, nil)
	sub.Put(one, "a", "b")
	sub.Put(two, "c")
	earlier.Silent()
	later.Silent()
	sub.Conn.Open().Take(one, "a") // Other channels go on, and the paused one hoards nothing.
	OK(t, sub.Flow(true))
	earlier.Only("b")
	later.Only("c")
}
