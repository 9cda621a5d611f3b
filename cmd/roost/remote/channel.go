package remote

import (
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Channel is an AMQP channel that remembers why it closed.
type Channel struct {
	*amqp.Channel
	closed chan *amqp.Error
	reason error
}

// OpenChannel opens a channel, for use by one goroutine.
func OpenChannel(conn *amqp.Connection) (*Channel, error) {
	ch, err := conn.Channel()
	if err != nil {
		return nil, Plain(err)
	}
	return &Channel{Channel: ch, closed: ch.NotifyClose(make(chan *amqp.Error, 1))}, nil
}

// Explain returns the reason for which the channel closed in place of err, if it has.
func (c *Channel) Explain(err error) error {
	if err != nil && c.reason == nil && c.IsClosed() {
		if reason := <-c.closed; reason != nil {
			c.reason = Plain(reason)
		}
	}
	if err != nil && c.reason != nil {
		return c.reason
	}
	return Plain(err)
}

// The ways in which a broker turns a message down.
var (
	ErrUnroutable = errors.New("no queue took the message")
	ErrNacked     = errors.New("the message was refused: its queue may be full")
)

// MaxBatch is how many messages may be sent between two calls of Settle.
const MaxBatch = 256

// Publisher sends mandatory messages in batches, and learns which are safe.
type Publisher struct {
	*Channel
	returns chan amqp.Return
	pending []*amqp.DeferredConfirmation
}

// NewPublisher opens a channel in confirm mode.
func NewPublisher(conn *amqp.Connection) (*Publisher, error) {
	ch, err := OpenChannel(conn)
	if err != nil {
		return nil, err
	}
	// The library drops a return that finds no room, so there is room for a whole batch.
	p := &Publisher{Channel: ch, returns: ch.NotifyReturn(make(chan amqp.Return, MaxBatch))}
	return p, ch.Explain(ch.Confirm(false))
}

// Send adds a message to the batch.
func (p *Publisher) Send(exchange, key string, message amqp.Publishing) error {
	confirm, err := p.PublishWithDeferredConfirm(exchange, key, true, false, message)
	if err == nil {
		p.pending = append(p.pending, confirm)
	}
	return p.Explain(err)
}

// Pending is the size of the batch.
func (p *Publisher) Pending() int { return len(p.pending) }

// Settle waits for the batch, and reports for each message whether it was
// confirmed and not returned. The error is nil only if all were.
func (p *Publisher) Settle() (safe []bool, err error) {
	safe = make([]bool, len(p.pending))
	for i, confirm := range p.pending {
		if safe[i] = confirm.Wait(); !safe[i] {
			err = ErrNacked
		}
	}
	p.pending = p.pending[:0]
	// A return comes before its confirm, but does not say which message it is.
	if len(p.returns) > 0 {
		clear(safe)
		return safe, ErrUnroutable
	}
	return safe, p.Explain(err)
}
