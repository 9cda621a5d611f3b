package broker

import (
	"slices"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestLimitIsExactUnderConcurrentPublishers(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]int{"x-max-length": 100, "x-max-length-bytes": 403} {
		t.Log(name)
		q := queueOn(t, 0, amqp.Table{name: limit, "x-overflow": "reject-publish"})
		channels := []*Chan{Open(t, 0), Open(t, 1), Open(t, 2)}
		var confirms []*amqp.DeferredConfirmation
		for i := range 600 {
			confirms = append(confirms, channels[i%3].Begin("", q, false, numbered(1000+i)))
		}
		var acked, queued []string
		for i, confirm := range confirms {
			if channels[i%3].Outcome(confirm) {
				acked = append(acked, strconv.Itoa(1000+i))
			}
		}
		Equal(t, "acks", len(acked), 100)
		for _, d := range channels[1].AutoAck(q, nil).Exactly(100) {
			queued = append(queued, string(d.Body))
		}
		slices.Sort(queued)
		Equal(t, "queued messages", queued, acked)
	}
}

func TestLimitDropHeadKeepsTheNewest(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(amqp.Table{"x-max-length": 10})
	pub.Flood(q, 1000, numbered)
	Equal(t, "ready messages", sub.Inspect(q).Messages, 10)
	sub.Drain(q, numbers(990, 1000)...)
	sub.AutoAck(dead, nil).Only(numbers(0, 990)...)
}

func TestLimitBytesDropsAsManyAsItMust(t *testing.T) {
	t.Parallel()
	q, ch := queueOn(t, 0, amqp.Table{"x-max-length-bytes": 10}), Open(t, 1)
	ch.Put(q, "aa", "bb", "cc", "dd", "eeeeeee")
	ch.Drain(q, "dd", "eeeeeee")
	ch.Put(q, "aa", "more than ten bytes")
	ch.Drain(q)
}

func TestLimitSparesHeldMessages(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(amqp.Table{"x-max-length": 2})
	pub.Put(q, "held")
	held := sub.Take(q, "held")
	pub.Put(q, "a", "b", "c")
	pub.Drain(dead, "a")
	OK(t, held.Reject(true)) // It returns to the head of a full queue.
	pub.Drain(dead, "held")
	pub.Drain(q, "b", "c")
}

func TestLimitOfZeroDeliversOnlyToAReadyConsumer(t *testing.T) {
	t.Parallel()
	q, ch := queueOn(t, 0, amqp.Table{"x-max-length": 0}), Open(t, 1)
	ch.Put(q, "missed")
	c := ch.Subscribe(q, nil)
	ch.Put(q, "caught")
	c.Only("caught")
}

func TestLimitOnOneQueueNacksButFillsTheOthers(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("fanout", nil)
	small, large := admin.Queue(amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}), sub.Bound(x, "", nil)
	admin.Bind(small, x, "", nil)
	pub.Send(x, "", Text("a"))
	Equal(t, "acked when one is full", pub.Offer(x, "", false, Text("b")), false)
	sub.Drain(small, "a")
	sub.Drain(large, "a", "b")
}
