package broker

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func rejectAll(t *testing.T, ch *Chan, queue string, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		OK(t, ch.Take(queue, body).Reject(false))
	}
}

func TestDeadLetterHistory(t *testing.T) {
	t.Parallel()
	ch, work := Open(t, 2), QueueName(t)
	wait := queueOn(t, 1, deadLettersTo(work, amqp.Table{"x-message-ttl": 10}))
	Open(t, 0).Declare(work, deadLettersTo(wait, nil))
	ch.Put(work, "a")
	rejectAll(t, ch, work, "a", "a", "a") // A cycle with a rejection in it goes on.
	d := ch.Take(work, "a")
	deaths := Deaths(t, d, 2)
	Has(t, deaths[0], amqp.Table{"queue": wait, "reason": "expired", "count": int64(3)})
	Has(t, deaths[1], amqp.Table{"queue": work, "reason": "rejected", "count": int64(3)})
	Has(t, d.Headers, amqp.Table{
		"x-first-death-queue": work, "x-first-death-reason": "rejected", "x-first-death-exchange": "",
		"x-last-death-queue": wait, "x-last-death-reason": "expired", "x-last-death-exchange": "",
	})
}

func TestDeadLetterCycleWithoutARejectionEnds(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	x := ch.Exchange("fanout", nil)
	q := ch.Queue(amqp.Table{"x-dead-letter-exchange": x, "x-message-ttl": 10})
	ch.Bind(q, x, "", nil)
	witness := Open(t, 1).AutoAck(Open(t, 2).Bound(x, "", nil), nil)
	ch.Put(q, "a")
	witness.Only("a")
	ch.Drain(q)
}

func TestDeadLettersAreHeldUntilTheExchangeExists(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x, fallback := ExchangeName(t), pub.Exchange("fanout", nil)
	dead := pub.Bound(fallback, "", nil)
	q := admin.Queue(amqp.Table{"x-dead-letter-exchange": x})
	pub.Put(q, "a", "b")
	rejectAll(t, sub, q, "a", "b")
	sub.StaysEmpty(q)
	// The alternate exchange gives it a route from its first moment.
	OK(t, pub.ExchangeDeclare(x, "direct", true, false, false, false, amqp.Table{"alternate-exchange": fallback}))
	sub.Drain(dead, "a", "b")
}

func TestDeadLettersWithNoRouteAreHeld(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x, late := admin.Exchange("fanout", nil), QueueName(t)
	holding := admin.Queue(amqp.Table{"x-dead-letter-exchange": x, "x-dead-letter-strategy": "at-least-once"})
	direct := admin.Queue(deadLettersTo(late, nil))
	for q, body := range map[string]string{holding: "held", direct: "held by default"} {
		pub.Put(q, body)
		rejectAll(t, sub, q, body)
	}
	sub.StaysEmpty(holding)
	sub.Drain(pub.Bound(x, "", nil), "held")
	sub.Drain(pub.Declare(late, nil), "held by default")
}

func TestDeadLettersWithNoRouteAreOtherwiseDropped(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	front, x := admin.Exchange("fanout", nil), admin.Exchange("direct", nil)
	q, dead := admin.Queue(amqp.Table{"x-dead-letter-exchange": x}), pub.Bound(x, "second", nil)
	admin.Bind(q, front, "", nil)
	pub.Send(front, "first", Text("dropped"))
	pub.Send(front, "second", Text("routed"))
	rejectAll(t, sub, q, "dropped", "routed")
	sub.Drain(dead, "routed") // Dead letters leave in order, so the first has been routed too.
	pub.Bind(dead, x, "first", nil)
	sub.StaysEmpty(dead)
}

func TestDeadLettersAreHeldWhileTheTargetIsFull(t *testing.T) {
	t.Parallel()
	dead := queueOn(t, 1, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	q, ch := queueOn(t, 0, deadLettersTo(dead, nil)), Open(t, 2)
	ch.Put(q, "a", "b", "c")
	rejectAll(t, ch, q, "a", "b", "c")
	ch.Ready(dead, 1)
	var got []string
	for _, d := range ch.AutoAck(dead, nil).Exactly(3) {
		got = append(got, string(d.Body))
	}
	slices.Sort(got)
	Equal(t, "dead letters", got, []string{"a", "b", "c"})
}

func TestHeldDeadLettersCountAndArePurged(t *testing.T) {
	t.Parallel()
	dead, ch := QueueName(t), Open(t, 1)
	q := queueOn(t, 0, deadLettersTo(dead, amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"}))
	ch.Put(q, "a", "b")
	rejectAll(t, ch, q, "a", "b")
	ch.StaysEmpty(q)
	Equal(t, "acked with two held", ch.Offer("", q, false, Text("c")), false)
	_, err := ch.QueuePurge(q, false)
	OK(t, err)
	ch.Put(q, "d")
	ch.Declare(dead, nil)
	rejectAll(t, ch, q, "d")
	ch.Drain(dead, "d")
	ch.StaysEmpty(dead)
}
