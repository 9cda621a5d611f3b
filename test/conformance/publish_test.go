package conformance

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestPublishConfirmsEveryMessage(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	confirms := pub.NotifyPublish(make(chan amqp.Confirmation, 200))
	OK(t, pub.Confirm(false))
	var bodies []string
	for i := range 100 {
		bodies = append(bodies, strconv.Itoa(i))
		pub.Post(q, bodies[i])
		pub.Post(q+"-missing", "unroutable")
	}
	for i := range uint64(200) {
		Equal(t, "confirm", Await(t, "a confirm", confirms), amqp.Confirmation{DeliveryTag: i + 1, Ack: true})
	}
	Equal(t, "returns without the mandatory flag", len(pub.Returns), 0)
	sub.AutoAck(q, nil).Only(bodies...)
}

func TestPublishMandatoryReturnsBeforeConfirm(t *testing.T) {
	t.Parallel()
	x, pub := Open(t, 0).Exchange("direct", nil), Open(t, 1)
	for range 20 {
		Equal(t, "acked", pub.Offer(x, "nowhere", true, amqp.Publishing{MessageId: "m1", Body: []byte("a")}), true)
		Equal(t, "returns by the time of the ack", len(pub.Returns), 1)
		r := <-pub.Returns
		Reply(t, int(r.ReplyCode), r.ReplyText, 312)
		Equal(t, "return", []string{r.Exchange, r.RoutingKey, r.MessageId, string(r.Body)}, []string{x, "nowhere", "m1", "a"})
	}
}

func TestPublishToMissingExchange(t *testing.T) {
	t.Parallel()
	pub := Open(t, 1)
	OK(t, pub.Publish(Name(t), "k", false, false, Text("a")))
	pub.Fails(404)
}

// This uses raw sockets because the client library cannot set the last property, cluster-id.
func TestPublishAllProperties(t *testing.T) {
	t.Parallel()
	q := Open(t, 0).Queue(nil)
	sent := Encode(uint16(0xFFFC), // The flags of all 14.
		"text/plain", "gzip", Long(Encode("colour", byte('S'), Long("red"))), byte(2), byte(7), "correlation",
		"reply-to", "600000", "message-id", uint64(1700000000), "type", URI(t, 1).Username, "app", "cluster")
	pub, sub := Connect(t, 1), Connect(t, 2)
	pub.Write(Publish(1, "", q), Frame(HeaderFrame, 1, Encode(uint16(60), uint16(0), uint64(1), sent)), Body(1, "a"))
	sub.Write(Method(1, BasicConsume, Ticket, q, "tag", byte(0), NoTable))
	sub.Expect(1, BasicConsumeOk)
	sub.Expect(1, BasicDeliver)
	got, body := sub.Content(1)
	Equal(t, "properties", string(got), string(sent))
	Equal(t, "body", body, "a")
}

func TestPublishAllFieldTypes(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	headers := amqp.Table{
		"bool": true, "void": nil,
		"int8": int8(-8), "int16": int16(-16), "int32": int32(-32), "int64": int64(-1 << 40),
		"uint8": uint8(200), "uint16": uint16(60000), "uint32": uint32(4000000000),
		"float32": float32(1.5), "float64": -2.25, "decimal": amqp.Decimal{Scale: 2, Value: 12345},
		"string": "héllo", "bytes": []byte{0, 0xCE, 0xFF}, "time": time.Unix(1700000000, 0),
		"array": []any{int32(1), "two", []any{false}},
		"table": amqp.Table{"inner": amqp.Table{"n": int64(1)}},
	}
	pub.Send("", q, amqp.Publishing{Headers: headers, Body: []byte("a")})
	got := sub.Drain(q, "a")[0].Headers
	Has(t, got, headers)
	_, present := got["void"]
	Equal(t, "void field present", present, true)
}

func TestPublishBodySizes(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	c := sub.AutoAck(q, nil)
	for _, size := range []int{0, 1, 400_000, 10 << 20} {
		body := make([]byte, size)
		rand.Read(body)
		pub.Send("", q, amqp.Publishing{Body: body, DeliveryMode: amqp.Persistent})
		if got := c.Next().Body; !bytes.Equal(got, body) {
			t.Fatalf("a body of %d bytes arrived changed, with %d bytes", size, len(got))
		}
	}
}

func TestPublishUserIDMustMatchLogin(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, user := admin.Queue(nil), URI(t, 1).Username
	pub.Send("", q, amqp.Publishing{UserId: user, Body: []byte("a")})
	OK(t, pub.Publish("", q, false, false, amqp.Publishing{UserId: "not-" + user}))
	pub.Fails(406)
	Equal(t, "user-id", sub.Drain(q, "a")[0].UserId, user)
}
