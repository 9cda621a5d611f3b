package migrate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/remote"
)

// move carries one queue's messages. It takes as many as waited when it began,
// so it ends even if publishers go on, or if both sides are the same queue.
type move struct {
	*queue
	batch    int
	progress func(done, total int)

	from *reader
	to   *remote.Publisher
	// sent holds the source's delivery tags of the batch.
	sent []uint64
	// relay is the exchange that keeps routing keys, once it is declared.
	relay string
	// users are the values of user_id that Roost has accepted.
	users map[string]bool
}

func (m *move) run(ctx context.Context, source, target *amqp.Connection) (err error) {
	if err := m.count(source); err != nil || m.Left == 0 {
		return atSource(err)
	}
	if m.to, err = remote.NewPublisher(target); err != nil {
		return err
	}
	defer m.to.Close()
	if m.from, err = newReader(source, m.queue, min(m.batch, m.Left)); err != nil {
		return atSource(err)
	}
	m.users = map[string]bool{"": true}
	if err = m.carry(ctx, m.Left); errors.Is(err, errInterrupted) {
		err = cmp.Or(m.carryPrefetched(), err)
	}
	// Even after a failure, what Roost has confirmed is acked, so that it is not moved twice.
	return cmp.Or(err, m.settle(), atSource(m.from.finish()))
}

func (m *move) recount(source *amqp.Connection) error {
	if m.from == nil {
		return nil
	}
	return atSource(m.count(source))
}

func (m *move) carry(ctx context.Context, total int) error {
	for taken := 0; taken < total; taken++ {
		if ctx.Err() != nil {
			return errInterrupted
		}
		m.progress(taken, total)
		d, err := m.from.next()
		if d == nil && err == nil {
			if err := m.settle(); err != nil {
				return err
			}
			d, err = m.from.await(ctx)
		}
		if d == nil {
			return atSource(err)
		}
		if err := m.forward(d); err != nil {
			return err
		}
	}
	return nil
}

// carryPrefetched leaves the source nothing to take back, which it might put out of order.
func (m *move) carryPrefetched() error {
	if m.from.deliveries == nil {
		return nil
	}
	if err := m.from.Cancel(consumerTag, false); err != nil {
		return atSource(m.from.Explain(err))
	}
	for d := range m.from.deliveries {
		if err := m.forward(&d); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) forward(d *amqp.Delivery) error {
	// A refused user_id closes the channel, which would leave the rest of a
	// batch unconfirmed and so moved twice. Each new one goes alone.
	alone := !m.users[d.UserId]
	if alone {
		if err := m.settle(); err != nil {
			return err
		}
	}
	exchange, err := m.exchangeFor(d)
	if err == nil {
		err = m.to.Send(exchange, d.RoutingKey, amqp.Publishing{
			Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
			Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
			MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
		})
	}
	if err != nil {
		return atTarget(err)
	}
	m.sent, m.users[d.UserId] = append(m.sent, d.DeliveryTag), true
	if alone || len(m.sent) == m.batch {
		return m.settle()
	}
	return nil
}

// exchangeFor returns an exchange that leads to this queue alone, whatever the
// routing key and the CC header say. The key is kept because consumers and
// dead-lettering go by it. The exchange stays for as long as the queue does,
// since some clients retry by publishing to the exchange that a message came from.
func (m *move) exchangeFor(d *amqp.Delivery) (string, error) {
	if d.RoutingKey == m.Name && d.Headers["CC"] == nil && d.Headers["BCC"] == nil {
		return "", nil
	}
	if m.relay != "" {
		return m.relay, nil
	}
	const prefix = "roost.migrated."
	name := prefix + m.Name
	if len(name) > 255 {
		name = fmt.Sprintf("%s%x", prefix, sha256.Sum256([]byte(m.Name)))
	}
	err := m.to.ExchangeDeclare(name, amqp.ExchangeFanout, true, true, false, false, nil)
	if err == nil {
		m.relay, err = name, m.to.QueueBind(m.Name, "", name, false, nil)
	}
	return name, m.to.Explain(err)
}

// settle acks the messages of the batch that are safe in Roost.
func (m *move) settle() error {
	sent := m.sent
	m.sent = nil
	safe, err := m.to.Settle()
	if err == nil && len(sent) > 0 {
		return m.ack(sent[len(sent)-1], len(sent))
	}
	for i, tag := range sent {
		if safe[i] {
			if err := m.ack(tag, 1); err != nil {
				return err
			}
		}
	}
	return atTarget(err)
}

// ack settles the count messages that end with tag.
func (m *move) ack(tag uint64, count int) error {
	if err := m.from.Ack(tag, count > 1); err != nil {
		return atSource(m.from.Explain(err))
	}
	m.Moved, m.Left = m.Moved+count, m.Left-count
	return nil
}

func atSource(err error) error {
	if err == nil || errors.Is(err, errInterrupted) {
		return err
	}
	return fmt.Errorf("at the source: %w", err)
}

func atTarget(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "user_id"):
		return fmt.Errorf("in Roost: %w; add the tag impersonator to your user with `roost users tags`", err)
	}
	return fmt.Errorf("in Roost: %w", err)
}
