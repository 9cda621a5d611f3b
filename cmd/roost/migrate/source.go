package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/remote"
)

const (
	consumerTag  = "roost-migrate"
	inequivalent = "PRECONDITION_FAILED - inequivalent arg "
	// lull is how long a batch waits for another message.
	lull = 100 * time.Millisecond
	// stallLimit is how long the source may have messages and deliver none.
	stallLimit = 15 * time.Second
)

var errInterrupted = errors.New("interrupted")

// reader takes messages from a queue at the source, unacked.
type reader struct {
	*remote.Channel
	queue string
	// deliveries is nil for a queue that may be auto-delete, which is read with basic.get:
	// a consumer that stopped early would delete it, and all that was left in it.
	deliveries <-chan amqp.Delivery
}

func newReader(source *amqp.Connection, q *queue, prefetch int) (*reader, error) {
	ch, err := remote.OpenChannel(source)
	if err != nil {
		return nil, err
	}
	r := &reader{Channel: ch, queue: q.Name}
	if !outlivesConsumers(source, q.Name) {
		return r, nil
	}
	if err = ch.Qos(prefetch, 0, false); err == nil {
		r.deliveries, err = ch.Consume(q.Name, consumerTag, false, false, false, false, nil)
	}
	return r, ch.Explain(err)
}

// outlivesConsumers reports whether a queue is known not to be auto-delete. AMQP
// tells that only in refusing a declare that says otherwise. Brokers compare durability first.
func outlivesConsumers(source *amqp.Connection, name string) bool {
	for _, durable := range []bool{true, false} {
		ch, err := source.Channel()
		if err != nil {
			return false
		}
		_, err = ch.QueueDeclare(name, durable, true, false, false, nil)
		_ = ch.Close() // A refusal has closed it.
		refusal, ok := errors.AsType[*amqp.Error](err)
		if !ok {
			return false
		}
		if !strings.HasPrefix(refusal.Reason, inequivalent+"'durable'") {
			return strings.HasPrefix(refusal.Reason, inequivalent+"'auto_delete'")
		}
	}
	return false
}

// finish returns once the source has the acks. RabbitMQ's quorum queues drop the
// last acks of a channel that simply closes, but not those ahead of a cancel.
func (r *reader) finish() (err error) {
	if r.deliveries != nil {
		err = r.Explain(r.Cancel(consumerTag, false))
	}
	return cmp.Or(err, remote.Plain(r.Close()))
}

// next returns nil if no message comes soon.
func (r *reader) next() (*amqp.Delivery, error) {
	if r.deliveries == nil {
		d, ok, err := r.Get(r.queue, false)
		if !ok {
			return nil, r.Explain(err)
		}
		return &d, nil
	}
	select {
	case d, ok := <-r.deliveries:
		if !ok {
			return nil, r.Explain(errors.New("the consumer was cancelled"))
		}
		return &d, nil
	case <-time.After(lull):
		return nil, nil
	}
}

// await returns nil once the queue is empty, as it is early when messages expire or others consume them.
func (r *reader) await(ctx context.Context) (*amqp.Delivery, error) {
	for start, empty := time.Now(), false; ctx.Err() == nil; {
		// It looks once more after a count of zero, for messages that were on their way.
		if d, err := r.next(); d != nil || err != nil || empty {
			return d, err
		}
		state, err := r.QueueDeclarePassive(r.queue, false, false, false, false, nil)
		if err != nil {
			return nil, r.Explain(err)
		}
		if empty = state.Messages == 0; !empty && time.Since(start) > stallLimit {
			return nil, fmt.Errorf("messages wait, but none came for %v: stop the queue's other consumers", stallLimit)
		}
	}
	return nil, errInterrupted
}
