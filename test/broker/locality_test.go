package broker

import (
	"maps"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// In these tests node 0 leads the queue.

func TestLocalityWinsTies(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]amqp.Table{
		"default": nil, "adaptive": {"x-locality": "adaptive"}, "strict": {"x-locality": "strict"},
	} {
		t.Run(name, func(t *testing.T) {
			q, ch := queueOn(t, 0, args), Open(t, 0)
			remote, local := Open(t, 1).Subscribe(q, nil), ch.Subscribe(q, nil)
			both := Merge(remote, local)
			for _, body := range numbers(0, 20) {
				ch.Put(q, body) // On the consumer's channel, so that it follows the last ack.
				d := both.Expect(body)[0]
				Equal(t, "consumer of "+body, d.ConsumerTag, local.Tag)
				ack(t, d)
			}
		})
	}
}

func TestLocalitySpillsWhenLocalConsumersAreFull(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"adaptive", "strict"} {
		t.Run(mode, func(t *testing.T) {
			q, ch := queueOn(t, 0, amqp.Table{"x-locality": mode}), Open(t, 0)
			ch.Prefetch(1)
			remote, local := Open(t, 1).Subscribe(q, nil), ch.Subscribe(q, nil)
			fill(t, 2, q, 4)
			remote.Expect("1", "2", "3")
			local.Only("0")
		})
	}
}

func TestLocalityStrictKeepsFeedingASlowConsumer(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-locality": "strict"})
	remote, local := Open(t, 1).Subscribe(q, nil), Open(t, 0).Subscribe(q, nil)
	for range 2 {
		fill(t, 2, q, 50)
		local.Only(numbers(0, 50)...)
	}
	remote.Silent()
}

func TestLocalityAdaptiveFeedsIdleRemoteWorkers(t *testing.T) {
	t.Parallel()
	q, worker := queueOn(t, 0, nil), Open(t, 1)
	worker.Prefetch(1)
	remote, local := worker.Subscribe(q, nil), Open(t, 0).Subscribe(q, nil)
	pub := Open(t, 2)
	pub.Put(q, "long job")
	local.Only("long job") // It has now sat on that for more than 100 ms.
	pub.Put(q, "a", "b")
	remote.Next()
}

func TestLocalityAdaptiveSharesABurst(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, nil)
	remote, local := Open(t, 1).Subscribe(q, nil), Open(t, 0).Subscribe(q, nil)
	fill(t, 2, q, 100)
	if counts := byConsumer(Merge(remote, local).Exactly(100)); counts[remote.Tag] < 40 {
		t.Fatalf("a local consumer that never acks took %d of 100 messages", counts[local.Tag])
	}
}

func TestLocalityOffTakesTurns(t *testing.T) {
	t.Parallel()
	q, pub := queueOn(t, 0, amqp.Table{"x-locality": "off"}), Open(t, 1)
	all := Merge(Open(t, 0).AutoAck(q, nil), Open(t, 1).AutoAck(q, nil), Open(t, 2).AutoAck(q, nil))
	pub.Put(q, numbers(0, 12)...)
	Equal(t, "deliveries to each consumer", slices.Collect(maps.Values(byConsumer(all.Exactly(12)))), []int{4, 4, 4})
}

func TestLocalityAgainstPriority(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		args           amqp.Table
		remotePriority int
		localWins      bool
	}{
		{nil, 1, false},
		{amqp.Table{"x-locality": "strict"}, 1, false},
		{amqp.Table{"x-locality-boost": 5}, 4, true},
		{amqp.Table{"x-locality-boost": 5}, 6, false},
	} {
		t.Logf("%+v", c)
		q := queueOn(t, 0, c.args)
		winner, loser := Open(t, 1).AutoAck(q, amqp.Table{"x-priority": c.remotePriority}), Open(t, 0).AutoAck(q, nil)
		if c.localWins {
			winner, loser = loser, winner
		}
		both, pub := Merge(winner, loser), Open(t, 2)
		for _, body := range numbers(0, 4) {
			pub.Put(q, body)
			Equal(t, "consumer", both.Next().ConsumerTag, winner.Tag)
		}
	}
}

func TestSingleActiveIgnoresLocality(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-single-active-consumer": true, "x-locality": "strict", "x-locality-boost": 10})
	remote, local := Open(t, 1).Subscribe(q, nil), Open(t, 0).Subscribe(q, nil)
	fill(t, 2, q, 3)
	remote.Expect("0", "1", "2")
	local.Silent()
}

func TestSingleActiveHandsOverByPriority(t *testing.T) {
	t.Parallel()
	admin, one, two := Trio(t)
	q := admin.Queue(amqp.Table{"x-queue-type": "quorum", "x-single-active-consumer": true})
	low := one.Subscribe(q, nil)
	admin.Put(q, "a")
	held := low.Expect("a")
	high := two.Subscribe(q, amqp.Table{"x-priority": 5})
	admin.Put(q, "b")
	high.Silent() // Two consumers never work at once.
	ack(t, held...)
	ack(t, high.Expect("b")...)
	low.Silent()
	OK(t, two.Cancel(high.Tag, false))
	admin.Put(q, "c")
	low.Expect("c")
}
