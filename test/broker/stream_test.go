package broker

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// publisher sends "0", "1" and so on to a queue until it is stopped or its connection fails.
type publisher struct {
	confirmed atomic.Int64 // So many, from the first, have been acked.
	stopping  atomic.Bool
	done      chan struct{}
	err       error // Set before done closes.
}

func publishTo(t *testing.T, node int, queue string) *publisher {
	t.Helper()
	ch, p := Open(t, node), &publisher{done: make(chan struct{})}
	OK(t, ch.Confirm(false))
	go func() {
		defer close(p.done)
		p.err = p.run(ch, queue)
	}()
	return p
}

// run keeps a hundred messages unconfirmed, so that a fault always catches some in flight.
// It paces itself to leave the processors to other tests.
func (p *publisher) run(ch *Chan, queue string) error {
	var waiting []*amqp.DeferredConfirmation
	for sent := 0; ; {
		stopping := p.stopping.Load()
		if !stopping && len(waiting) < 100 {
			confirm, err := ch.PublishWithDeferredConfirm("", queue, false, false, numbered(sent))
			if err != nil {
				return err
			}
			waiting = append(waiting, confirm)
			if sent++; sent%10 == 0 {
				time.Sleep(4 * time.Millisecond)
			}
			continue
		}
		if len(waiting) == 0 {
			return nil
		}
		if !waiting[0].Wait() {
			return fmt.Errorf("message %d was nacked, or its channel closed", p.confirmed.Load())
		}
		waiting = waiting[1:]
		p.confirmed.Add(1)
	}
}

// advances waits until some hundreds more are confirmed.
func (p *publisher) advances(t *testing.T) {
	t.Helper()
	goal := p.confirmed.Load() + 300
	Eventually(t, "the publisher advanced", true, func() bool {
		select {
		case <-p.done:
			t.Fatalf("the publisher ended: %v", p.err)
		default:
		}
		return p.confirmed.Load() >= goal
	})
}

// stop returns how many messages were confirmed, and the error if some were not.
func (p *publisher) stop() (int, error) {
	p.stopping.Store(true)
	<-p.done // The harness drops a connection that hangs.
	return int(p.confirmed.Load()), p.err
}

// follower consumes and acks "0", "1" and so on, and ends at the first surprise.
type follower struct {
	ch       *Chan
	received atomic.Int64
	failure  chan error
}

func follow(t *testing.T, node int, queue string) *follower {
	t.Helper()
	f := &follower{ch: Open(t, node), failure: make(chan error, 1)}
	f.ch.Prefetch(50)
	c := f.ch.Subscribe(queue, nil)
	go func() { f.failure <- f.run(c) }()
	return f
}

func (f *follower) run(c *Consumer) error {
	for d := range c.Deliveries {
		if want := strconv.FormatInt(f.received.Load(), 10); string(d.Body) != want {
			return fmt.Errorf("got message %s (redelivered: %v), want %s", d.Body, d.Redelivered, want)
		}
		if err := d.Ack(false); err != nil {
			return err
		}
		f.received.Add(1)
	}
	return errors.New("the consumer ended")
}

func (f *follower) reaches(t *testing.T, n int) {
	t.Helper()
	Eventually(t, "messages received", n, func() int {
		select {
		case err := <-f.failure:
			t.Fatal(err)
		default:
		}
		return int(f.received.Load())
	})
}

// survivors checks that a queue holds the numbers from first, with no gap or repeat, at least up to end.
func survivors(t *testing.T, node int, queue string, first, end int) []amqp.Delivery {
	t.Helper()
	ch := Open(t, node)
	ch.Put(queue, "last")
	c := ch.AutoAck(queue, nil)
	var got []amqp.Delivery
	for d := c.Next(); string(d.Body) != "last"; d = c.Next() {
		Equal(t, "body", string(d.Body), strconv.Itoa(first+len(got)))
		got = append(got, d)
	}
	if first+len(got) < end {
		t.Fatalf("%d messages were confirmed, but the queue ends at %d", end, first+len(got))
	}
	return got
}
