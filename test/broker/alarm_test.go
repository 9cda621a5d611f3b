package broker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

var fullDisk = []string{"--disk-free-limit", "900TiB"}

// watched is a channel with the connection.blocked and unblocked methods of its connection.
type watched struct {
	*Chan
	t     *testing.T
	notes <-chan amqp.Blocking
}

func watch(t *testing.T, node int) watched {
	t.Helper()
	ch := Open(t, node)
	return watched{ch, t, ch.Conn.NotifyBlocked(make(chan amqp.Blocking, 64))}
}

func (w watched) becomes(blocked bool) amqp.Blocking {
	w.t.Helper()
	note := Await(w.t, "connection.blocked or unblocked", w.notes)
	Equal(w.t, "blocked", note.Active, blocked)
	return note
}

// block publishes until the node has heard of an alarm, and returns the reason that it gives.
func (w watched) block() string {
	w.t.Helper()
	probe := w.Conn.Open()
	q := probe.Queue(nil)
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); {
		select {
		case <-probe.Begin("", q, false, Text("probe")).Done():
			time.Sleep(10 * time.Millisecond)
		case note := <-w.notes:
			Equal(w.t, "blocked", note.Active, true)
			return note.Reason
		case <-time.After(time.Until(deadline)):
		}
	}
	w.t.Fatal("the connection was not blocked")
	return ""
}

func pending(t *testing.T, confirm *amqp.DeferredConfirmation) {
	t.Helper()
	select {
	case <-confirm.Done():
		t.Fatal("a publish was confirmed under an alarm")
	case <-time.After(Quiet):
	}
}

// Node 2 starts under a disk alarm and then without it. Its replicas make every publisher add to that disk.
func TestAlarmOnAnotherNode(t *testing.T) {
	t.Parallel()
	c := Own(t, rig.Options{})
	together(t, map[string]scenario{
		"publishes wait": func(t *testing.T, next func() bool) {
			q, pub := queueOn(t, 0, nil), watch(t, 1)
			next()
			if reason := pub.block(); !strings.Contains(reason, "disk") {
				t.Fatalf("the reason %q does not name the disk", reason)
			}
			first, second := pub.Begin("", q, false, Text("a")), pub.Begin("", q, false, Text("b"))
			pending(t, first)
			Equal(t, "messages", pub.Inspect(q).Messages, 0)
			next()
			pub.becomes(false)
			Equal(t, "acked", pub.Outcome(first) && pub.Outcome(second), true)
			pub.Put(q, "c")
			pub.Drain(q, "a", "b", "c")
		},
		"a blocked channel still works": func(t *testing.T, next func() bool) {
			q, ch := queueOn(t, 0, nil), watch(t, 1)
			ch.Flood(q, 4, numbered)
			next()
			ch.block()
			waiting := ch.Begin("", q, false, Text("late"))
			ack(t, ch.Take(q, "0"))
			ch.Prefetch(1)
			c := ch.Subscribe(q, nil)
			for _, body := range numbers(1, 4) {
				ack(t, c.Expect(body)...)
			}
			ch.Bound(ch.Exchange("topic", nil), "#", nil)
			pending(t, waiting)
			next()
			c.Only("late")
		},
		"publishes outlive their connection": func(t *testing.T, next func() bool) {
			q, pub := queueOn(t, 0, nil), watch(t, 1)
			next()
			pub.block()
			pub.Post(q, "a", "b")
			OK(t, pub.Close())
			OK(t, pub.Conn.Close())
			sub := Open(t, 0)
			sub.StaysEmpty(q)
			next()
			sub.Drain(q, "a", "b")
		},
		"consumers are not blocked": func(t *testing.T, next func() bool) {
			q := queueOn(t, 0, nil)
			fill(t, 0, q, 4)
			next()
			sub := watch(t, 2)
			watch(t, 2).block()
			consumer := sub.Subscribe(q, amqp.Table{"x-window": 2})
			ack(t, consumer.Expect("0", "1")...)
			reopen(sub.Chan, consumer, 2, 2)
			ack(t, consumer.Only("2", "3")...)
			Equal(t, "notices", len(sub.notes), 0)
			for _, n := range c.Nodes {
				OK(t, n.Ready())
			}
		},
		"a window update overtakes blocked publishes": func(t *testing.T, next func() bool) {
			q, ch := queueOn(t, 0, nil), watch(t, 1)
			fill(t, 0, q, 1)
			c := ch.Subscribe(q, amqp.Table{"x-window": 0})
			next()
			ch.block()
			ch.Post(q, "late")
			OK(t, ch.Publish("amq.flow", c.Tag, false, false, amqp.Publishing{Headers: amqp.Table{"received": 0, "window": 5}}))
			c.Only("0")
		},
		"the allowance is bounded": func(t *testing.T, next func() bool) {
			q, pub := queueOn(t, 0, nil), watch(t, 1)
			next()
			pub.block()
			const count = 96
			var sent atomic.Int64
			go func() {
				for body := make([]byte, 1<<20); sent.Load() < count; sent.Add(1) {
					if pub.Publish("", q, false, false, amqp.Publishing{Body: body}) != nil {
						return
					}
				}
			}()
			for before := int64(-1); before != sent.Load(); time.Sleep(Quiet) {
				before = sent.Load()
			}
			if sent.Load() == count {
				t.Fatalf("a blocked connection took %d MiB", count)
			}
			next()
			Open(t, 0).Ready(q, count)
		},
	}, restart(c.Nodes[2], fullDisk...), restart(c.Nodes[2]))
}

func TestAlarmsUnblockWhenTheLastClears(t *testing.T) {
	t.Parallel()
	c := OwnIdle(t, rig.Options{})
	OK(t, c.Nodes[1].Launch(fullDisk...))
	OK(t, c.Nodes[2].Launch(fullDisk...))
	OK(t, c.StartAll())
	q, pub := queueOn(t, 0, nil), watch(t, 0)
	pub.block()
	confirm := pub.Begin("", q, false, Text("a"))
	OK(t, restart(c.Nodes[1])())
	pending(t, confirm)
	Equal(t, "notices", len(pub.notes), 0)
	OK(t, restart(c.Nodes[2])())
	pub.becomes(false)
	Equal(t, "acked", pub.Outcome(confirm), true)
}

func TestAlarmOnMemory(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{Nodes: 1}).Nodes[0]
	q := queueOn(t, 0, nil)
	fill(t, 0, q, 3)
	OK(t, restart(n, "--memory-limit", "1MiB")())
	ch := watch(t, 0)
	if reason := ch.block(); !strings.Contains(reason, "memory") {
		t.Fatalf("the reason %q does not name memory", reason)
	}
	ch.Subscribe(q, nil).Expect("0", "1", "2")
	OK(t, n.Ready())
}

// smallDisk returns a directory on a file system of 192 MiB. The mount is private to a helper
// process that ends with the test, and is reached through that process's root.
func smallDisk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=192m none "$0" && echo mounted && read -r line`, dir)
	in, err := holder.StdinPipe()
	OK(t, err)
	out, err := holder.StdoutPipe()
	OK(t, err)
	if err := holder.Start(); err != nil {
		t.Skipf("cannot make a small file system: %v", err)
	}
	t.Cleanup(func() {
		in.Close()
		_ = holder.Wait()
	})
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Skip("cannot make a small file system: this user may not mount one in a namespace")
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
}

func TestDiskThatReallyFillsLosesNothing(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	n := OwnIdle(t, rig.Options{Nodes: 1, Flags: []string{"--disk-free-limit", "0"}}).Nodes[0]
	n.DataDir = filepath.Join(disk, "data")
	OK(t, n.Start())
	pub, padding := Open(t, 0), amqp.Table{"padding": noise(100_000)}
	q := pub.Queue(nil)
	pub.Flood(q, 10, numbered)

	filler := filepath.Join(disk, "filler")
	Equal(t, "the disk is full", errors.Is(os.WriteFile(filler, make([]byte, 192<<20), 0o600), syscall.ENOSPC), true)
	confirmed := 10
	for ; ; confirmed++ { // The node may have set space aside.
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		acked, _ := pub.Begin("", q, false, amqp.Publishing{Headers: padding, Body: numbered(confirmed).Body}).WaitContext(ctx)
		cancel()
		if !acked {
			break
		}
	}
	OK(t, os.Remove(filler))
	OK(t, n.AwaitReady())
	Serves(t, 0)
	OK(t, restart(n)())
	survivors(t, 0, q, 0, confirmed)
}
