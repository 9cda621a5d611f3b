package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestTTLOfQueue(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	short, long := admin.Queue(amqp.Table{"x-message-ttl": 50}), admin.Queue(amqp.Table{"x-message-ttl": 60000})
	pub.Put(long, "a")
	pub.Put(short, "a", "b")
	sub.StaysEmpty(short) // It looks after Quiet, which is longer than the TTL.
	sub.Ready(short, 0)
	sub.Drain(long, "a")
}

func TestTTLOfMessage(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(nil)
	start := time.Now()
	pub.Send("", q, amqp.Publishing{Expiration: "500", Body: []byte("brief")})
	pub.Send("", q, amqp.Publishing{Expiration: "60000", Body: []byte("lasting")})
	sub.Drain(dead, "brief")
	if age := time.Since(start); age < 490*time.Millisecond {
		t.Fatalf("a message with a TTL of 500ms expired after %v", age)
	}
	Equal(t, "expiration", sub.Drain(q, "lasting")[0].Expiration, "60000")
}

func TestTTLZeroNeedsAReadyConsumer(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(amqp.Table{"x-message-ttl": 0})
	pub.Put(q, "missed")
	sub.StaysEmpty(q)
	c := sub.Subscribe(q, nil)
	pub.Put(q, "caught")
	c.Only("caught")
}

func TestTTLInvalidValues(t *testing.T) {
	t.Parallel()
	q, conn := Open(t, 0).Queue(nil), Dial(t, 1)
	for _, args := range []amqp.Table{{"x-message-ttl": -1}, {"x-message-ttl": "soon"}, {"x-expires": 0}, {"x-expires": -1}} {
		t.Log(args)
		_, err := conn.Open().QueueDeclare(QueueName(t), true, false, false, false, args)
		Refused(t, err, 406)
	}
	for _, expiration := range []string{"-1", "soon", "1.5"} {
		t.Log("expiration", expiration)
		pub := conn.Open()
		OK(t, pub.Publish("", q, false, false, amqp.Publishing{Expiration: expiration}))
		pub.Fails(406)
	}
}

// This watches by publishing, because declaring the queue would count as using it.
func TestTTLUnusedQueueExpires(t *testing.T) {
	t.Parallel()
	admin, pub, other := Trio(t)
	start := time.Now()
	q := admin.Queue(amqp.Table{"x-expires": 1000})
	Eventually(t, "routed to the queue", false, func() bool {
		pub.Offer("", q, true, Text("a")) // A publish that races with the deletion may be nacked.
		return len(pub.Returns) == 0
	})
	if age := time.Since(start); age < time.Second {
		t.Fatalf("a queue with x-expires of 1s went after %v", age)
	}
	other.QueueGone(q)
}
