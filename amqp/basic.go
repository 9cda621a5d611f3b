package amqp

import (
	"context"
	"crypto/rand"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

func (ch *channel) basicMethod(ctx context.Context, m wire.Method) error {
	switch m := m.(type) {
	case *wire.BasicQos:
		ch.Prefetch(queue.Tally{Count: int64(m.PrefetchCount), Bytes: int64(m.PrefetchSize)}, m.Global)
		return ch.reply(false, &wire.BasicQosOK{})
	case *wire.BasicConsume:
		return ch.consume(ctx, m)
	case *wire.BasicCancel:
		if err := ch.Cancel(ctx, m.ConsumerTag); err != nil {
			return err
		}
		return ch.reply(m.NoWait, &wire.BasicCancelOK{ConsumerTag: m.ConsumerTag})
	case *wire.BasicCancelOK: // Some clients answer the broker's cancel.
		return nil
	case *wire.BasicGet:
		return ch.get(ctx, m)
	case *wire.BasicNack:
		return ch.Settle(span.Of(m.DeliveryTag, 1), m.Multiple, refusalVerdict(m.Requeue))
	case *wire.BasicReject:
		return ch.Settle(span.Of(m.DeliveryTag, 1), false, refusalVerdict(m.Requeue))
	case *wire.BasicRecover:
		return ch.recover(m.Requeue, false)
	case *wire.BasicRecoverAsync:
		return ch.recover(m.Requeue, true)
	}
	return unexpected(m)
}

func refusalVerdict(requeue bool) queue.Verdict {
	if requeue {
		return queue.Requeue
	}
	return queue.Reject
}

func (ch *channel) recover(requeue, noWait bool) error {
	if !requeue {
		return catalog.Errorf(catalog.NotImplemented, "requeue=false")
	}
	ch.Recover()
	return ch.reply(noWait, &wire.BasicRecoverOK{})
}

func (ch *channel) consume(ctx context.Context, m *wire.BasicConsume) error {
	s := dispatch.Subscription{Tag: m.ConsumerTag, NoAck: m.NoAck, Exclusive: m.Exclusive, Args: m.Args}
	if s.Tag == "" {
		s.Tag = "amq.ctag-" + rand.Text()
	}
	if err := ch.subscribe(ctx, m.Queue, s); err != nil {
		return err
	}
	defer ch.Start(s.Tag)
	return ch.reply(m.NoWait, &wire.BasicConsumeOK{ConsumerTag: s.Tag})
}

func (ch *channel) subscribe(ctx context.Context, name string, s dispatch.Subscription) error {
	if name == dispatch.ReplyToQueue || name == "" && ch.lastQueue == dispatch.ReplyToQueue {
		return ch.ConsumeReplies(s)
	}
	q, err := ch.useQueue(name, catalog.Read)
	if err != nil {
		return err
	}
	return ch.Consume(ctx, q, s)
}

func (ch *channel) get(ctx context.Context, m *wire.BasicGet) error {
	q, err := ch.useQueue(m.Queue, catalog.Read)
	if err != nil {
		return err
	}
	found, err := ch.Get(ctx, q, m.NoAck)
	if err != nil {
		return err
	}
	return ch.reply(found, &wire.BasicGetEmpty{})
}
