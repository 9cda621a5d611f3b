package broker

import (
	"bytes"
	"crypto/rand"
	"runtime"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

// These tests move many bytes, so they do not run beside others.

// memoryBelow checks a node's memory, where the system reports it.
func memoryBelow(t *testing.T, n *rig.Node, limit int64) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	used, err := n.MemoryBytes()
	OK(t, err)
	if used > limit {
		t.Fatalf("%s uses %d MiB of memory, want at most %d", n.Name, used>>20, limit>>20)
	}
}

func noise(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

func TestLargestBody(t *testing.T) {
	c := Own(t, rig.Options{})
	q, pub, body := queueOn(t, 0, nil), Open(t, 1), noise(128<<20)
	pub.Put(q, "before")
	pub.Send("", q, amqp.Publishing{Body: body})
	pub.Put(q, "after")
	c.Nodes[0].Kill()
	consumer := Open(t, 2).Subscribe(q, nil)
	consumer.Expect("before")
	Equal(t, "the body is unchanged", bytes.Equal(consumer.Next().Body, body), true)
	consumer.Expect("after")
}

func TestBacklogCostsOnlyDiskAndGivesItBack(t *testing.T) {
	const memory, size, count = 192 << 20, 64 << 10, 10_000 // The backlog is 625 MiB.
	n := Own(t, rig.Options{Nodes: 1, Flags: []string{"--memory-limit", "192MiB"}}).Nodes[0]
	pub, body := Open(t, 0), noise(size)
	q, idle := pub.Queue(nil), pub.Queue(nil)
	for _, marker := range numbers(0, 10) {
		pub.Put(idle, marker) // These are spread over the disk, and must pin none of it.
		pub.Flood(q, count/10, func(int) amqp.Publishing { return amqp.Publishing{Body: body} })
		memoryBelow(t, n, memory)
	}
	OK(t, restart(n)())
	memoryBelow(t, n, memory)

	sub := Open(t, 0)
	c := sub.Subscribe(q, nil)
	for i := range count {
		Equal(t, "the body is unchanged", bytes.Equal(c.Next().Body, body), true)
		if i == count/10 {
			Serves(t, 0)
		}
	}
	memoryBelow(t, n, memory)
	for tag := uint64(2); tag <= count; tag++ {
		OK(t, sub.Ack(tag, false))
	}
	Eventually(t, "most of the disk came back", true, func() bool { return n.DiskBytes() < size*count/3 })

	OK(t, restart(n)())
	ch := Open(t, 0)
	ch.Drain(q, string(body))
	ch.Drain(idle, numbers(0, 10)...)
}

func TestFanoutIsStoredOncePerGroup(t *testing.T) {
	n := Own(t, rig.Options{Nodes: 1}).Nodes[0]
	ch := Open(t, 0)
	x, last := ch.Exchange("fanout", nil), ""
	const queues, size = 100, 8 << 20
	for range queues {
		last = ch.Bound(x, "", nil)
	}
	before, body := n.DiskBytes(), noise(size)
	ch.Send(x, "", amqp.Publishing{Body: body})
	if grew := n.DiskBytes() - before; grew > size*queues/4 {
		t.Fatalf("8 MiB to %d queues took %d MiB of disk", queues, grew>>20)
	}
	ch.Drain(last, string(body))
}

// The others move on by more than their logs keep, so the node must be sent a snapshot with the live bodies.
func TestLongAbsentNodeCatchesUp(t *testing.T) {
	c := Own(t, rig.Options{})
	ch, body := Open(t, 0), noise(1<<20)
	q := ch.Queue(nil)
	c.Nodes[2].Kill()
	ch.Put(q, "old")
	ch.Take(q, "old")
	sub := Open(t, 0)
	consumer := sub.AutoAck(q, nil)
	for range 20 {
		ch.Flood(q, 10, func(int) amqp.Publishing { return amqp.Publishing{Body: body} })
		for range 10 {
			consumer.Next()
		}
	}
	OK(t, sub.Close())
	OK(t, c.Nodes[2].Start())
	c.Nodes[1].Kill()
	ch.Put(q, "new") // Only the returned node can complete this majority,
	c.Nodes[0].Kill()
	OK(t, c.Nodes[1].Start())
	Open(t, 2).Drain(q, "old", "new") // and only it can then lead.
}
