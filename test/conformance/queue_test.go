package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestQueueRedeclareReportsCounts(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	redeclare := func() amqp.Queue {
		got, err := pub.QueueDeclare(q, true, false, false, false, nil)
		OK(t, err)
		return got
	}
	Equal(t, "declare-ok", redeclare(), amqp.Queue{Name: q})
	pub.Put(q, "a", "b", "c")
	Eventually(t, "declare-ok", amqp.Queue{Name: q, Messages: 3}, redeclare)
	sub.Prefetch(1)
	sub.Subscribe(q, nil).Expect("a")
	Eventually(t, "declare-ok", amqp.Queue{Name: q, Messages: 2, Consumers: 1}, redeclare)
}

func TestQueueRedeclareMustBeEquivalent(t *testing.T) {
	t.Parallel()
	ttl := amqp.Table{"x-message-ttl": 60000}
	q := Open(t, 0).Queue(ttl)
	conn := Dial(t, 1)
	for _, c := range []struct {
		durable, autoDelete bool
		args                amqp.Table
	}{
		{false, false, ttl},
		{true, true, ttl},
		{true, false, nil},
		{true, false, amqp.Table{"x-message-ttl": 60001}},
		{true, false, amqp.Table{"x-message-ttl": 60000, "x-max-length": 5}},
	} {
		t.Logf("redeclaring with %+v", c)
		_, err := conn.Open().QueueDeclare(q, c.durable, c.autoDelete, false, false, c.args)
		Refused(t, err, 406)
	}
	ch := conn.Open()
	ch.Declare(q, ttl)
	_, err := ch.QueueDeclarePassive(q, false, true, false, false, nil) // A passive declare compares nothing.
	OK(t, err)
}

func TestQueueMissingIsNotFound(t *testing.T) {
	t.Parallel()
	conn, q := Dial(t, 1), QueueName(t)
	for name, use := range map[string]func(*Chan){
		"passive": func(ch *Chan) { _, _ = ch.QueueDeclarePassive(q, true, false, false, false, nil) },
		"bind":    func(ch *Chan) { _ = ch.QueueBind(q, "k", "amq.direct", false, nil) },
		"purge":   func(ch *Chan) { _, _ = ch.QueuePurge(q, false) },
		"get":     func(ch *Chan) { _, _, _ = ch.Get(q, true) },
		"consume": func(ch *Chan) { _, _ = ch.Consume(q, "", true, false, false, false, nil) },
	} {
		t.Log(name)
		ch := conn.Open()
		use(ch)
		ch.Fails(404)
	}
}

func TestQueueReservedName(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	_, _ = ch.QueueDeclare("amq."+Name(t), true, false, false, false, nil)
	ch.Fails(403)
}

func TestQueueExclusiveLocksOutOtherConnections(t *testing.T) {
	t.Parallel()
	q := Name(t)
	_, err := Open(t, 0).QueueDeclare(q, false, false, true, false, nil)
	OK(t, err)
	Settle(t)
	other := Dial(t, 1)
	for name, use := range map[string]func(*Chan){
		"declare": func(ch *Chan) { _, _ = ch.QueueDeclare(q, false, false, true, false, nil) },
		"passive": func(ch *Chan) { _, _ = ch.QueueDeclarePassive(q, false, false, true, false, nil) },
		"bind":    func(ch *Chan) { _ = ch.QueueBind(q, "k", "amq.direct", false, nil) },
		"purge":   func(ch *Chan) { _, _ = ch.QueuePurge(q, false) },
		"get":     func(ch *Chan) { _, _, _ = ch.Get(q, true) },
		"consume": func(ch *Chan) { _, _ = ch.Consume(q, "", true, false, false, false, nil) },
		"delete":  func(ch *Chan) { _, _ = ch.QueueDelete(q, false, false, false) },
	} {
		t.Log(name)
		ch := other.Open()
		use(ch)
		ch.Fails(405)
	}
}

func TestQueueServerNamedExclusiveEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	admin, pub, owner := Trio(t)
	one, err := owner.QueueDeclare("", false, false, true, false, nil)
	OK(t, err)
	two, err := owner.QueueDeclare("", false, false, true, false, nil)
	OK(t, err)
	if !strings.HasPrefix(one.Name, "amq.gen-") || one.Name == two.Name {
		t.Fatalf("want two different amq.gen- names, got %q and %q", one.Name, two.Name)
	}
	Settle(t)
	pub.Put(one.Name, "a")
	owner.Drain(one.Name, "a")
	OK(t, owner.Conn.Close())
	admin.QueueGone(one.Name)
	admin.QueueGone(two.Name)
}

func TestQueueAutoDeleteAfterLastConsumer(t *testing.T) {
	t.Parallel()
	admin, one, two := Trio(t)
	q := QueueName(t)
	_, err := admin.QueueDeclare(q, true, true, false, false, nil)
	OK(t, err)
	Settle(t)
	first, second := one.Subscribe(q, nil), two.Subscribe(q, nil)
	OK(t, one.Cancel(first.Tag, false))
	admin.Put(q, "a")
	second.Only("a")
	OK(t, two.Cancel(second.Tag, false))
	admin.QueueGone(q)
}

func TestQueuePurge(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c")
	n, err := sub.QueuePurge(q, false)
	OK(t, err)
	Equal(t, "purged", n, 3)
	pub.Put(q, "d")
	sub.Drain(q, "d")
}

func TestQueueDeleteIfEmpty(t *testing.T) {
	t.Parallel()
	admin, pub, other := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b")
	_, _ = other.QueueDelete(q, false, true, false)
	other.Fails(406)
	n, err := other.Conn.Open().QueueDelete(q, false, false, false)
	OK(t, err)
	Equal(t, "messages deleted", n, 2)
	admin.QueueGone(q)

	empty := admin.Queue(nil)
	_, err = pub.QueueDelete(empty, false, true, false)
	OK(t, err)
	admin.QueueGone(empty)
}

func TestQueueDeleteIfUnused(t *testing.T) {
	t.Parallel()
	admin, other, sub := Trio(t)
	q := admin.Queue(nil)
	c := sub.Subscribe(q, nil)
	_, _ = other.QueueDelete(q, true, false, false)
	other.Fails(406)
	OK(t, sub.Cancel(c.Tag, false))
	admin.Consumers(q, 0)
	_, err := other.Conn.Open().QueueDelete(q, true, false, false)
	OK(t, err)
	admin.QueueGone(q)
}

func TestQueueTypeAndModeAccepted(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	for _, args := range []amqp.Table{{"x-queue-type": "classic"}, {"x-queue-type": "quorum"}, {"x-queue-mode": "lazy"}} {
		t.Log(args)
		q := admin.Queue(args)
		pub.Declare(q, args)
		pub.Put(q, "a", "b")
		sub.Subscribe(q, nil).Expect("a", "b")
	}
}
