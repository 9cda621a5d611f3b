package conformance

import (
	"strings"
	"testing"
	"time"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestWireWrongProtocolHeader(t *testing.T) {
	t.Parallel()
	w := Socket(t, 0)
	w.Write([]byte("AMQP\x00\x00\x07\x07"))
	// RabbitMQ offers the header of AMQP 1.0 with SASL, which it also speaks.
	if got := string(w.Ends()); got != ProtocolHeader && got != "AMQP\x03\x01\x00\x00" {
		t.Fatalf("got %q, want a supported protocol header", got)
	}
	Serves(t, 0)
}

func TestWireBadFrameEnd(t *testing.T) {
	t.Parallel()
	w := Connect(t, 1)
	frame := Method(2, ChannelOpen, "")
	frame[len(frame)-1] = 0
	w.Write(frame)
	w.Fails(501)
}

func TestWireFrameAboveFrameMax(t *testing.T) {
	t.Parallel()
	w := Connect(t, 2)
	w.Write(Message(1, "", Name(t), strings.Repeat("x", FrameMax+100)))
	w.Fails(501)
}

func TestWireBodyWithoutHeader(t *testing.T) {
	t.Parallel()
	w := Connect(t, 0)
	w.Write(Publish(1, "", Name(t)), Body(1, "a"))
	w.Fails(505)
}

func TestWireUnknownMethod(t *testing.T) {
	t.Parallel()
	w := Connect(t, 1)
	w.Write(Method(1, 60<<16|999))
	w.Aborts() // RabbitMQ hangs up without a reply code.
}

func TestWireMethodOnUnopenedChannel(t *testing.T) {
	t.Parallel()
	w := Connect(t, 2)
	w.Write(Method(5, BasicQos, uint32(0), uint16(1), false))
	w.Fails(504)
}

func TestWireInterleavedContent(t *testing.T) {
	t.Parallel()
	admin, sub := Open(t, 0), Open(t, 2)
	one, two := admin.Queue(nil), admin.Queue(nil)
	w := Connect(t, 1)
	w.Open(2)
	w.Write(Publish(1, "", one), Publish(2, "", two), Header(2, 4), Header(1, 4),
		Body(1, "ab"), Body(2, "wx"), Body(2, "yz"), Body(1, "cd"))
	sub.Drain(one, "abcd")
	sub.Drain(two, "wxyz")
	w.Sync(1)
	w.Sync(2)
}

func TestWireOneByteAtATime(t *testing.T) {
	t.Parallel()
	q := Open(t, 0).Queue(nil)
	w := Socket(t, 1)
	w.Trickle = true
	w.Handshake(0)
	w.Write(Message(1, "", q, "slowly"))
	w.Sync(1)
	Open(t, 2).Drain(q, "slowly")
}

func TestWireNoWaitGetsNoReply(t *testing.T) {
	t.Parallel()
	q, front, back := QueueName(t), ExchangeName(t), ExchangeName(t)
	const durable = 2 // The other bit in each method below is nowait.
	w := Connect(t, 1)
	w.Write(
		Method(1, ExchangeDeclare, Ticket, front, "fanout", byte(durable|16), NoTable),
		Method(1, ExchangeDeclare, Ticket, back, "fanout", byte(durable|16), NoTable),
		Method(1, ExchangeBind, Ticket, back, front, "", byte(1), NoTable),
		Method(1, QueueDeclare, Ticket, q, byte(durable|16), NoTable),
		Method(1, QueueBind, Ticket, q, back, "", byte(1), NoTable),
		Method(1, QueuePurge, Ticket, q, byte(1)),
		Method(1, BasicConsume, Ticket, q, "tag", byte(8), NoTable),
		Message(1, front, "", "a"))
	Equal(t, "consumer tag", w.Expect(1, BasicDeliver).Short(), "tag")
	_, body := w.Content(1)
	Equal(t, "body", body, "a")
	w.Write(
		Method(1, BasicCancel, "tag", byte(1)),
		Method(1, ConfirmSelect, byte(1)),
		Method(1, ExchangeUnbind, Ticket, back, front, "", byte(1), NoTable),
		Method(1, ExchangeDelete, Ticket, front, byte(2)),
		Method(1, QueueDelete, Ticket, q, byte(4)))
	w.Sync(1)
	other := Open(t, 2)
	other.QueueGone(q)
	other.ExchangeGone(front)
}

func TestWireEmptyNameMeansLastDeclared(t *testing.T) {
	t.Parallel()
	pub := Open(t, 0)
	x, earlier, last := pub.Exchange("direct", nil), QueueName(t), QueueName(t)
	w := Connect(t, 1)
	for _, q := range []string{earlier, last} {
		w.Write(Method(1, QueueDeclare, Ticket, q, byte(2), NoTable))
		w.Expect(1, QueueDeclareOk)
	}
	w.Write(Method(1, QueueBind, Ticket, "", x, "k", byte(0), NoTable))
	w.Expect(1, QueueBindOk)
	Settle(t)
	pub.Send(x, "k", Text("a"))
	pub.Put(last, "b", "c")
	w.Write(Method(1, BasicGet, Ticket, "", true))
	w.Expect(1, BasicGetOk)
	_, body := w.Content(1)
	Equal(t, "body", body, "a")
	w.Write(Method(1, QueuePurge, Ticket, "", byte(0)))
	Equal(t, "purged", w.Expect(1, QueuePurgeOk).Int(4), 2)
	w.Write(Method(1, QueueDelete, Ticket, "", byte(0)))
	w.Expect(1, QueueDeleteOk)
	pub.QueueGone(last)
	pub.Drain(earlier)
}

func TestWireMissedHeartbeats(t *testing.T) {
	t.Parallel()
	w := Socket(t, 2)
	w.Handshake(1)
	start := time.Now()
	kind, channel, _ := w.Read()
	Equal(t, "frame type and channel", []int{kind, channel}, []int{HeartbeatFrame, 0})
	w.Ends()
	if after := time.Since(start); after < 900*time.Millisecond || after > 10*time.Second {
		t.Fatalf("with a heartbeat of 1s, a silent client was dropped after %v", after)
	}
	Serves(t, 2)
}
