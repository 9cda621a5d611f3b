package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestLimitDropHead(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	for _, args := range []amqp.Table{
		{"x-max-length": 2},
		{"x-max-length": 2, "x-overflow": "drop-head"},
		{"x-max-length-bytes": 8},
	} {
		t.Log(args)
		q := admin.Queue(args)
		pub.Put(q, "aaaa", "bbbb", "cccc", "dddd")
		sub.Drain(q, "cccc", "dddd")
	}
}

func TestLimitRejectPublish(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	for limit, value := range map[string]int{"x-max-length": 2, "x-max-length-bytes": 8} {
		t.Log(limit)
		q, dead := admin.DeadLettered(amqp.Table{limit: value, "x-overflow": "reject-publish"})
		pub.Put(q, "aaaa", "bbbb")
		Equal(t, "acked when full", pub.Offer("", q, false, Text("cccc")), false)
		sub.Drain(q, "aaaa", "bbbb")
		pub.Put(q, "dddd")
		sub.Drain(q, "dddd")
		sub.StaysEmpty(dead)
	}
}

func TestLimitRejectPublishDLX(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	for limit, value := range map[string]int{"x-max-length": 2, "x-max-length-bytes": 8} {
		t.Log(limit)
		q, dead := admin.DeadLettered(amqp.Table{limit: value, "x-overflow": "reject-publish-dlx"})
		pub.Put(q, "aaaa", "bbbb")
		Equal(t, "acked when full", pub.Offer("", q, false, Text("cccc")), false)
		diedOnce(t, sub.Drain(dead, "cccc")[0], q, "maxlen")
		sub.Drain(q, "aaaa", "bbbb")
	}
}
