package conformance

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// takeTurns checks that, of the bodies "0", "1", "2"..., every consumer gets each nth.
func takeTurns(t *testing.T, rounds int, consumers ...*Consumer) {
	t.Helper()
	for _, c := range consumers {
		first, err := strconv.Atoi(string(c.Next().Body))
		OK(t, err)
		for round := 1; round < rounds; round++ {
			c.Expect(strconv.Itoa(first + round*len(consumers)))
		}
	}
}

func TestPrefetchUnlimitedIsRoundRobin(t *testing.T) {
	t.Parallel()
	q := Open(t, 0).Queue(nil)
	a, b, c := Open(t, 2).Subscribe(q, nil), Open(t, 2).Subscribe(q, nil), Open(t, 2).Subscribe(q, nil)
	Open(t, 1).Put(q, "0", "1", "2", "3", "4", "5", "6", "7", "8")
	takeTurns(t, 3, a, b, c)
}

func TestPrefetchBoundsUnacked(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c", "d", "e", "f")
	sub.Prefetch(2)
	c := sub.Subscribe(q, nil)
	OK(t, c.Only("a", "b")[0].Ack(false))
	OK(t, c.Only("c")[0].Ack(true))
	c.Only("d", "e")
}

func TestPrefetchFairDispatch(t *testing.T) {
	t.Parallel()
	admin, pub, one := Trio(t)
	two := Open(t, 2)
	q := admin.Queue(nil)
	one.Prefetch(1)
	two.Prefetch(1)
	busy := one.Subscribe(q, nil)
	pub.Put(q, "slow")
	busy.Expect("slow")
	idle := two.Subscribe(q, nil)
	pub.Put(q, "a", "b", "c")
	for _, body := range []string{"a", "b", "c"} {
		OK(t, idle.Expect(body)[0].Ack(false))
	}
	busy.Silent()
}

func TestPrefetchFixedAtConsume(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	one, two := admin.Queue(nil), admin.Queue(nil)
	sub.Prefetch(1)
	earlier := sub.Subscribe(one, nil)
	sub.Prefetch(3)
	later := sub.Subscribe(two, nil)
	pub.Put(one, "a", "b", "c", "d")
	pub.Put(two, "a", "b", "c", "d")
	earlier.Only("a")
	later.Only("a", "b", "c")
}

func TestPrefetchIgnoredByAutoAckAndGet(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c", "d", "e")
	sub.Prefetch(1)
	sub.Take(q, "a")
	sub.Take(q, "b")
	sub.AutoAck(q, nil).Expect("c", "d", "e")
}

func TestPrefetchGlobalSpansQueues(t *testing.T) {
	t.Parallel()
	pub, sub := Open(t, 0), Open(t, 0)
	classic := amqp.Table{"x-queue-type": "classic"}
	one, two := pub.Queue(classic), pub.Queue(classic)
	OK(t, sub.Qos(3, 0, true))
	first, second := sub.Subscribe(one, nil), sub.Subscribe(two, nil)
	pub.Put(one, "a", "b")
	held := first.Expect("a", "b")
	pub.Put(two, "c", "d", "e")
	second.Only("c")
	OK(t, held[0].Ack(false))
	second.Only("d")
}
