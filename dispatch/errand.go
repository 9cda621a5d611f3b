package dispatch

import (
	"bytes"
	"context"
	"errors"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/internal/wait"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
)

// errand is a client with one channel and no socket, which does one job for an operator.
type errand struct {
	*Channel
	ctx     context.Context
	cancel  context.CancelCauseFunc
	woken   wait.Bell
	maxBody int

	confirmed, refused bool
	messages           []status.Message
	stream             *Stream
}

func (b *Broker) runErrand(ctx context.Context, user, vhost string, job func(*errand) error) error {
	e := &errand{woken: wait.NewBell()}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	defer e.cancel(nil)
	c, err := b.Connect(Identity{User: user, Vhost: vhost, CancelNotify: true}, e)
	if err != nil {
		return err
	}
	e.Channel = c.Channel(e.woken.Ring)
	if err := job(e); err != nil {
		_ = c.Close(e.ctx, queue.Restore)
		return err
	}
	return c.Close(e.ctx, queue.Restore)
}

// drainUntil plays the connection's writer.
func (e *errand) drainUntil(done func() bool) error {
	for e.Drain(e); !done(); e.Drain(e) {
		if err := await(e.ctx, e.woken); err != nil {
			return err
		}
	}
	return nil
}

func (e *errand) Evict(err *catalog.Error)  { e.cancel(err) }
func (e *errand) Failed(err *catalog.Error) { e.cancel(err) }
func (e *errand) Blocked(reason string) {
	e.cancel(errors.New("the message is not confirmed, and waits until an alarm clears: " + reason))
}
func (*errand) Unblocked()                     {}
func (*errand) Committed()                     {}
func (*errand) Cancelled(string)               {}
func (*errand) Full() bool                     { return false }
func (e *errand) Confirm(_ uint64, _, ok bool) { e.confirmed, e.refused = true, !ok }

func (e *errand) Deliver(d *Delivery) bool {
	m := describe(&d.Message, e.maxBody)
	m.ID, m.Size, m.Redelivered, m.Returns, m.Left = d.Tag, d.Size, d.Redelivered, d.Returns, d.Left
	e.messages, e.stream = append(e.messages, m), d.Stream
	return true
}

func describe(m *message.Message, maxBody int) status.Message {
	return status.Message{
		Exchange: bytes.Clone(m.Exchange), Key: bytes.Clone(m.Key), Properties: bytes.Clone(m.Properties),
		Body: bytes.Clone(m.Body[:min(len(m.Body), maxBody)]),
	}
}

// Publish publishes one message as a user, and waits for its confirm.
func (b *Broker) Publish(ctx context.Context, user, vhost string, m *message.Message) (routed bool, err error) {
	err = b.runErrand(ctx, user, vhost, func(e *errand) (err error) {
		if err = e.Channel.Confirm(); err == nil {
			routed, err = e.Publish(e.ctx, m, nil)
		}
		if err == nil {
			err = e.client.Flush(e.ctx)
		}
		if err == nil {
			err = e.drainUntil(func() bool { return e.confirmed })
		}
		if err == nil && e.refused {
			err = catalog.Errorf(catalog.PreconditionFailed, "a full queue refused the message")
		}
		return err
	})
	return routed, err
}

// fetchBytes is the size after which Fetch takes no more messages.
const fetchBytes = 32 << 20

// Fetch takes up to count messages as a user, with bodies cut to maxBody, and then passes a verdict on them.
func (b *Broker) Fetch(ctx context.Context, user string, q *catalog.Queue, count, maxBody int, then queue.Verdict) (messages []status.Message, err error) {
	err = b.runErrand(ctx, user, q.Vhost, func(e *errand) error {
		if err := e.client.Permit(catalog.Read, "queue", q.Name); err != nil {
			return err
		}
		if err := q.CheckOwner(e.client.owner); err != nil {
			return err
		}
		e.maxBody = maxBody
		for size := 0; len(e.messages) < count && size < fetchBytes; {
			m, err := e.fetchOne(q)
			if err != nil {
				return err
			} else if m == nil {
				break
			}
			size += len(m.Body) + len(m.Properties)
		}
		messages = e.messages
		return e.Settle(span.Of(0, 1), true, then)
	})
	return messages, err
}

func (e *errand) fetchOne(q *catalog.Queue) (*status.Message, error) {
	n := len(e.messages)
	if found, err := e.Get(e.ctx, q, false); !found {
		return nil, err
	}
	if err := e.drainUntil(func() bool { return len(e.messages) > n }); err != nil {
		return nil, err
	}
	m := &e.messages[n]
	for int64(len(m.Body)) < min(m.Size, int64(e.maxBody)) {
		piece, err := e.stream.Next(e.ctx)
		if err != nil {
			return nil, err
		}
		m.Body = append(m.Body, piece[:min(len(piece), e.maxBody-len(m.Body))]...)
	}
	return m, nil
}
