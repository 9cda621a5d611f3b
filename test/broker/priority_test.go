package broker

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func urgent(body string, priority uint8) amqp.Publishing {
	return amqp.Publishing{Body: []byte(body), Priority: priority}
}

func TestPriorityHas256Levels(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-max-priority": 255})
	const n = 1024
	priority := func(i int) uint8 { return uint8(i * 37) }
	Open(t, 1).Flood(q, n, func(i int) amqp.Publishing { return urgent(strconv.Itoa(i), priority(i)) })
	var want []string
	for level := 255; level >= 0; level-- {
		for i := range n {
			if int(priority(i)) == level {
				want = append(want, strconv.Itoa(i))
			}
		}
	}
	Open(t, 2).AutoAck(q, nil).Only(want...)
}

func TestPriorityAboveTheMaximumCountsAsTheMaximum(t *testing.T) {
	t.Parallel()
	q, ch := queueOn(t, 0, amqp.Table{"x-max-priority": 3}), Open(t, 1)
	ch.Put(q, "none")
	ch.Send("", q, urgent("three", 3))
	ch.Send("", q, urgent("nine", 9))
	Equal(t, "priority", ch.Drain(q, "three", "nine", "none")[1].Priority, uint8(9))
}

func TestPriorityOvertakesWaitingAndReturnedMessages(t *testing.T) {
	t.Parallel()
	q, ch := queueOn(t, 0, amqp.Table{"x-max-priority": 5}), Open(t, 1)
	ch.Put(q, "a", "b")
	ch.Prefetch(1)
	c := ch.Subscribe(q, nil)
	held := c.Expect("a")[0]
	ch.Send("", q, urgent("high", 5))
	OK(t, held.Reject(true))
	for _, body := range []string{"high", "a", "b"} {
		ack(t, c.Expect(body)...)
	}
}

func TestPriorityLevelsAllExpire(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(amqp.Table{"x-max-priority": 5})
	pub.Send("", q, urgent("high", 5))
	pub.Send("", q, expiring("low", 50*time.Millisecond))
	sub.Drain(dead, "low")
	sub.Drain(q, "high")
}

func TestPriorityIsIgnoredByAPlainQueue(t *testing.T) {
	t.Parallel()
	q, ch := queueOn(t, 0, nil), Open(t, 1)
	ch.Send("", q, urgent("low", 1))
	ch.Send("", q, urgent("high", 9))
	ch.Drain(q, "low", "high")
}
