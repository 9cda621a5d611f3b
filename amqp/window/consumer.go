package window

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// DefaultSize is the window of a consumer whose Options give none.
const DefaultSize = 64

// ErrClosed means that the consumer has ended: it was closed, the broker
// cancelled it, or its channel closed.
var ErrClosed = errors.New("window: consumer is closed")

// Channel is the part of *amqp.Channel that a Consumer uses.
type Channel interface {
	Consume(queue, tag string, autoAck, exclusive, noLocal, noWait bool, args amqp.Table) (<-chan amqp.Delivery, error)
	Publish(exchange, key string, mandatory, immediate bool, msg amqp.Publishing) error
	Cancel(tag string, noWait bool) error
	IsClosed() bool
}

// Options describe a consumer. The zero value is usable.
type Options struct {
	Size      int           // The most messages that wait for Receive. 0 means DefaultSize.
	Timeout   time.Duration // x-window-timeout. 0 leaves the broker's default.
	Tag       string        // The consumer tag. Empty means a random one.
	AutoAck   bool
	Exclusive bool
	Args      amqp.Table // More consumer arguments, such as x-priority.
}

// Consumer is a subscription under a window. It is safe for concurrent use.
type Consumer struct {
	channel Channel
	options Options
	refill  chan struct{} // Asks run for an update. Capacity one: requests merge.
	done    chan struct{} // Closed when run returns.

	sending sync.Mutex // Keeps updates in order. Taken before mu.

	mu       sync.Mutex
	waiting  []amqp.Delivery
	changed  chan struct{} // Made by a waiting Receive; closed when it should look again.
	received int64
	reported update // What the broker was last told.
	stopped  bool
	closing  bool  // No more updates may be sent.
	err      error // Why no more messages will arrive.
}

// Consume subscribes to a queue with an open window.
func Consume(channel Channel, queue string, options Options) (*Consumer, error) {
	if options.Size < 0 {
		return nil, fmt.Errorf("window: Size %d is negative", options.Size)
	}
	if options.Timeout != 0 && options.Timeout < time.Millisecond {
		return nil, fmt.Errorf("window: Timeout %v is less than a millisecond", options.Timeout)
	}
	if options.Size == 0 {
		options.Size = DefaultSize
	}
	if options.Tag == "" {
		options.Tag = "window-" + rand.Text()
	}
	args := amqp.Table{}
	maps.Copy(args, options.Args)
	args["x-window"] = int64(options.Size)
	if options.Timeout != 0 {
		args["x-window-timeout"] = options.Timeout.Milliseconds()
	}
	deliveries, err := channel.Consume(queue, options.Tag, options.AutoAck, options.Exclusive, false, false, args)
	if err != nil {
		return nil, fmt.Errorf("window: consume %q: %w", queue, err)
	}
	c := &Consumer{
		channel:  channel,
		options:  options,
		refill:   make(chan struct{}, 1),
		done:     make(chan struct{}),
		reported: update{window: int64(options.Size)},
	}
	go c.run(deliveries)
	return c, nil
}

// Tag returns the consumer tag.
func (c *Consumer) Tag() string { return c.options.Tag }

// Receive returns the next message, waiting for one if need be. Unless AutoAck
// is set, the caller acknowledges it as usual. Once the consumer has ended and
// nothing waits, the error wraps ErrClosed.
func (c *Consumer) Receive(ctx context.Context) (amqp.Delivery, error) {
	for ctx.Err() == nil {
		d, changed, err := c.take()
		if changed == nil {
			return d, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return amqp.Delivery{}, ctx.Err()
}

// take returns a message, the final error, or a channel to wait on.
func (c *Consumer) take() (d amqp.Delivery, changed <-chan struct{}, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		if c.err != nil {
			return d, nil, c.err
		}
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		return d, c.changed, nil
	}
	d, c.waiting[0] = c.waiting[0], amqp.Delivery{}
	c.waiting = c.waiting[1:]
	if c.wantsRefill() {
		select {
		case c.refill <- struct{}{}:
		default:
		}
	}
	return d, nil, nil
}

// Stop shuts the window. Receive still returns the messages that have arrived
// or are on their way.
func (c *Consumer) Stop() error { return c.setStopped(true) }

// Start reopens the window after Stop.
func (c *Consumer) Start() error { return c.setStopped(false) }

func (c *Consumer) setStopped(stopped bool) error {
	c.mu.Lock()
	c.stopped = stopped
	c.mu.Unlock()
	return c.report()
}

// Close cancels the subscription and requeues the messages that Receive has not
// returned. With AutoAck they cannot go back, so Receive goes on returning them.
// The channel stays open, and messages already taken can still be acknowledged.
func (c *Consumer) Close() error {
	c.sending.Lock()
	c.mu.Lock()
	cancel := !c.closing
	c.closing = true
	c.mu.Unlock()
	c.sending.Unlock()

	if cancel {
		if err := c.channel.Cancel(c.options.Tag, false); err != nil && !c.channel.IsClosed() {
			return fmt.Errorf("window: cancel: %w", err)
		}
	}
	<-c.done
	if c.options.AutoAck {
		return nil
	}
	c.mu.Lock()
	untaken := c.waiting
	c.waiting = nil
	c.mu.Unlock()
	for _, d := range untaken {
		if err := d.Reject(true); err != nil && !c.channel.IsClosed() {
			return fmt.Errorf("window: requeue: %w", err)
		}
	}
	return nil
}
