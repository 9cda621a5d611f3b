package broker

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func TestTimeoutCancelsOnlyThatConsumer(t *testing.T) {
	t.Parallel()
	timeout := amqp.Table{"x-consumer-timeout": 500}
	for name, args := range map[string][2]amqp.Table{"on the queue": {timeout, nil}, "on the consumer": {nil, timeout}} {
		t.Run(name, func(t *testing.T) {
			q, other, sub := queueOn(t, 0, args[0]), queueOn(t, 2, nil), Open(t, 1)
			sub.Put(other, "x")
			bystander := sub.Subscribe(other, nil)
			bystander.Expect("x")
			sub.Put(q, "a", "b")
			start := time.Now()
			c := sub.Subscribe(q, args[1])
			c.Expect("a", "b")
			Equal(t, "cancelled tag", Await(t, "basic.cancel", sub.Cancels), c.Tag)
			if after := time.Since(start); after < 490*time.Millisecond {
				t.Fatalf("a timeout of 500ms came after %v", after)
			}
			for _, d := range Open(t, 2).Drain(q, "a", "b") {
				Equal(t, "redelivered", d.Redelivered, true)
			}
			sub.Consumers(q, 0)
			sub.Put(other, "y")
			bystander.Only("y")
		})
	}
}

func TestTimeoutOfTheNode(t *testing.T) {
	t.Parallel()
	Own(t, rig.Options{Nodes: 1, Flags: []string{"--consumer-timeout", "300ms"}})
	sub := Open(t, 0)
	exempt, q := sub.Queue(amqp.Table{"x-consumer-timeout": 0}), sub.Queue(nil)
	sub.Put(exempt, "a")
	sub.Put(q, "b")
	patient := sub.Subscribe(exempt, nil)
	patient.Expect("a")
	c := sub.Subscribe(q, nil)
	Equal(t, "cancelled tag", Await(t, "basic.cancel", sub.Cancels), c.Tag)
	patient.Silent()
}

func TestTimeoutOfZeroOnTheConsumerIsOff(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, amqp.Table{"x-consumer-timeout": 200}), Open(t, 1)
	sub.Put(q, "a")
	c := sub.Subscribe(q, amqp.Table{"x-consumer-timeout": 0})
	c.Expect("a")
	time.Sleep(time.Second) // Five times the queue's timeout.
	c.Silent()
	sub.Drain(q)
}

func TestTimeoutWithoutCancelNotifyClosesTheChannel(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-consumer-timeout": 200})
	fill(t, 2, q, 1)
	w := Connect(t, 1)
	consumeRaw(w, q)
	w.Expect(1, BasicDeliver)
	w.Content(1)
	w.ChannelFails(1, 406)
	w.Open(2)
	Open(t, 2).Drain(q, "0")
}

func TestTimeoutMakesALateAckHarmless(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	sub.Put(q, "a", "b")
	late := sub.Subscribe(q, amqp.Table{"x-consumer-timeout": 300}).Expect("a", "b")
	Await(t, "basic.cancel", sub.Cancels)
	again := sub.Subscribe(q, nil)
	again.Expect("a", "b")
	OK(t, late[0].Ack(false))
	OK(t, late[1].Nack(true, true))
	again.Silent()
	sub.Sync()
	OK(t, sub.Close())
	Open(t, 2).Drain(q, "a", "b")
}

func TestTimeoutIsExtended(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	sub.Put(q, "a")
	c := sub.Subscribe(q, amqp.Table{"x-consumer-timeout": 3000})
	c.Expect("a")
	for end := time.Now().Add(4 * time.Second); time.Now().Before(end); {
		flow(sub, c, amqp.Table{"extend": true})
		c.Silent()
	}
	Equal(t, "cancelled tag", Await(t, "basic.cancel", sub.Cancels), c.Tag)
}
