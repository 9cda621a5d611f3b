package window

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var _ Channel = (*amqp.Channel)(nil)

// broker plays one queue of backlog messages under the window's rules.
type broker struct {
	amqp.Acknowledger
	mu             sync.Mutex
	out            chan amqp.Delivery
	args           amqp.Table
	backlog, sent  int64
	last           update
	updates        int
	requeued       []uint64
	ended, dropped bool
}

func (b *broker) Consume(_, _ string, _, _, _, _ bool, args amqp.Table) (<-chan amqp.Delivery, error) {
	b.out, b.args = make(chan amqp.Delivery, b.backlog), args
	b.deliver(update{window: args["x-window"].(int64)})
	return b.out, nil
}

func (b *broker) Publish(exchange, _ string, _, _ bool, msg amqp.Publishing) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	u := update{msg.Headers["received"].(int64), msg.Headers["window"].(int64)}
	if exchange != "amq.flow" || u.received < b.last.received || u.received > b.sent || u.window < 0 {
		panic("bad window update")
	}
	b.updates++
	b.deliver(u)
	return nil
}

func (b *broker) deliver(u update) {
	for b.last = u; !b.ended && b.sent < min(b.backlog, u.limit()); {
		b.sent++
		b.out <- amqp.Delivery{Acknowledger: b, DeliveryTag: uint64(b.sent)}
	}
}

func (b *broker) Cancel(string, bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	close(b.out)
	return nil
}

func (b *broker) IsClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dropped
}

func (b *broker) Reject(tag uint64, requeue bool) error {
	if requeue {
		b.requeued = append(b.requeued, tag)
	}
	return nil
}

// idle lets every timer of the consumer fire.
func idle() {
	time.Sleep(time.Second)
	synctest.Wait()
}

func scenario(t *testing.T, backlog int64, options Options, play func(*testing.T, *broker, *Consumer)) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{backlog: backlog}
		c, err := Consume(b, "jobs", options)
		must(t, err)
		play(t, b, c)
		must(t, c.Close())
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, c *Consumer, from, to uint64) {
	t.Helper()
	for tag := from; tag <= to; tag++ {
		d, err := c.Receive(t.Context())
		if err != nil || d.DeliveryTag != tag {
			t.Fatalf("got message %d, %v; want %d", d.DeliveryTag, err, tag)
		}
	}
}

func TestWindowBoundsWhatWaitsAndNeverStalls(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := 1 + random.IntN(9)
		scenario(t, 200, Options{Size: size}, func(t *testing.T, b *broker, c *Consumer) {
			for taken := uint64(1); taken <= 200; taken++ {
				expect(t, c, taken, taken)
				switch random.IntN(8) {
				case 0:
					idle()
				case 1:
					must(t, c.Stop())
					idle()
					must(t, c.Start())
				}
				synctest.Wait()
				if b.sent > int64(taken)+int64(size) {
					t.Fatalf("seed %d: %d sent, %d taken, window %d", seed, b.sent, taken, size)
				}
			}
		})
	}
}

func TestArrivalsAreReportedDuringALongJob(t *testing.T) {
	options := Options{Size: 10, Timeout: 8 * time.Millisecond, Args: amqp.Table{"x-priority": 3}}
	scenario(t, 100, options, func(t *testing.T, b *broker, _ *Consumer) {
		if b.args["x-window-timeout"] != int64(8) || b.args["x-priority"] != 3 || len(options.Args) != 1 {
			t.Fatalf("arguments %v from %v", b.args, options.Args)
		}
		time.Sleep(options.Timeout / 2)
		synctest.Wait()
		if b.last != (update{received: 10}) {
			t.Fatalf("last update is %+v", b.last)
		}
		idle()
		if b.updates != 1 {
			t.Fatalf("%d updates, though nothing changed after the first", b.updates)
		}
	})
}

func TestStopAndStart(t *testing.T) {
	scenario(t, 100, Options{Size: 4}, func(t *testing.T, _ *broker, c *Consumer) {
		must(t, c.Stop())
		expect(t, c, 1, 4)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := c.Receive(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("Receive while stopped: %v", err)
		}
		must(t, c.Start())
		expect(t, c, 5, 100)
	})
}

func TestCloseRequeuesWhatWasNotTaken(t *testing.T) {
	scenario(t, 3, Options{}, func(t *testing.T, b *broker, c *Consumer) {
		expect(t, c, 1, 1)
		must(t, c.Close())
		if !slices.Equal(b.requeued, []uint64{2, 3}) {
			t.Fatalf("requeued %v", b.requeued)
		}
		if _, err := c.Receive(t.Context()); !errors.Is(err, ErrClosed) || !errors.Is(c.Start(), ErrClosed) {
			t.Fatalf("Receive after Close: %v", err)
		}
	})
}

func TestCloseKeepsAutoAckedMessages(t *testing.T) {
	scenario(t, 3, Options{AutoAck: true}, func(t *testing.T, _ *broker, c *Consumer) {
		must(t, c.Close())
		expect(t, c, 1, 3)
	})
}

func TestClosedChannelDropsWhatCannotBeAcked(t *testing.T) {
	scenario(t, 3, Options{}, func(t *testing.T, b *broker, c *Consumer) {
		idle()
		b.dropped = true
		must(t, b.Cancel("", false))
		idle()
		if _, err := c.Receive(t.Context()); !errors.Is(err, ErrClosed) {
			t.Fatalf("Receive: %v", err)
		}
	})
}

func TestBadOptions(t *testing.T) {
	for _, options := range []Options{{Size: -1}, {Timeout: time.Microsecond}} {
		if _, err := Consume(&broker{}, "jobs", options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}
