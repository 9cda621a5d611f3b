package amqp

import (
	"errors"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch"
	"github.com/roostmq/roost/queue/message"
)

const (
	// maxIncompleteBytes bounds what a connection has sent of messages that are not yet whole.
	maxIncompleteBytes = 2 * dispatch.MaxBodyBytes
	// keptHeadBytes is the most scratch space that an idle channel keeps.
	keptHeadBytes = 4 << 10
)

// content is the message that a channel is receiving.
type content struct {
	awaits    wire.FrameType // 0 between messages.
	mandatory bool
	// head has the exchange, the key and the properties, copied because they may come in different reads.
	head           []byte
	keyAt, propsAt int
	size           int
	body           *dispatch.Body // Set unless the body comes in one frame.
	bytes          int            // Its part of conn.incomplete.
}

func (ch *channel) publish(payload []byte) error {
	var m wire.BasicPublish
	if err := m.Parse(payload); err != nil {
		return frameError(err)
	}
	if m.Immediate {
		return catalog.Errorf(catalog.NotImplemented, "immediate=true")
	}
	c := &ch.content
	c.head = append(append(c.head[:0], m.Exchange...), m.Key...)
	c.awaits, c.mandatory, c.keyAt, c.propsAt = wire.FrameHeader, m.Mandatory, len(m.Exchange), len(c.head)
	return nil
}

func (ch *channel) header(payload []byte) error {
	size, properties, err := wire.ParseHeader(payload)
	switch {
	case err == nil:
	case errors.Is(err, wire.ErrHeaderClass):
		return catalog.Errorf(catalog.UnexpectedFrame, "%v", err)
	default:
		return frameError(err)
	}
	if size > dispatch.MaxBodyBytes {
		ch.conn.cause = wire.IDBasicPublish
		return catalog.Errorf(catalog.PreconditionFailed, "message size %d is larger than max size %d", size, dispatch.MaxBodyBytes)
	}
	c := &ch.content
	if c.head, c.awaits, c.size = append(c.head, properties...), wire.FrameBody, int(size); size == 0 {
		return ch.complete(nil)
	}
	return ch.grow(len(properties))
}

func (ch *channel) grow(bytes int) error {
	ch.content.bytes += bytes
	if ch.conn.incomplete += bytes; ch.conn.incomplete > maxIncompleteBytes {
		return catalog.Errorf(catalog.ResourceError, "more than %d MiB of unfinished messages on one connection", maxIncompleteBytes>>20)
	}
	return nil
}

func (ch *channel) body(piece []byte) error {
	c := &ch.content
	if c.body == nil {
		if len(piece) == c.size {
			return ch.complete(piece)
		}
		c.body = ch.conn.client.NewBody(c.size)
	}
	if len(piece) > c.body.Missing() {
		return catalog.Errorf(catalog.FrameError, "the body is longer than the %d bytes that its header states", c.size)
	}
	if err := c.body.Append(ch.conn.ctx, piece); err != nil {
		return err
	}
	if c.body.Missing() == 0 {
		return ch.complete(nil)
	}
	return ch.grow(len(piece))
}

func (ch *channel) complete(body []byte) error {
	c := &ch.content
	var m message.Message
	m.Exchange, m.Key, m.Properties, m.Body = c.head[:c.keyAt], c.head[c.keyAt:c.propsAt], c.head[c.propsAt:], body
	large := c.body
	c.body, ch.conn.cause = nil, wire.IDBasicPublish
	ch.discardContent()
	routed, err := ch.Publish(ch.conn.ctx, &m, large)
	if err != nil || routed || !c.mandatory {
		return err
	}
	if large != nil {
		m.Body = large.Bytes()
	}
	return ch.sendBack(m)
}

// sendBack returns an unroutable message. It goes before the message's confirm, which waits for the next flush.
func (ch *channel) sendBack(m message.Message) error {
	encode := func(buf []byte) []byte {
		r := wire.BasicReturn{Code: wire.NoRoute, Text: wire.NoRoute.String(), Exchange: m.Exchange, Key: m.Key}
		return wire.AppendContent(r.Append(buf, ch.number), ch.number, m.Properties, m.Body, ch.conn.about.FrameMax)
	}
	if !ch.transactional {
		return ch.conn.out.add(encode)
	}
	before := len(ch.returns)
	ch.returns = encode(ch.returns)
	ch.conn.incomplete += len(ch.returns) - before
	return ch.grow(0)
}

func (ch *channel) discardContent() {
	c := &ch.content
	if c.body != nil {
		c.body.Discard()
	}
	if cap(c.head) > keptHeadBytes {
		c.head = nil
	}
	ch.conn.incomplete -= c.bytes
	c.awaits, c.body, c.bytes = 0, nil, 0
}
