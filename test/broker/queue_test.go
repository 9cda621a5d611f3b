package broker

import (
	"errors"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func exclusiveQueue(t *testing.T, ch *Chan) string {
	t.Helper()
	q, err := ch.QueueDeclare("", false, false, true, false, nil)
	OK(t, err)
	return q.Name
}

func TestExclusiveQueueIsGoneBeforeCloseOk(t *testing.T) {
	t.Parallel()
	name, others := Name(t), []*Conn{Dial(t, 0), Dial(t, 1), Dial(t, 2)}
	for node := range 9 {
		owner := Open(t, node)
		_, err := owner.QueueDeclare(name, true, false, true, false, nil)
		OK(t, err)
		owner.Drain(name)
		owner.Put(name, "left behind")
		probe := others[(node+1)%3].Open()
		OK(t, owner.Conn.Close())
		_, err = probe.QueueDeclarePassive(name, true, false, true, false, nil)
		Refused(t, err, 404)
	}
}

func TestExclusiveQueueOutlivesItsChannelButNotItsSocket(t *testing.T) {
	t.Parallel()
	first, pub := Open(t, 1), Open(t, 2)
	q := exclusiveQueue(t, first)
	x := pub.Exchange("fanout", nil)
	first.Bind(q, x, "", nil)
	OK(t, first.Close())
	pub.Send(x, "", Text("a"))
	first.Conn.Open().Subscribe(q, nil).Expect("a")
	first.Conn.Drop()
	pub.QueueGone(q)
	Equal(t, "routed", pub.Routes(x, "", Text("b")), false)
}

func TestExclusiveQueueHasEveryFeature(t *testing.T) {
	t.Parallel()
	admin, pub, owner := Trio(t)
	dead := admin.Queue(nil)
	q, err := owner.QueueDeclare("", false, false, true, false, deadLettersTo(dead, amqp.Table{"x-max-priority": 3}))
	OK(t, err)
	pub.Send("", q.Name, expiring("brief", time.Millisecond))
	admin.Drain(dead, "brief")
	pub.Put(q.Name, "low")
	pub.Send("", q.Name, amqp.Publishing{Priority: 3, Body: []byte("high")})
	OK(t, owner.Take(q.Name, "high").Reject(false))
	admin.Drain(dead, "high")
	owner.Drain(q.Name, "low")
}

func TestNonDurableQueueIsShared(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := QueueName(t)
	_, err := admin.QueueDeclare(q, false, true, false, false, nil)
	OK(t, err)
	pub.Put(q, "a")
	sub.Subscribe(q, nil).Expect("a")
	sub.Conn.Drop()
	admin.QueueGone(q)
}

func TestPassiveDeclareCountsAreCurrent(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	for i := range 20 {
		pub.Put(q, "a")
		Equal(t, "messages", sub.Inspect(q).Messages, i+1)
	}
	sub.Prefetch(5)
	sub.Subscribe(q, nil).Exactly(5)
	Equal(t, "declare-ok", pub.Inspect(q), amqp.Queue{Name: q, Messages: 15, Consumers: 1})
}

func TestConcurrentDeclaresMakeOneQueue(t *testing.T) {
	t.Parallel()
	q, channels := QueueName(t), []*Chan{Open(t, 0), Open(t, 1), Open(t, 2)}
	errs := make(chan error)
	for _, ch := range channels {
		go func() {
			_, err := ch.QueueDeclare(q, true, false, false, false, nil)
			errs <- errors.Join(err, ch.Publish("", q, false, false, Text("a")))
		}()
	}
	for range channels {
		OK(t, Await(t, "a declare", errs))
	}
	channels[0].Drain(q, "a", "a", "a")
}

func TestRecreatedQueueStartsEmpty(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("fanout", nil)
	q := admin.Bound(x, "", nil)
	pub.Put(q, "old held", "old ready")
	old := sub.Take(q, "old held")
	_, err := admin.QueueDelete(q, false, false, false)
	OK(t, err)
	admin.Declare(q, nil)
	Equal(t, "routed by the old binding", pub.Routes(x, "", Text("a")), false)
	pub.Put(q, "new")
	ack(t, old)
	sub.Drain(q, "new")
}

func TestPurgeSparesHeldMessages(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c", "d")
	a := sub.Take(q, "a")
	sub.Take(q, "b")
	OK(t, a.Reject(true))
	sub.Ready(q, 3)
	purged, err := pub.QueuePurge(q, false)
	OK(t, err)
	Equal(t, "purged", purged, 3)
	OK(t, sub.Close())
	admin.Drain(q, "b")
}
