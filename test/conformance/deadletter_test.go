package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// diedOnce checks the headers of a message that was published straight to a queue and died there.
func diedOnce(t *testing.T, d amqp.Delivery, queue, reason string) amqp.Table {
	t.Helper()
	death := Deaths(t, d, 1)[0]
	Has(t, death, amqp.Table{"queue": queue, "reason": reason, "count": int64(1), "exchange": "", "routing-keys": []any{queue}})
	Has(t, d.Headers, amqp.Table{"x-first-death-queue": queue, "x-first-death-reason": reason, "x-first-death-exchange": ""})
	if at, _ := death["time"].(time.Time); time.Since(at).Abs() > time.Minute {
		t.Fatalf("x-death time is %v", death["time"])
	}
	return death
}

func TestDeadLetterRejected(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	dlx := admin.Exchange("direct", nil)
	q := admin.Queue(amqp.Table{"x-dead-letter-exchange": dlx})
	dead := sub.Bound(dlx, q, nil)
	pub.Send("", q, amqp.Publishing{MessageId: "m1", Headers: amqp.Table{"own": "kept"}, Body: []byte("a")})
	pub.Put(q, "acked", "b")
	OK(t, sub.Take(q, "a").Reject(false))
	OK(t, sub.Take(q, "acked").Ack(false))
	OK(t, sub.Take(q, "b").Nack(false, false))
	got := pub.Drain(dead, "a", "b")
	for _, d := range got {
		diedOnce(t, d, q, "rejected")
		Equal(t, "exchange, key and redelivered", []any{d.Exchange, d.RoutingKey, d.Redelivered}, []any{dlx, q, false})
	}
	Equal(t, "properties", []any{got[0].MessageId, got[0].Headers["own"]}, []any{"m1", "kept"})
}

func TestDeadLetterExpired(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(amqp.Table{"x-message-ttl": 100})
	pub.Put(q, "a")
	d := sub.Drain(dead, "a")[0]
	diedOnce(t, d, q, "expired")
	Equal(t, "routing key", d.RoutingKey, dead)

	pub.Send("", q, amqp.Publishing{Expiration: "50", Body: []byte("b")})
	d = sub.Drain(dead, "b")[0]
	Equal(t, "original-expiration", diedOnce(t, d, q, "expired")["original-expiration"], "50")
	Equal(t, "expiration", d.Expiration, "")
}

func TestDeadLetterMaxLength(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(amqp.Table{"x-max-length": 1})
	pub.Put(q, "a", "b", "c")
	for _, d := range sub.Drain(dead, "a", "b") {
		diedOnce(t, d, q, "maxlen")
	}
	sub.Drain(q, "c")
}

func TestDeadLetterDeliveryLimit(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 2})
	pub.Put(q, "a")
	c := sub.Subscribe(q, nil)
	OK(t, c.Expect("a")[0].Reject(true))
	for count := range int64(2) {
		d := c.Expect("a")[0]
		Equal(t, "x-delivery-count", d.Headers["x-delivery-count"], count+1)
		OK(t, d.Reject(true))
	}
	diedOnce(t, pub.Drain(dead, "a")[0], q, "delivery_limit")
	c.Silent()
}
