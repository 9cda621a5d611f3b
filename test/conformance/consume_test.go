package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestConsumeDeliversInOrder(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("direct", nil)
	q := admin.Bound(x, "k", nil)
	pub.Send(x, "k", Text("before"))
	c := sub.Subscribe(q, nil)
	pub.Send(x, "k", Text("after"))
	for i, d := range c.Only("before", "after") {
		Equal(t, "delivery", []any{d.ConsumerTag, d.DeliveryTag, d.Redelivered, d.Exchange, d.RoutingKey},
			[]any{c.Tag, uint64(i + 1), false, x, "k"})
	}
}

func TestConsumeGet(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	sub.Drain(q)
	pub.Put(q, "a", "b", "c")
	Equal(t, "messages left", sub.Take(q, "a").MessageCount, uint32(2))
	sub.Drain(q, "b", "c")
	OK(t, sub.Close())
	admin.Drain(q, "a") // The only one taken without no-ack.
}

func TestConsumeAckMultiple(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c", "d")
	got := sub.Subscribe(q, nil).Expect("a", "b", "c", "d")
	OK(t, got[2].Ack(true))
	sub.Leave(q)
	admin.Drain(q, "d")
}

func TestConsumeNackMultipleAndReject(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c", "d", "e", "f")
	c := sub.Subscribe(q, nil)
	got := c.Expect("a", "b", "c", "d", "e", "f")
	OK(t, got[1].Nack(true, false))
	OK(t, got[3].Nack(true, true))
	c.Expect("c", "d")
	OK(t, got[4].Reject(false))
	OK(t, got[5].Reject(true))
	c.Only("f")
	sub.Leave(q)
	admin.Drain(q, "c", "d", "f")
}

func TestConsumeUnknownTag(t *testing.T) {
	t.Parallel()
	conn := Dial(t, 2)
	ack, nack, reject := conn.Open(), conn.Open(), conn.Open()
	OK(t, ack.Ack(7, false))
	ack.Fails(406)
	OK(t, nack.Nack(7, false, true))
	nack.Fails(406)
	OK(t, reject.Reject(7, true))
	reject.Fails(406)
}

func TestConsumeRecover(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c")
	c := sub.Subscribe(q, nil)
	OK(t, c.Expect("a", "b", "c")[0].Ack(false))
	OK(t, sub.Recover(true)) //nolint:staticcheck // Old clients still send it.
	for i, d := range c.Only("b", "c") {
		Equal(t, "redelivered and tag", []any{d.Redelivered, d.DeliveryTag}, []any{true, uint64(i + 4)})
	}
}

func TestConsumeRequeueKeepsPosition(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c")
	a, b := sub.Take(q, "a"), sub.Take(q, "b")
	OK(t, a.Reject(true))
	OK(t, b.Reject(true))
	sub.Ready(q, 3)
	for i, d := range sub.Drain(q, "a", "b", "c") {
		Equal(t, "redelivered "+string(d.Body), d.Redelivered, i < 2)
	}
}

func TestConsumeCancelKeepsUnacked(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	c := sub.Subscribe(q, nil)
	pub.Put(q, "a")
	held := c.Expect("a")[0]
	OK(t, sub.Cancel(c.Tag, false))
	pub.Put(q, "b")
	admin.Drain(q, "b")
	OK(t, held.Ack(false))
	sub.Leave(q)
	admin.StaysEmpty(q)
}

func TestConsumeCancelledByQueueDelete(t *testing.T) {
	t.Parallel()
	admin, other, sub := Trio(t)
	q := admin.Queue(nil)
	c := sub.Subscribe(q, nil)
	_, err := other.QueueDelete(q, false, false, false)
	OK(t, err)
	Equal(t, "cancelled tag", Await(t, "basic.cancel", sub.Cancels), c.Tag)
	sub.Sync()
}

func TestConsumeExclusive(t *testing.T) {
	t.Parallel()
	admin, one, two := Trio(t)
	q := admin.Queue(nil)
	_, err := one.Consume(q, "sole", false, true, false, false, nil)
	OK(t, err)
	_, err = two.Conn.Open().Consume(q, "", false, false, false, false, nil)
	Refused(t, err, 403)
	OK(t, one.Cancel("sole", false))
	two.Subscribe(q, nil)
	_, err = one.Consume(q, "", false, true, false, false, nil)
	Refused(t, err, 403)
}

func TestConsumeSingleActive(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(amqp.Table{"x-single-active-consumer": true})
	first, second := sub.AutoAck(q, nil), Open(t, 2).AutoAck(q, nil)
	pub.Put(q, "a", "b", "c")
	first.Expect("a", "b", "c")
	second.Silent()
	OK(t, sub.Cancel(first.Tag, false))
	pub.Put(q, "d")
	second.Expect("d")
}

func TestConsumeDirectReplyTo(t *testing.T) {
	t.Parallel()
	admin, client, server := Trio(t)
	q := admin.Queue(nil)
	replies := client.AutoAck("amq.rabbitmq.reply-to", nil)
	client.Send("", q, amqp.Publishing{ReplyTo: "amq.rabbitmq.reply-to", Body: []byte("ping")})
	request := server.Take(q, "ping")
	if !strings.HasPrefix(request.ReplyTo, "amq.rabbitmq.reply-to.") {
		t.Fatalf("reply-to was not rewritten: %q", request.ReplyTo)
	}
	server.Send("", request.ReplyTo, amqp.Publishing{CorrelationId: "c1", Body: []byte("pong")})
	Equal(t, "correlation-id", replies.Only("pong")[0].CorrelationId, "c1")
}
