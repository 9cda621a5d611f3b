package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func rank(n int) amqp.Table { return amqp.Table{"x-priority": n} }

func TestPriorityHighestConsumerGetsAll(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	low, high := admin.Subscribe(q, rank(1)), sub.Subscribe(q, rank(10))
	pub.Put(q, "a", "b", "c", "d")
	high.Expect("a", "b", "c", "d")
	low.Silent()
}

func TestPriorityOnlyReadyConsumersCount(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	admin.Prefetch(2)
	sub.Prefetch(1)
	low, high := admin.Subscribe(q, nil), sub.Subscribe(q, rank(5))
	pub.Put(q, "a", "b", "c", "d")
	low.Expect("b", "c")
	OK(t, high.Only("a")[0].Ack(false))
	high.Expect("d")
}

func TestPriorityNegativeRanksBelowDefault(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	standby, plain := admin.Subscribe(q, rank(-1)), sub.Subscribe(q, nil)
	pub.Put(q, "a", "b", "c")
	plain.Expect("a", "b", "c")
	OK(t, sub.Cancel(plain.Tag, false))
	pub.Put(q, "d")
	standby.Only("d")
}

func TestPriorityEqualConsumersTakeTurns(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	a, low, b := sub.Subscribe(q, rank(5)), Open(t, 2).Subscribe(q, rank(4)), Open(t, 2).Subscribe(q, rank(5))
	pub.Put(q, "0", "1", "2", "3", "4", "5")
	takeTurns(t, 3, a, b)
	low.Silent()
}

func TestPriorityQueueOrdersMessages(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(amqp.Table{"x-max-priority": 5})
	for _, body := range []string{"1a", "0a", "5a", "3a", "5b", "1b"} {
		pub.Send("", q, amqp.Publishing{Priority: body[0] - '0', Body: []byte(body)})
	}
	sub.Subscribe(q, nil).Expect("5a", "5b", "3a", "1a", "1b", "0a")
}
