package window

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const flowExchange = "amq.flow"

// reportDelay is the longest that an arrival goes unreported. Waiting this long
// lets one update cover a burst.
const reportDelay = 10 * time.Millisecond

// update lets the broker deliver until it has sent received+window messages in all.
type update struct{ received, window int64 }

func (u update) limit() int64 { return u.received + u.window }

// current is the update that describes the consumer now. mu is held.
func (c *Consumer) current() update {
	if c.stopped {
		return update{received: c.received}
	}
	return update{c.received, int64(max(0, c.options.Size-len(c.waiting)))}
}

// wantsRefill reports whether half the window can be given back. mu is held.
func (c *Consumer) wantsRefill() bool {
	return !c.stopped && 2*(c.current().limit()-c.reported.limit()) >= int64(c.options.Size)
}

// report tells the broker of any change since the last update.
func (c *Consumer) report() error {
	c.sending.Lock()
	defer c.sending.Unlock()

	c.mu.Lock()
	now, before, closing := c.current(), c.reported, c.closing
	c.reported = now
	c.mu.Unlock()
	if closing {
		return ErrClosed
	}
	if now == before {
		return nil
	}
	headers := amqp.Table{"received": now.received, "window": now.window}
	if err := c.channel.Publish(flowExchange, c.options.Tag, false, false, amqp.Publishing{Headers: headers}); err != nil {
		return fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return nil
}

// run moves arrivals to waiting, and sends updates, until deliveries closes.
// A publish fails only when the channel is going, and that closes deliveries.
func (c *Consumer) run(deliveries <-chan amqp.Delivery) {
	defer close(c.done)
	delay := reportDelay
	if c.options.Timeout != 0 {
		delay = min(delay, c.options.Timeout/4)
	}
	var due <-chan time.Time
	for {
		select {
		case d, ok := <-deliveries:
			if !ok {
				c.end()
				return
			}
			c.arrive(d)
			if due == nil {
				due = time.After(delay)
			}
		case <-due:
			due = nil
			_ = c.report()
		case <-c.refill:
			_ = c.report()
		}
	}
}

func (c *Consumer) arrive(d amqp.Delivery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received++
	c.waiting = append(c.waiting, d)
	c.wake()
}

func (c *Consumer) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closing, c.err = true, ErrClosed
	if c.channel.IsClosed() && !c.options.AutoAck {
		c.waiting = nil // The broker has taken them back, and will deliver them again.
	}
	c.wake()
}

func (c *Consumer) wake() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}
