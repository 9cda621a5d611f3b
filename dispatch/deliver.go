package dispatch

import (
	"bytes"
	"time"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
	"github.com/roostmq/roost/raftlog"
)

// Sink encodes what a channel has for its client. It must not call the channel, or keep what it is given.
type Sink interface {
	// Full reports whether the sink wants no more deliveries for now.
	Full() bool
	Confirm(tag uint64, multiple, ok bool)
	Committed()
	// Deliver reports false if the message's properties do not fit the client's frames.
	Deliver(d *Delivery) bool
	// Cancelled says that the broker has ended a consumer.
	Cancelled(tag string)
	// Failed says that the broker has closed the channel.
	Failed(err *catalog.Error)
}

// Delivery is a message for a consumer, or the answer to a get.
type Delivery struct {
	message.Message
	// Stream, if it is set, has the body. The sink takes it over by reporting true.
	Stream      *Stream
	Size        int64
	Tag         uint64
	Consumer    string
	Redelivered bool
	Returns     int
	Get         bool
	Left        int64 // For a get, how many messages were still ready.
}

// outbox is what waits for a channel's socket, by reference. It needs Channel.mu.
type outbox struct {
	fifo[pending]
	replyBytes int
	fetching   bool
	fetched    loaded
	delivery   Delivery
}

// pending is a grant, a direct reply, or the notice of a cancel.
type pending struct {
	proto.Grant
	consumer *consumer
	expires  time.Time
	reply    *message.Message
	notice   bool
}

func (ch *Channel) push(p pending) {
	ch.outbox.push(p)
	ch.drainDue = ch.drainDue || p.consumer.started
}

// Drain tells a sink what the channel has for its client, and reports whether
// more is ready. It is for one goroutine at a time: the connection's writer.
func (ch *Channel) Drain(s Sink) (more bool) {
	// Without its lease the node may have been fenced, and others given its messages.
	if !ch.client.broker.node.Leased() || ch.client.session.ctx.Err() != nil {
		return false
	}
	ch.mu.Lock()
	defer ch.unlock(kicking)
	ch.drainConfirms(s)
	if ch.outbox.len() > 0 {
		more = ch.drainOutbox(s)
	}
	if ch.failure != nil {
		s.Failed(ch.failure)
		ch.failure = nil
	}
	return more
}

func (ch *Channel) drainOutbox(s Sink) (more bool) {
	out, now := &ch.outbox, time.Now()
	body := out.fetched
	out.fetched = loaded{}
	var scratch []byte
	defer func() {
		out.delivery = Delivery{}
		pool.Put(scratch)
	}()
	for out.len() > 0 && out.front().consumer.started {
		if s.Full() {
			return true
		}
		switch p := out.front(); {
		case p.notice:
			if ch.client.CancelNotify {
				s.Cancelled(p.consumer.Tag)
			}
			out.pop()
		case p.reply != nil:
			ch.deliverReply(s, p)
		case !p.expires.IsZero() && now.After(p.expires):
			p.consumer.decline(p.IDs, p.Sizes) // The leader will find that they have expired.
			out.pop()
		case body.blobKey == p.blobKey():
			ch.deliver(s, p, body.blob, now)
		default:
			scratch = grow(scratch, int(p.Chunk[0].Length))
			if body = ch.load(p, scratch); body.blob == nil {
				return false
			}
		}
	}
	return false
}

// deliver sends as much of the first grant as the sink takes.
func (ch *Channel) deliver(s Sink, p *pending, blob []byte, now time.Time) {
	c, d := p.consumer, &ch.outbox.delivery
	*d = Delivery{Tag: ch.ledger.last + 1, Consumer: c.Tag, Redelivered: p.Redelivered, Returns: p.Returns, Get: c.get != nil}
	if d.Get {
		d.Left = c.get.left
	}
	if len(p.Chunk) > 1 {
		d.Stream = &Stream{c, d.Tag, p.Chunk[1:]}
	}
	var failure *catalog.Error
	rest, err := message.Skip(blob[raftlog.BlobHeader:], p.Skip)
	n := 0
	for ; err == nil && n < p.IDs.Len() && (n == 0 || !s.Full()); n, d.Tag = n+1, d.Tag+1 {
		if rest, err = message.Parse(rest, &d.Message); err != nil {
			break
		}
		if d.Size = p.Sizes.At(n); p.Returns > 0 || mayHaveBCC(d.Properties) {
			d.Properties = shownProperties(d.Properties, p.Returns)
		}
		if !s.Deliver(d) {
			failure = headersTooLarge(d)
			break
		}
	}
	if err != nil {
		failure = catalog.Errorf(catalog.InternalError, "%v", err)
	}
	if n > 0 {
		ch.record(p, n, now)
	}
	if failure != nil {
		ch.fail(failure)
	}
}

func headersTooLarge(d *Delivery) *catalog.Error {
	return catalog.Errorf(catalog.PreconditionFailed, "the next message has %d bytes of headers and properties, which do not fit this connection's frame-max; it stays in its queue", len(d.Properties))
}

// record moves the first n messages of the first grant from the outbox to the ledger.
func (ch *Channel) record(p *pending, n int, now time.Time) {
	c := p.consumer
	e := entry{
		tags: span.Of(ch.ledger.last+1, n), firstID: p.IDs.Start, sizes: p.Sizes.Slice(0, n),
		consumer: c, ordinal: c.sent, at: now, prompt: p.Prompt,
	}
	t := e.tally(e.tags)
	if c.auto != nil && c.unacked == 0 {
		c.auto.pace.Start(now)
	}
	ch.ledger.last, c.sent, c.unacked, c.passed = e.tags.End-1, c.sent+t.Count, c.unacked+t.Count, c.passed.Plus(t)
	if c.NoAck && len(p.Chunk) == 1 {
		c.settle(e.idsOf(e.tags), t, queue.Ack, p.Prompt)
	} else {
		ch.ledger.add(e)
		ch.watchBy(now.Add(c.patience()))
	}
	traffic := status.Traffic{Delivered: t.Count}
	if p.Redelivered {
		traffic.Redelivered = t.Count
	}
	ch.count(traffic)
	c.touch()
	c.finishGet()
	if p.IDs.Start, p.Skip, p.Sizes = p.IDs.Start+uint64(n), p.Skip+n, p.Sizes.Slice(n, p.IDs.Len()-n); p.IDs.Empty() {
		ch.outbox.pop()
	}
}

// mayHaveBCC spares most messages a walk through their headers.
func mayHaveBCC(properties []byte) bool {
	return properties[0]&byte(message.FlagHeaders>>8) != 0 && bytes.Contains(properties, []byte("\x03"+message.HeaderBCC))
}

// shownProperties hides the BCC header, which is stored for dead-lettering, and adds the delivery count.
func shownProperties(stored []byte, returns int) []byte {
	var p message.Properties
	if p.Parse(stored) != nil {
		return stored
	}
	if p.DeleteHeader(message.HeaderBCC); returns > 0 {
		p.SetHeader("x-delivery-count", int64(returns))
	}
	return p.Append(nil)
}
