package broker

import (
	"errors"
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func TestKillAllNodes(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprintf("of %d", nodes), func(t *testing.T) {
			c := Own(t, rig.Options{Nodes: nodes})
			together(t, restartScenarios, func() error {
				c.KillAll()
				return c.StartAll()
			})
		})
	}
}

// A clean stop leaves a checkpoint to start from, where a kill mostly leaves a log to replay.
func TestStopAndStart(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{Nodes: 1}).Nodes[0]
	together(t, restartScenarios, func() error { return errors.Join(n.Stop(), n.Start()) })
}

var restartScenarios = map[string]scenario{
	"confirmed messages are back in order": func(t *testing.T, next func() bool) {
		var queues []string
		var publishers []*publisher
		for node := range 3 {
			queues = append(queues, queueOn(t, node, nil))
			publishers = append(publishers, publishTo(t, node+1, queues[node]))
		}
		for _, p := range publishers {
			p.advances(t)
		}
		next()
		for i, p := range publishers {
			confirmed, _ := p.stop()
			survivors(t, i+2, queues[i], 0, confirmed)
		}
	},
	"unacked messages are back and acked ones are not": func(t *testing.T, next func() bool) {
		admin, pub, sub := Trio(t)
		q := admin.Queue(nil)
		pub.Flood(q, 6, numbered)
		got := sub.Subscribe(q, nil).Expect(numbers(0, 6)...)
		ack(t, got[0], got[2], got[5])
		sub.Put(q, "6") // Its confirm shows that the acks before it are on disk.
		next()
		for _, d := range Open(t, 1).Drain(q, "1", "3", "4", "6")[:3] {
			Equal(t, "redelivered", d.Redelivered, true)
		}
	},
	"topology is kept": func(t *testing.T, next func() bool) {
		admin := Open(t, 0)
		front, back := admin.Exchange("topic", nil), admin.Exchange("headers", nil)
		admin.Link(front, back, "a.#")
		q := admin.Bound(back, "", amqp.Table{"x-match": "any", "colour": "red"})
		deleted, purged := admin.Queue(nil), admin.Queue(nil)
		admin.Put(purged, "a")
		_, err := admin.QueuePurge(purged, false)
		OK(t, err)
		_, err = admin.QueueDelete(deleted, false, false, false)
		OK(t, err)
		exclusive := exclusiveQueue(t, admin)
		next()
		ch := Open(t, 1)
		for _, colour := range []string{"blue", "red"} {
			ch.Send(front, "a.b.c", amqp.Publishing{Headers: amqp.Table{"colour": colour}, Body: []byte(colour)})
		}
		ch.Drain(q, "red")
		ch.Drain(purged)
		ch.QueueGone(deleted)
		ch.QueueGone(exclusive)
	},
	"consumers are gone": func(t *testing.T, next func() bool) {
		q := queueOn(t, 0, amqp.Table{"x-single-active-consumer": true})
		Open(t, 1).Subscribe(q, nil)
		next()
		ch := Open(t, 2)
		c := ch.Subscribe(q, nil)
		ch.Put(q, "a")
		c.Expect("a")
		ch.Consumers(q, 1)
	},
	"messages expire": func(t *testing.T, next func() bool) {
		admin := Open(t, 0)
		q, dead := admin.DeadLettered(nil)
		admin.Send("", q, expiring("lasting", time.Hour))
		admin.Send("", q, expiring("brief", 3*time.Second))
		next()
		ch := Open(t, 1)
		ch.Drain(dead, "brief")
		ch.Drain(q, "lasting")
	},
	"unused queues expire": func(t *testing.T, next func() bool) {
		q := queueOn(t, 0, amqp.Table{"x-expires": 3000})
		next()
		expires(t, Open(t, 1), q)
	},
	"priorities and lengths hold": func(t *testing.T, next func() bool) {
		admin := Open(t, 0)
		q := admin.Queue(amqp.Table{"x-max-priority": 9, "x-max-length": 3, "x-overflow": "reject-publish"})
		for _, body := range []string{"1", "9", "5"} {
			admin.Send("", q, amqp.Publishing{Priority: body[0] - '0', Body: []byte(body)})
		}
		next()
		ch := Open(t, 1)
		Equal(t, "acked when full", ch.Offer("", q, false, Text("0")), false)
		ch.Drain(q, "9", "5", "1")
	},
	"delivery counts are kept": func(t *testing.T, next func() bool) {
		admin := Open(t, 0)
		q, dead := admin.DeadLettered(amqp.Table{"x-delivery-limit": 1})
		admin.Put(q, "poison")
		OK(t, admin.Take(q, "poison").Reject(true))
		admin.Put(q, "other")
		next()
		ch := Open(t, 1)
		d := ch.Take(q, "poison")
		Equal(t, "x-delivery-count", d.Headers["x-delivery-count"], int64(1))
		OK(t, d.Reject(true))
		ch.Drain(dead, "poison")
	},
	"held dead letters are kept": func(t *testing.T, next func() bool) {
		admin, dead := Open(t, 0), Name(t)
		q := admin.Queue(deadLettersTo(dead, amqp.Table{"x-max-length": 1}))
		admin.Put(q, "a", "b", "c")
		next()
		ch := Open(t, 1)
		ch.Drain(ch.Declare(dead, nil), "a", "b")
		ch.Drain(q, "c")
	},
	"dead letters in flight arrive": deadLetterStream(0, 1, 2),
	"a committed transaction is kept": func(t *testing.T, next func() bool) {
		q, ch := queueOn(t, 0, nil), Open(t, 1)
		OK(t, ch.Tx())
		ch.Post(q, "a", "b")
		OK(t, ch.TxCommit())
		ch.Post(q, "uncommitted")
		ch.Sync()
		next()
		Open(t, 2).Drain(q, "a", "b")
	},
}

// deadLetterStream checks that every confirmed message of a queue that expires them all reaches its target.
func deadLetterStream(source, target, publishVia int) scenario {
	return func(t *testing.T, next func() bool) {
		dead := queueOn(t, target, nil)
		p := publishTo(t, publishVia, queueOn(t, source, deadLettersTo(dead, amqp.Table{"x-message-ttl": 20})))
		p.advances(t)
		next()
		confirmed, _ := p.stop()
		missing := map[string]bool{}
		for _, body := range numbers(0, confirmed) {
			missing[body] = true
		}
		for c := Open(t, publishVia).AutoAck(dead, nil); len(missing) > 0; {
			delete(missing, string(c.Next().Body))
		}
	}
}
