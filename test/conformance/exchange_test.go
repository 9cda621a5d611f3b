package conformance

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestExchangeReservedNames(t *testing.T) {
	t.Parallel()
	ch := Open(t, 1)
	for name, kind := range map[string]string{
		"amq.direct": "direct", "amq.fanout": "fanout", "amq.topic": "topic", "amq.headers": "headers", "amq.match": "headers",
	} {
		OK(t, ch.ExchangeDeclarePassive(name, kind, true, false, false, false, nil))
	}
	Refused(t, ch.Conn.Open().ExchangeDeclare("amq."+Name(t), "direct", true, false, false, false, nil), 403)
	Refused(t, ch.Conn.Open().ExchangeDelete("amq."+Name(t), false, false), 403)
}

func TestExchangeRedeclareMustBeEquivalent(t *testing.T) {
	t.Parallel()
	x := Open(t, 0).Exchange("direct", nil)
	conn := Dial(t, 1)
	Refused(t, conn.Open().ExchangeDeclare(x, "topic", true, false, false, false, nil), 406)
	Refused(t, conn.Open().ExchangeDeclare(x, "direct", false, false, false, false, nil), 406)
	Refused(t, conn.Open().ExchangeDeclare(x, "direct", true, true, false, false, nil), 406)
	Refused(t, conn.Open().ExchangeDeclare(x, "direct", true, false, true, false, nil), 406)
	OK(t, conn.Open().ExchangeDeclare(x, "direct", true, false, false, false, nil))
}

func TestExchangeDelete(t *testing.T) {
	t.Parallel()
	admin, other, _ := Trio(t)
	x := admin.Exchange("direct", nil)
	q := admin.Bound(x, "k", nil)
	Refused(t, other.Conn.Open().ExchangeDelete(x, true, false), 406)
	OK(t, other.ExchangeDelete(x, false, false))
	admin.ExchangeGone(x)
	Refused(t, other.QueueBind(q, "k", x, false, nil), 404)
}

func TestExchangeDirect(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("direct", nil)
	red, both := admin.Bound(x, "red", nil), admin.Bound(x, "red", nil)
	admin.Bind(both, x, "blue", nil)
	for _, key := range []string{"red", "blue", "Red", "green"} {
		pub.Send(x, key, Text(key))
	}
	sub.Drain(red, "red")
	sub.Drain(both, "red", "blue")
}

func TestExchangeFanout(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("fanout", nil)
	queues := []string{admin.Bound(x, "", nil), pub.Bound(x, "one", nil), sub.Bound(x, "two", nil)}
	admin.Bind(queues[0], x, "again", nil)
	pub.Send(x, "any", Text("a"))
	for _, q := range queues {
		sub.Drain(q, "a")
	}
}

func TestExchangeTopic(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("topic", nil)
	keys := []string{"eu", "eu.cart", "eu.cart.paid", "us.cart", "us.user.paid"}
	want := map[string][]string{}
	for pattern, matches := range map[string][]string{
		"#":       keys,
		"*":       {"eu"},
		"eu.cart": {"eu.cart"},
		"eu.*":    {"eu.cart"},
		"eu.#":    {"eu", "eu.cart", "eu.cart.paid"},
		"*.cart":  {"eu.cart", "us.cart"},
		"#.paid":  {"eu.cart.paid", "us.user.paid"},
	} {
		want[admin.Bound(x, pattern, nil)] = matches
	}
	for _, key := range keys {
		pub.Send(x, key, Text(key))
	}
	for q, matches := range want {
		sub.Drain(q, matches...)
	}
}

func TestExchangeHeaders(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("headers", nil)
	every := admin.Bound(x, "", amqp.Table{"x-match": "all", "kind": "pdf", "pages": 2})
	either := admin.Bound(x, "", amqp.Table{"x-match": "any", "kind": "pdf", "pages": 2})
	unstated := admin.Bound(x, "", amqp.Table{"kind": "pdf", "pages": 2})
	for _, msg := range []amqp.Publishing{
		{Body: []byte("both"), Headers: amqp.Table{"kind": "pdf", "pages": 2, "extra": true}},
		{Body: []byte("one"), Headers: amqp.Table{"kind": "pdf", "pages": 3}},
		{Body: []byte("neither"), Headers: amqp.Table{"kind": "zip"}},
		{Body: []byte("none")},
	} {
		pub.Send(x, "ignored", msg)
	}
	sub.Drain(every, "both")
	sub.Drain(either, "both", "one")
	sub.Drain(unstated, "both")
}

func TestExchangeToExchange(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	front, back := admin.Exchange("topic", nil), admin.Exchange("direct", nil)
	admin.Link(front, back, "job.*")
	q := admin.Bound(back, "job.run", nil)
	pub.Send(front, "job.stop", Text("filtered"))
	pub.Send(front, "job.run", Text("a"))
	d := sub.Drain(q, "a")[0]
	Equal(t, "exchange and key", []string{d.Exchange, d.RoutingKey}, []string{front, "job.run"})
	OK(t, admin.ExchangeUnbind(back, "job.*", front, false, nil))
	Settle(t)
	Equal(t, "routed after unbind", pub.Routes(front, "job.run", Text("b")), false)
}

func TestExchangeCycleDeliversOnce(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	one, two := admin.Exchange("fanout", nil), admin.Exchange("fanout", nil)
	admin.Link(one, two, "")
	admin.Link(two, one, "")
	queues := []string{admin.Bound(one, "", nil), admin.Bound(two, "", nil)}
	pub.Send(one, "", Text("a"))
	pub.Send(two, "", Text("b"))
	for _, q := range queues {
		sub.Drain(q, "a", "b")
	}
}

func TestExchangeAlternate(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	alternate := admin.Exchange("fanout", nil)
	x := admin.Exchange("direct", amqp.Table{"alternate-exchange": alternate})
	known, rest := admin.Bound(x, "known", nil), admin.Bound(alternate, "", nil)
	pub.Send(x, "known", Text("a"))
	Equal(t, "routed by the alternate", pub.Routes(x, "unknown", Text("b")), true)
	sub.Drain(known, "a")
	d := sub.Drain(rest, "b")[0]
	Equal(t, "exchange and key", []string{d.Exchange, d.RoutingKey}, []string{x, "unknown"})
}

func TestExchangeCCAndBCC(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("direct", nil)
	queues := []string{admin.Bound(x, "to", nil), admin.Bound(x, "cc", nil), admin.Bound(x, "bcc", nil)}
	pub.Send(x, "to", amqp.Publishing{Body: []byte("a"), Headers: amqp.Table{"CC": []any{"cc"}, "BCC": []any{"bcc"}}})
	for _, q := range queues {
		d := sub.Drain(q, "a")[0]
		Equal(t, "routing key", d.RoutingKey, "to")
		Has(t, d.Headers, amqp.Table{"CC": []any{"cc"}, "BCC": nil})
	}
}

func TestExchangeInternal(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	front, inner := admin.Exchange("fanout", nil), ExchangeName(t)
	OK(t, admin.ExchangeDeclare(inner, "fanout", true, false, true, false, nil))
	admin.Link(front, inner, "")
	q := admin.Bound(inner, "", nil)
	pub.Send(front, "", Text("indirect"))
	OK(t, pub.Publish(inner, "", false, false, Text("direct")))
	pub.Fails(403)
	sub.Drain(q, "indirect")
}

func TestExchangeAutoDeleteAfterLastBinding(t *testing.T) {
	t.Parallel()
	admin, pub, other := Trio(t)
	x := ExchangeName(t)
	OK(t, admin.ExchangeDeclare(x, "direct", true, true, false, false, nil))
	q := admin.Bound(x, "one", nil)
	admin.Bind(q, x, "two", nil)
	OK(t, other.QueueUnbind(q, "one", x, nil))
	Settle(t)
	Equal(t, "routed by the remaining binding", pub.Routes(x, "two", Text("a")), true)
	OK(t, other.QueueUnbind(q, "two", x, nil))
	admin.ExchangeGone(x)
}

// With AMQP_STRICT=1 nothing comes between the bind or unbind and the publish: see Settle.
func TestExchangeBindSeenOnAnotherNode(t *testing.T) {
	t.Parallel()
	nodes := []*Chan{Open(t, 0), Open(t, 1), Open(t, 2)}
	x, q := nodes[0].Exchange("direct", nil), nodes[0].Queue(nil)
	for i := range 12 {
		binder, pub, key := nodes[i%3], nodes[(i+1)%3], strconv.Itoa(i)
		Equal(t, "routed before bind", pub.Routes(x, key, Text("early")), false)
		binder.Bind(q, x, key, nil)
		Equal(t, "routed after bind", pub.Routes(x, key, Text(key)), true)
		OK(t, binder.QueueUnbind(q, key, x, nil))
		Settle(t)
		Equal(t, "routed after unbind", pub.Routes(x, key, Text("late")), false)
		binder.Drain(q, key)
	}
}
