package broker

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// subscribeEverywhere consumes from three queues of n messages, each led by a different node.
func subscribeEverywhere(t *testing.T, sub *Chan, n int) *Consumer {
	t.Helper()
	var consumers []*Consumer
	for node := range 3 {
		q := queueOn(t, node, nil)
		fill(t, node, q, n)
		consumers = append(consumers, sub.Subscribe(q, nil))
	}
	return Merge(consumers...)
}

func TestChannelPrefetchSpansLeaders(t *testing.T) {
	t.Parallel()
	sub := Open(t, 1)
	OK(t, sub.Qos(5, 0, true))
	all := subscribeEverywhere(t, sub, 10)
	held := all.Exactly(5)
	ack(t, held[:2]...)
	all.Exactly(2)
	OK(t, sub.Ack(0, true))
	all.Exactly(5)
}

func TestChannelPrefetchChangesAtOnce(t *testing.T) {
	t.Parallel()
	sub := Open(t, 1)
	OK(t, sub.Qos(2, 0, true))
	all := subscribeEverywhere(t, sub, 10)
	held := all.Exactly(2)
	OK(t, sub.Qos(6, 0, true))
	held = append(held, all.Exactly(4)...)
	OK(t, sub.Qos(3, 0, true))
	ack(t, held[:3]...)
	all.Silent()
	ack(t, held[3])
	all.Exactly(1)
	OK(t, sub.Qos(0, 0, true))
	all.Exactly(23)
}

func TestChannelPrefetchReachesEarlierConsumers(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	c := sub.Subscribe(q, nil)
	OK(t, sub.Qos(2, 0, true))
	fill(t, 2, q, 5)
	c.Only("0", "1")
	sub.Ready(q, 3)
}

func TestChannelPrefetchIsNotHoardedByIdleQueues(t *testing.T) {
	t.Parallel()
	sub := Open(t, 1)
	OK(t, sub.Qos(4, 0, true))
	var queues []string
	var consumers []*Consumer
	for node := range 6 {
		queues = append(queues, queueOn(t, node, nil))
		consumers = append(consumers, sub.Subscribe(queues[node], nil))
	}
	for i, q := range queues {
		fill(t, 0, q, 4)
		ack(t, consumers[i].Expect(numbers(0, 4)...)...)
	}
}

func TestChannelPrefetchIsSharedEvenly(t *testing.T) {
	t.Parallel()
	sub := Open(t, 1)
	OK(t, sub.Qos(1, 0, true))
	all := subscribeEverywhere(t, sub, 100)
	got := all.Exactly(1)
	for len(got) < 90 {
		ack(t, got[len(got)-1])
		got = append(got, all.Next())
	}
	counts := slices.Sorted(maps.Values(byConsumer(got)))
	if len(counts) != 3 || counts[0] < 25 {
		t.Fatalf("three busy queues shared 90 deliveries as %v", counts)
	}
}

// What a full channel cannot take must reach other consumers, unmarked and in order.
func TestChannelPrefetchLeavesTheRestUntouched(t *testing.T) {
	t.Parallel()
	sub := Open(t, 1)
	OK(t, sub.Qos(3, 0, true))
	queues := []string{queueOn(t, 0, nil), queueOn(t, 1, nil), queueOn(t, 2, nil)}
	all := Merge(sub.Subscribe(queues[0], nil), sub.Subscribe(queues[1], nil), sub.Subscribe(queues[2], nil))
	pub := Open(t, 0)
	for i := range 30 {
		pub.Post(queues[i%3], strconv.Itoa(i/3))
	}
	taken := map[string]int{}
	for _, d := range all.Exactly(3) {
		taken[d.RoutingKey]++
	}
	for _, q := range queues {
		pub.Ready(q, 10-taken[q])
		for _, d := range pub.Drain(q, numbers(taken[q], 10)...) {
			Equal(t, "redelivered", d.Redelivered, false)
		}
	}
}

func TestChannelPrefetchIgnoredByAutoAckAndGet(t *testing.T) {
	t.Parallel()
	full, free, sub := queueOn(t, 0, nil), queueOn(t, 2, nil), Open(t, 1)
	fill(t, 0, full, 2)
	fill(t, 0, free, 5)
	OK(t, sub.Qos(1, 1, true))
	sub.Subscribe(full, nil).Only("0")
	sub.Take(free, "0")
	sub.AutoAck(free, nil).Only(numbers(1, 5)...)
}

func TestChannelAndConsumerPrefetchCombine(t *testing.T) {
	t.Parallel()
	sub := Open(t, 1)
	sub.Prefetch(2)
	OK(t, sub.Qos(5, 0, true))
	counts := byConsumer(subscribeEverywhere(t, sub, 10).Exactly(5))
	Equal(t, "deliveries to each consumer", slices.Sorted(maps.Values(counts)), []int{1, 2, 2})
}

func TestPrefetchSize(t *testing.T) {
	t.Parallel()
	for name, global := range map[string]bool{"consumer": false, "channel": true} {
		t.Run(name, func(t *testing.T) {
			admin, pub, sub := Trio(t)
			q, oversized := admin.Queue(nil), strings.Repeat("x", 50)
			pub.Put(q, "aaaa", "bbbb", "cc", "d", oversized, "e")
			OK(t, sub.Qos(0, 10, global))
			c := sub.Subscribe(q, nil)
			held := c.Only("aaaa", "bbbb", "cc")
			ack(t, held[2])
			last := c.Only("d")
			ack(t, held[:2]...)
			c.Silent()
			ack(t, last...)
			ack(t, c.Only(oversized)...)
			c.Expect("e")
		})
	}
}

func TestPrefetchSizeSpansLeaders(t *testing.T) {
	t.Parallel()
	sub := Open(t, 1)
	OK(t, sub.Qos(0, 7, true))
	all := subscribeEverywhere(t, sub, 10) // Each body is one byte.
	ack(t, all.Exactly(7)[:3]...)
	all.Exactly(3)
}

func TestAutoPrefetchStaysLowForSlowJobs(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	fill(t, 0, q, 100)
	sub.Prefetch(50)
	c := sub.Subscribe(q, amqp.Table{"x-prefetch": "auto"})
	const jobs = 12
	for i := range jobs {
		d := c.Expect(strconv.Itoa(i))[0]
		time.Sleep(200 * time.Millisecond) // The job.
		ack(t, d)
	}
	c.Next()
	if held := 100 - jobs - sub.Inspect(q).Messages; held > 3 {
		t.Fatalf("a consumer of slow jobs holds %d messages", held)
	}
}

func TestAutoPrefetchGrowsUpToQos(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	fill(t, 0, q, 600)
	sub.Prefetch(2)
	c := sub.Subscribe(q, amqp.Table{"x-prefetch": "auto"})
	for i := range 500 {
		ack(t, c.Expect(strconv.Itoa(i))...)
	}
	c.Only("500", "501")
}

func TestConsumerMaxUnacked(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-consumer-max-unacked": 3})
	fill(t, 0, q, 20)
	unlimited, greedy, modest := Open(t, 0), Open(t, 1), Open(t, 2)
	greedy.Prefetch(10)
	modest.Prefetch(1)
	c := unlimited.Subscribe(q, nil)
	held := c.Only("0", "1", "2")
	greedy.Subscribe(q, nil).Only("3", "4", "5")
	modest.Subscribe(q, nil).Only("6")
	ack(t, held[1])
	c.Only("7")
}

func TestMaxUnackedSpansConsumers(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-max-unacked": 4})
	all := Merge(Open(t, 0).Subscribe(q, nil), Open(t, 1).Subscribe(q, nil), Open(t, 2).Subscribe(q, nil))
	fill(t, 1, q, 20)
	ack(t, all.Exactly(4)[:3]...)
	all.Exactly(3)
}

func TestMaxUnackedOfOneGivesStrictOrder(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-max-unacked": 1})
	all := Merge(Open(t, 0).Subscribe(q, nil), Open(t, 1).Subscribe(q, nil), Open(t, 2).Subscribe(q, nil))
	fill(t, 1, q, 30)
	for i, body := range numbers(0, 30) {
		if i%5 == 0 {
			OK(t, all.Expect(body)[0].Reject(true))
		}
		ack(t, all.Expect(body)...)
	}
}
