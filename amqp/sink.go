package amqp

import (
	"math"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch"
)

// sink is a channel as a dispatch.Sink. Its methods run with output.mu held.
type sink channel

func (s *sink) Full() bool { return s.conn.out.full() }

func (s *sink) send(m wire.Method) {
	if o := &s.conn.out; !s.closing.Load() {
		o.buf = wire.AppendMethod(o.buf, s.number, m)
	}
}

func (s *sink) Confirm(tag uint64, multiple, ok bool) {
	if o := &s.conn.out; !ok {
		s.send(&wire.BasicNack{DeliveryTag: tag, Multiple: multiple})
	} else if !s.closing.Load() {
		o.buf = (&wire.BasicAck{DeliveryTag: tag, Multiple: multiple}).Append(o.buf, s.number)
	}
}

func (s *sink) Committed() { s.send(&wire.TxCommitOK{}) }

func (s *sink) Cancelled(tag string) { s.send(&wire.BasicCancel{ConsumerTag: tag, NoWait: true}) }

func (s *sink) Failed(err *catalog.Error) {
	if wire.ReplyCode(err.Code).ClosesConnection() {
		s.conn.Evict(err)
	} else {
		s.refuse(err, 0)
	}
}

// refuse sends channel.close, unless it has been sent.
func (s *sink) refuse(err *catalog.Error, cause wire.MethodID) {
	if c := s.conn; !s.closing.Load() {
		c.server.Logger.Info("channel closed", "connection", c.about.Name, "user", c.about.User, "channel", s.number, "reason", err.Text)
		s.send(&wire.ChannelClose{Code: wire.ReplyCode(err.Code), Text: replyText(err), Cause: cause})
		s.closing.Store(true)
	}
}

func (s *sink) Deliver(d *dispatch.Delivery) bool {
	o := &s.conn.out
	if wire.HeaderOverhead+len(d.Properties) > o.frameMax {
		return false
	}
	if d.Get {
		m := wire.BasicGetOK{DeliveryTag: d.Tag, Redelivered: d.Redelivered, Exchange: d.Exchange, Key: d.Key, Messages: count32(d.Left)}
		o.buf = m.Append(o.buf, s.number)
	} else {
		m := wire.BasicDeliver{ConsumerTag: d.Consumer, DeliveryTag: d.Tag, Redelivered: d.Redelivered, Exchange: d.Exchange, Key: d.Key}
		o.buf = m.Append(o.buf, s.number)
	}
	o.buf = wire.AppendBody(wire.AppendHeader(o.buf, s.number, uint64(d.Size), d.Properties), s.number, d.Body, o.frameMax)
	if d.Stream != nil {
		o.large = &largeBody{d.Stream, s.number, len(o.buf)}
	}
	return true
}

func count32(n int64) uint32 { return uint32(min(n, math.MaxUint32)) }
