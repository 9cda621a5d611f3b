package broker

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// expires waits until a queue is gone. It watches by publishing, because a declare would count as using it.
func expires(t *testing.T, ch *Chan, queue string) {
	t.Helper()
	Eventually(t, "routed to the queue", false, func() bool {
		ch.Offer("", queue, true, Text("a")) // A publish that races with the deletion may be nacked.
		return len(ch.Returns) == 0
	})
	ch.QueueGone(queue)
}

func TestTTLExpiresMidQueueWithNoTraffic(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(nil)
	deaths := sub.AutoAck(dead, nil)
	pub.Put(q, "head")
	pub.Send("", q, expiring("hour", time.Hour))
	start := time.Now()
	pub.Send("", q, expiring("brief", 500*time.Millisecond))
	pub.Put(q, "tail")
	deaths.Expect("brief")
	if age := time.Since(start); age < 490*time.Millisecond {
		t.Fatalf("a message with a TTL of 500ms expired after %v", age)
	}
	Equal(t, "ready messages", sub.Inspect(q).Messages, 3)
	sub.Drain(q, "head", "hour", "tail")
}

func TestTTLMixedInOneBatch(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(nil)
	var kept []string
	pub.Flood(q, 3000, func(i int) amqp.Publishing {
		if i%3 != 0 {
			return expiring("brief", time.Duration(1+i%400)*time.Millisecond)
		}
		kept = append(kept, strconv.Itoa(i))
		return expiring(strconv.Itoa(i), time.Hour)
	})
	sub.Ready(dead, 2000)
	sub.AutoAck(q, nil).Only(kept...)
}

func TestTTLLowerWins(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	for _, ttl := range [][2]time.Duration{{time.Hour, 50 * time.Millisecond}, {50 * time.Millisecond, time.Hour}} {
		q, dead := admin.DeadLettered(amqp.Table{"x-message-ttl": ttl[0].Milliseconds()})
		pub.Send("", q, expiring("a", ttl[1]))
		sub.Drain(dead, "a")
	}
}

func TestTTLZeroNeedsAConsumerWithRoom(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(nil)
	sub.Prefetch(1)
	c := sub.Subscribe(q, nil)
	pub.Send("", q, expiring("caught", 0))
	held := c.Expect("caught")
	pub.Send("", q, expiring("missed", 0))
	pub.Drain(dead, "missed")
	ack(t, held...)
	c.Silent()
}

func TestTTLChecksAHeldMessageWhenItReturns(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(amqp.Table{"x-message-ttl": 2000})
	sub.Prefetch(2)
	c := sub.Subscribe(q, nil)
	pub.Put(q, "acked", "returned", "waiting")
	held := c.Expect("acked", "returned")
	pub.Drain(dead, "waiting")
	ack(t, held[0])
	OK(t, held[1].Reject(true))
	Has(t, Deaths(t, pub.Drain(dead, "returned")[0], 1)[0], amqp.Table{"reason": "expired"})
	c.Silent()
}

func TestTTLExpiredMessageIsNeverDelivered(t *testing.T) {
	t.Parallel()
	q, ch := queueOn(t, 0, amqp.Table{"x-message-ttl": 5}), Open(t, 1)
	for range 20 {
		ch.Put(q, "a")
		time.Sleep(7 * time.Millisecond) // Just past the TTL, which began before the confirm.
		ch.Drain(q)
	}
}

func TestExpiresWaitsForTheLastConsumer(t *testing.T) {
	t.Parallel()
	sub, pub := Open(t, 1), Open(t, 2)
	q := queueOn(t, 0, amqp.Table{"x-expires": 3000})
	c := sub.AutoAck(q, nil)
	time.Sleep(4 * time.Second) // Longer than x-expires.
	pub.Put(q, "a")
	c.Expect("a")
	start := time.Now()
	OK(t, sub.Cancel(c.Tag, false))
	expires(t, pub, q)
	if after := time.Since(start); after < 2990*time.Millisecond {
		t.Fatalf("a queue with x-expires of 3s went %v after its last consumer", after)
	}
}

func TestExpiresIsRenewedByGetAndDeclare(t *testing.T) {
	t.Parallel()
	args, ch := amqp.Table{"x-expires": 3000}, Open(t, 1)
	polled, declared := queueOn(t, 0, args), queueOn(t, 0, args)
	ch.Put(declared, "kept")
	for end := time.Now().Add(4 * time.Second); time.Now().Before(end); time.Sleep(Quiet) {
		ch.Drain(polled)
		ch.Declare(declared, args)
	}
	ch.Drain(declared, "kept")
}
