package amqp

import (
	"context"
	"sync/atomic"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// channel is one AMQP channel. Its fields are the reader's, unless they say otherwise.
type channel struct {
	*dispatch.Channel
	conn   *conn
	number uint16

	content       content
	acks          span.Range // Read one by one, and not yet passed on.
	lastQueue     string
	transactional bool
	returns       []byte // Frames that wait for the transaction's commit.

	closing  atomic.Bool // channel.close has been sent.
	ready    bool        // Needs output.readyMu.
	finished bool        // Needs output.mu.
}

// reply answers a method, unless the client asked for no answer.
func (ch *channel) reply(noWait bool, m wire.Method) error {
	if noWait || ch.closing.Load() {
		return nil
	}
	return ch.conn.out.send(ch.number, m)
}

func (ch *channel) frame(f wire.Frame) error {
	if ch.closing.Load() {
		return ch.frameWhileClosing(f)
	}
	switch want := ch.content.awaits; {
	case f.Type == wire.FrameHeader && want == wire.FrameHeader:
		return ch.header(f.Payload)
	case f.Type == wire.FrameBody && want == wire.FrameBody:
		return ch.body(f.Payload)
	case f.Type != wire.FrameMethod || want != 0:
		return catalog.Errorf(catalog.UnexpectedFrame, "expected a %s frame, got a %s frame", frameName(want), frameName(f.Type))
	}
	switch ch.conn.cause = wire.PeekID(f.Payload); ch.conn.cause {
	case wire.IDBasicPublish:
		return ch.publish(f.Payload)
	case wire.IDBasicAck:
		return ch.ack(f.Payload)
	default:
	}

	// Whatever else comes takes effect after the publishes and acks before it.
	if err := ch.conn.flush(); err != nil {
		return err
	} else if ch.closing.Load() {
		return ch.frameWhileClosing(f)
	}
	m, err := ch.conn.parse(f)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ch.conn.ctx, methodTimeout, errUnavailable)
	defer cancel()
	return ch.method(ctx, m)
}

func frameName(t wire.FrameType) string {
	switch t {
	case wire.FrameHeader:
		return "content header"
	case wire.FrameBody:
		return "content body"
	case wire.FrameHeartbeat:
		return "heartbeat"
	default:
		return "method"
	}
}

func (ch *channel) method(ctx context.Context, m wire.Method) error {
	switch m.ID().Class() {
	case wire.ClassExchange:
		return ch.exchangeMethod(ctx, m)
	case wire.ClassQueue:
		return ch.queueMethod(ctx, m)
	case wire.ClassBasic:
		return ch.basicMethod(ctx, m)
	case wire.ClassTx:
		return ch.txMethod(m)
	}
	switch m := m.(type) {
	case *wire.ChannelOpen:
		return catalog.Errorf(catalog.ChannelError, "second 'channel.open' seen")
	case *wire.ChannelClose:
		return ch.close(ctx, true)
	case *wire.ChannelFlow:
		if !m.Active { // No delivery may follow the answer, or precede it when they resume.
			ch.Flow(false)
		} else {
			defer ch.Flow(true)
		}
		return ch.reply(false, &wire.ChannelFlowOK{Active: m.Active})
	case *wire.ConfirmSelect:
		if err := ch.Confirm(); err != nil {
			return err
		}
		return ch.reply(m.NoWait, &wire.ConfirmSelectOK{})
	case *wire.AccessRequest:
		return ch.reply(false, &wire.AccessRequestOK{Ticket: 1})
	}
	return unexpected(m)
}

func unexpected(m wire.Method) error {
	return catalog.Errorf(catalog.CommandInvalid, "unexpected method %s", m.ID())
}

func (ch *channel) txMethod(m wire.Method) error {
	returns := ch.returns
	switch m.(type) {
	case *wire.TxSelect:
		if err := ch.Transact(); err != nil {
			return err
		}
		ch.transactional = true
		return ch.reply(false, &wire.TxSelectOK{})
	case *wire.TxRollback:
		if err := ch.Rollback(); err != nil {
			return err
		}
		ch.returns, ch.conn.incomplete = nil, ch.conn.incomplete-len(returns)
		return ch.reply(false, &wire.TxRollbackOK{})
	case *wire.TxCommit:
		if ch.returns, ch.conn.incomplete = nil, ch.conn.incomplete-len(returns); len(returns) > 0 {
			if err := ch.conn.out.add(func(buf []byte) []byte { return append(buf, returns...) }); err != nil {
				return err
			}
		}
		return ch.Commit(ch.conn.ctx) // An alarm may hold it for any time.
	}
	return unexpected(m)
}

// ack gathers consecutive single acks, so that they cost what one does.
func (ch *channel) ack(payload []byte) error {
	var m wire.BasicAck
	if err := m.Parse(payload); err != nil {
		return frameError(err)
	}
	tag := span.Of(m.DeliveryTag, 1)
	switch {
	case !m.Multiple && !tag.Empty() && !ch.acks.Empty() && ch.acks.End == tag.Start:
		ch.acks.End = tag.End
		return nil
	case ch.acks.Empty():
		ch.conn.acked = append(ch.conn.acked, ch)
	default:
		if err := ch.flushAcks(); err != nil {
			return err
		}
	}
	if m.Multiple || tag.Empty() {
		return ch.Settle(tag, m.Multiple, queue.Ack)
	}
	ch.acks = tag
	return nil
}

func (ch *channel) flushAcks() error {
	acks := ch.acks
	if ch.acks = (span.Range{}); acks.Empty() {
		return nil
	}
	return ch.Settle(acks, false, queue.Ack)
}

// fail closes the channel for an error, and returns the error if it is the connection's instead.
func (ch *channel) fail(err error) error {
	c := ch.conn
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	refusal := refusalOf(err)
	if wire.ReplyCode(refusal.Code).ClosesConnection() {
		return refusal
	}
	_ = ch.flushAcks() // Only the first error is reported.
	ctx, cancel := context.WithTimeoutCause(c.ctx, methodTimeout, errUnavailable)
	defer cancel()
	if err := ch.release(ctx); err != nil {
		return refusalOf(err)
	}
	return c.out.add(func([]byte) []byte {
		(*sink)(ch).refuse(refusal, c.cause)
		return c.out.buf
	})
}

// release gives back all that the channel holds, and queues its last confirms.
func (ch *channel) release(ctx context.Context) error {
	ch.discardContent()
	ch.returns, ch.conn.incomplete = nil, ch.conn.incomplete-len(ch.returns)
	err := ch.Close(ctx)
	ch.conn.out.finish(ch)
	return err
}

func (ch *channel) frameWhileClosing(f wire.Frame) error {
	id := wire.PeekID(f.Payload)
	if f.Type != wire.FrameMethod || id != wire.IDChannelClose && id != wire.IDChannelCloseOK {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ch.conn.ctx, methodTimeout, errUnavailable)
	defer cancel()
	return ch.close(ctx, id == wire.IDChannelClose)
}

// close frees the channel's number, and answers if the client asked for the close.
func (ch *channel) close(ctx context.Context, answer bool) error {
	if err := ch.release(ctx); err != nil {
		return err
	}
	c := ch.conn
	c.mu.Lock()
	delete(c.channels, ch.number)
	c.mu.Unlock()
	if c.recent = nil; !answer {
		return nil
	}
	return c.out.send(ch.number, &wire.ChannelCloseOK{})
}
