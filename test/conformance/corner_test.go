package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestCornerServerPropertiesAreStrings(t *testing.T) {
	t.Parallel()
	properties := Dial(t, 0).Properties
	for _, name := range []string{"cluster_name", "copyright", "information", "platform", "product", "version"} {
		if text, _ := properties[name].(string); text == "" {
			t.Errorf("server property %s is %#v", name, properties[name])
		}
	}
}

func TestCornerEmptyAlternateExchangeMeansNone(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	x := ch.Exchange("direct", amqp.Table{"alternate-exchange": ""})
	Equal(t, "routed", ch.Routes(x, ch.Queue(nil), Text("m")), false)
}

func TestCornerHeadersMatchStringsWithByteArrays(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	x := ch.Exchange("headers", nil)
	queues := []string{ch.Bound(x, "", amqp.Table{"kind": "pdf"}), ch.Bound(x, "", amqp.Table{"kind": []byte("pdf")})}
	ch.Send(x, "", amqp.Publishing{Headers: amqp.Table{"kind": "pdf"}, Body: []byte("string")})
	ch.Send(x, "", amqp.Publishing{Headers: amqp.Table{"kind": []byte("pdf")}, Body: []byte("bytes")})
	ch.Send(x, "", amqp.Publishing{Headers: amqp.Table{"kind": []byte("png")}, Body: []byte("other")})
	for _, q := range queues {
		ch.Drain(q, "string", "bytes")
	}
}

func TestCornerRemovingWhatIsMissingSucceeds(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	_, err := ch.QueueDelete(Name(t), true, true, false)
	OK(t, err)
	OK(t, ch.ExchangeDelete(Name(t), true, false))
	OK(t, ch.QueueUnbind(Name(t), "key", Name(t), nil))
	OK(t, ch.ExchangeUnbind(Name(t), "key", Name(t), false, nil))
	OK(t, ch.Cancel("no-such-tag", false))
}

func TestCornerSettlingAfterQueueDeleteIsHarmless(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	q := ch.Queue(nil)
	ch.Put(q, "a", "b")
	a, b := ch.Take(q, "a"), ch.Take(q, "b")
	_, err := ch.QueueDelete(q, false, true, false)
	OK(t, err)
	ch.Declare(q, nil)
	OK(t, a.Ack(false))
	OK(t, b.Nack(false, true))
	ch.StaysEmpty(q)
}

func TestCornerTxRoutesWhenPublished(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	x, q := ch.Exchange("fanout", nil), ch.Queue(nil)
	OK(t, ch.Tx())
	OK(t, ch.Publish(x, "", false, false, Text("early")))
	ch.Bind(q, x, "", nil)
	OK(t, ch.Publish(x, "", false, false, Text("late")))
	OK(t, ch.TxCommit())
	Open(t, 0).Drain(q, "late")
}
