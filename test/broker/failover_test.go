package broker

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

// In these tests node 0 leads the queues, and the clients use nodes 1 and 2.
// Leadership moves twice: away when the node goes, and home when it is back.

func TestFailoverByKill(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{}).Nodes[0]
	together(t, failoverScenarios, kill(n), comeHome(t, n))
}

func TestFailoverByStop(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{}).Nodes[0]
	together(t, failoverScenarios, n.Stop, comeHome(t, n))
}

// comeHome returns the fault that starts a node again, and waits until it leads a queue that it leads now.
func comeHome(t *testing.T, n *rig.Node) func() error {
	marker := queueOn(t, n.Index, nil)
	return func() error {
		if err := n.Start(); err != nil {
			return err
		}
		for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if p, err := n.Placement("/", marker); err == nil && p.Leader == n.Name {
				return nil
			}
		}
		return fmt.Errorf("leadership did not return to %s", n.Name)
	}
}

// holdsThree checks a limit of three one-byte messages, set by queue arguments, basic.qos or consumer arguments.
func holdsThree(queueArgs amqp.Table, qos func(*Chan) error, consumerArgs amqp.Table) scenario {
	return func(t *testing.T, next func() bool) {
		q, sub := queueOn(t, 0, queueArgs), Open(t, 2)
		fill(t, 1, q, 8)
		if qos != nil {
			OK(t, qos(sub))
		}
		c := sub.Subscribe(q, consumerArgs)
		held := c.Only("0", "1", "2")
		for next() {
			sub.Ready(q, 8-len(held))
			c.Silent()
			ack(t, held[len(held)-3])
			held = append(held, c.Only(strconv.Itoa(len(held)))...)
		}
		OK(t, sub.Close())
		Open(t, 1).Drain(q, numbers(2, 8)...)
	}
}

func qos(count, size int, global bool) func(*Chan) error {
	return func(ch *Chan) error { return ch.Qos(count, size, global) }
}

var failoverScenarios = map[string]scenario{
	"consumer prefetch":      holdsThree(nil, qos(3, 0, false), nil),
	"channel prefetch":       holdsThree(nil, qos(3, 0, true), nil),
	"consumer bytes":         holdsThree(nil, qos(0, 3, false), nil),
	"channel bytes":          holdsThree(nil, qos(0, 3, true), nil),
	"x-consumer-max-unacked": holdsThree(amqp.Table{"x-consumer-max-unacked": 3}, nil, nil),
	"x-max-unacked":          holdsThree(amqp.Table{"x-max-unacked": 3}, nil, nil),
	"every limit at once": holdsThree(amqp.Table{"x-max-unacked": 4, "x-consumer-max-unacked": 5},
		func(ch *Chan) error { return errors.Join(ch.Qos(6, 7, false), ch.Qos(8, 3, true)) },
		amqp.Table{"x-window": 100, "x-window-timeout": 600_000}),

	"x-max-unacked over two nodes": func(t *testing.T, next func() bool) {
		q := queueOn(t, 0, amqp.Table{"x-max-unacked": 3, "x-consumer-max-unacked": 2})
		both := Merge(Open(t, 1).Subscribe(q, nil), Open(t, 2).Subscribe(q, nil))
		fill(t, 1, q, 10)
		held := both.Exactly(3)
		for fresh := 3; next(); fresh++ {
			Open(t, 1).Ready(q, 10-fresh)
			both.Silent()
			ack(t, held[0])
			held = append(held[1:], both.Only(strconv.Itoa(fresh))...)
		}
	},
	"channel prefetch over three leaders": func(t *testing.T, next func() bool) {
		sub := Open(t, 2)
		OK(t, sub.Qos(4, 0, true))
		all := subscribeEverywhere(t, sub, 10)
		held, seen := all.Exactly(4), map[string]bool{}
		settle := func() {
			key := held[0].RoutingKey + "/" + string(held[0].Body)
			Equal(t, "seen before: "+key, seen[key], false)
			seen[key] = true
			ack(t, held[0])
			held = held[1:]
		}
		for next() {
			all.Silent()
			for range 4 {
				settle()
			}
			held = all.Exactly(4)
		}
		for len(seen) < 30 {
			if len(held) == 0 {
				held = append(held, all.Next())
			}
			settle()
		}
		all.Silent()
	},
	"window": func(t *testing.T, next func() bool) {
		q, sub := queueOn(t, 0, nil), Open(t, 2)
		fill(t, 1, q, 10)
		c := sub.Subscribe(q, amqp.Table{"x-window": 2, "x-window-timeout": 600_000})
		ack(t, c.Only("0", "1")...)
		for received := 2; next(); received += 2 {
			sub.Ready(q, 10-received)
			c.Silent()
			reopen(sub, c, received, 2)
			c.Only(numbers(received, received+2)...)
		}
	},
	"channel.flow": func(t *testing.T, next func() bool) {
		q, sub := queueOn(t, 0, nil), Open(t, 2)
		c := sub.Subscribe(q, nil)
		OK(t, sub.Flow(false))
		fill(t, 1, q, 2)
		for next() {
			sub.Ready(q, 2)
			c.Silent()
		}
		OK(t, sub.Flow(true))
		c.Only("0", "1")
	},
	"what a client holds stays its own": func(t *testing.T, next func() bool) {
		q, holder, rival := queueOn(t, 0, nil), Open(t, 1), Open(t, 2)
		fill(t, 1, q, 4)
		got := holder.Take(q, "0")
		c := holder.Subscribe(q, nil)
		held := c.Expect("1", "2", "3")
		OK(t, holder.Cancel(c.Tag, false))
		idle := rival.Subscribe(q, nil)
		for next() {
			rival.Put(q, "fresh")
			ack(t, idle.Only("fresh")...)
		}
		ack(t, got, held[0], held[2])
		OK(t, holder.Close())
		Equal(t, "redelivered", idle.Only("2")[0].Redelivered, true)
	},
	"acks sent while there is no leader count": func(t *testing.T, next func() bool) {
		q, sub := queueOn(t, 0, nil), Open(t, 2)
		fill(t, 1, q, 3)
		held := sub.Subscribe(q, nil).Expect("0", "1", "2")
		next()
		ack(t, held[0], held[2])
		OK(t, sub.Close())
		Open(t, 1).Drain(q, "1")
	},
	"auto-ack delivers once": func(t *testing.T, next func() bool) {
		q, pub := queueOn(t, 0, nil), Open(t, 1)
		c := Open(t, 2).AutoAck(q, nil)
		pub.Put(q, "before")
		c.Expect("before")
		for next() {
			pub.Put(q, "after")
			c.Only("after")
		}
	},
	"consumer priority": func(t *testing.T, next func() bool) {
		q, pub := queueOn(t, 0, nil), Open(t, 1)
		low, high := pub.AutoAck(q, nil), Open(t, 2).AutoAck(q, amqp.Table{"x-priority": 1})
		for next() {
			pub.Put(q, "a", "b", "c")
			high.Expect("a", "b", "c")
		}
		low.Silent()
	},
	"single active consumer": func(t *testing.T, next func() bool) {
		q, pub := queueOn(t, 0, amqp.Table{"x-single-active-consumer": true}), Open(t, 1)
		active, standby := Open(t, 2).AutoAck(q, nil), pub.AutoAck(q, nil)
		for next() {
			pub.Put(q, "a", "b")
			active.Expect("a", "b")
		}
		standby.Silent()
	},
	"exclusive consumer": func(t *testing.T, next func() bool) {
		q := queueOn(t, 0, nil)
		_, err := Open(t, 2).Consume(q, "", false, true, false, false, nil)
		OK(t, err)
		for next() {
			_, err := Open(t, 1).Consume(q, "", false, false, false, false, nil)
			Refused(t, err, 403)
		}
	},
	"the boost follows the leader": func(t *testing.T, next func() bool) {
		q, pub := queueOn(t, 0, amqp.Table{"x-locality": "strict"}), Open(t, 1)
		consumers := map[int]*Consumer{1: Open(t, 1).AutoAck(q, nil), 2: Open(t, 2).AutoAck(q, nil)}
		next()
		leader := leaderOf(t, q)
		pub.Flood(q, 10, numbered)
		consumers[leader].Expect(numbers(0, 10)...)
		next()
		Eventually(t, "leader", 0, func() int { return leaderOf(t, q) })
		local := Open(t, 0).AutoAck(q, nil)
		pub.Flood(q, 10, numbered)
		local.Expect(numbers(0, 10)...)
	},
	"consumer timeout": func(t *testing.T, next func() bool) {
		q, sub := queueOn(t, 0, nil), Open(t, 2)
		fill(t, 1, q, 1)
		c := sub.Subscribe(q, amqp.Table{"x-consumer-timeout": 5000})
		c.Expect("0")
		next()
		Equal(t, "cancelled tag", Await(t, "basic.cancel", sub.Cancels), c.Tag)
		sub.Drain(q, "0")
	},
	"a failover is not a failed delivery": func(t *testing.T, next func() bool) {
		dead := queueOn(t, 1, nil)
		q := queueOn(t, 0, deadLettersTo(dead, amqp.Table{"x-delivery-limit": 1}))
		fill(t, 1, q, 1)
		c := Open(t, 2).Subscribe(q, nil)
		d := c.Expect("0")[0]
		for next() {
			c.Silent()
		}
		OK(t, d.Reject(true))
		Equal(t, "x-delivery-count", c.Expect("0")[0].Headers["x-delivery-count"], int64(1))
	},
	"expiry spares what is held": func(t *testing.T, next func() bool) {
		dead, sub := queueOn(t, 1, nil), Open(t, 2)
		q := queueOn(t, 0, deadLettersTo(dead, amqp.Table{"x-message-ttl": 4000}))
		sub.Prefetch(1)
		c := sub.Subscribe(q, nil)
		fill(t, 1, q, 2)
		held := c.Expect("0")[0]
		next()
		sub.Drain(dead, "1")
		next()
		sub.StaysEmpty(dead)
		OK(t, held.Reject(true))
		sub.Drain(dead, "0")
		c.Silent()
	},
	"length limits count only what is ready": func(t *testing.T, next func() bool) {
		q, sub := queueOn(t, 0, amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"}), Open(t, 2)
		sub.Put(q, "held")
		sub.Take(q, "held")
		for next() {
			sub.Put(q, "a", "b")
			Equal(t, "acked when full", sub.Offer("", q, false, Text("c")), false)
			sub.Drain(q, "a", "b")
		}
	},
	"transaction": func(t *testing.T, next func() bool) {
		q, ch := queueOn(t, 0, nil), Open(t, 2)
		fill(t, 1, q, 1)
		OK(t, ch.Tx())
		ack(t, ch.Take(q, "0"))
		ch.Post(q, "a")
		for next() {
			OK(t, ch.TxCommit())
			ch.Post(q, "b")
		}
		OK(t, ch.Close())
		Open(t, 1).Drain(q, "a", "b")
	},
	"dead letters from the lost leader": deadLetterStream(0, 1, 2),
	"dead letters to the lost leader":   deadLetterStream(1, 0, 2),
}
