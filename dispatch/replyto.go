package dispatch

import (
	"bytes"
	"context"
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/queue/message"
)

// ReplyToQueue is the pseudo-queue of direct reply-to. Its messages are stored nowhere.
const ReplyToQueue = "amq.rabbitmq.reply-to"

const (
	// An address goes on with the consumer's node and a secret.
	replyAddressPrefix = ReplyToQueue + "."
	directReplyCall    = "direct-reply"
	// maxReplyBytes is how much may wait for a socket before further replies are dropped.
	maxReplyBytes = 16 << 20
)

// ConsumeReplies subscribes to ReplyToQueue. The caller then calls Start.
func (ch *Channel) ConsumeReplies(sub Subscription) error {
	if !sub.NoAck {
		return catalog.Errorf(catalog.PreconditionFailed, "reply consumer cannot acknowledge")
	}
	s := ch.client.session
	c := &consumer{Subscription: sub, channel: ch, answered: true, gone: make(chan struct{})}
	ch.mu.Lock()
	defer ch.unlock(flushing)
	if ch.replyTo != "" {
		return catalog.Errorf(catalog.PreconditionFailed, "reply consumer already set")
	}
	if err := ch.add(c); err != nil {
		return err
	}
	ch.replyTo = replyAddressPrefix + s.Node.String() + "." + rand.Text()
	s.replyTo.Store(ch.replyTo, c)
	return nil
}

func (ch *Channel) stopDirectReplies() {
	ch.client.session.replyTo.Delete(ch.replyTo)
	ch.replyTo = ""
}

// addressReply puts the channel's address in a request.
func (ch *Channel) addressReply(it *item, p *message.Properties) error {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.replyTo == "" {
		return catalog.Errorf(catalog.PreconditionFailed, "fast reply consumer does not exist")
	}
	p.ReplyTo = []byte(ch.replyTo)
	it.Properties = p.Append(nil)
	return nil
}

// IsReplyAddress reports whether a queue name is a direct reply-to address.
func IsReplyAddress(name string) bool { return strings.HasPrefix(name, replyAddressPrefix) }

// replyNode finds the node in an address, if it is a serving one.
func (b *Broker) replyNode(address string) (catalog.NodeID, bool) {
	hex, _, _ := strings.Cut(address[len(replyAddressPrefix):], ".")
	id, err := strconv.ParseUint(hex, 16, 64)
	n := b.View().Node(catalog.NodeID(id))
	return catalog.NodeID(id), err == nil && n != nil && n.Serving
}

// ReplyConsumerExists reports whether replies to an address can still be delivered.
func (c *Client) ReplyConsumerExists(ctx context.Context, address string) bool {
	return c.callReplyNode(ctx, address, c.encodeReply(nil, address).B)
}

func (c *Client) encodeReply(b []byte, address string) codec.Writer {
	w := codec.Writer{B: b}
	w.Bytes([]byte(c.Vhost))
	w.Bytes([]byte(address))
	return w
}

func (c *Client) callReplyNode(ctx context.Context, address string, req []byte) (found bool) {
	b := c.broker
	var answer []byte
	if to, ok := b.replyNode(address); to == b.self {
		answer, _ = b.serveDirectReply(ctx, to, req)
	} else if ok {
		answer, _ = b.node.Call(ctx, to, directReplyCall, req)
	}
	return len(answer) > 0
}

// directReply is a message for a reply address, encoded for the consumer's node.
type directReply struct {
	address string
	msg     []byte
}

// publishReply sends a direct reply, or keeps it for the transaction's commit.
// It reports false if the address names no serving node.
func (ch *Channel) publishReply(ctx context.Context, it *item) (routed bool) {
	c, m, r := ch.client, it.Message, directReply{address: string(it.Key)}
	if _, ok := c.broker.replyNode(r.address); !ok {
		return false
	}
	if it.large != nil {
		m.Body = it.large.Bytes()
	}
	if mayHaveBCC(m.Properties) {
		m.Properties = shownProperties(m.Properties, 0)
	}
	w := c.encodeReply(append(proto.Envelope{}.Append(nil), byte(proto.KindDirectReply)), r.address)
	if r.msg = message.Append(w.B, &m); ch.tx != nil {
		ch.tx.replies, ch.tx.replyBytes = append(ch.tx.replies, r), ch.tx.replyBytes+len(r.address)+len(r.msg)
	} else {
		c.sendDirectReplies(ctx, r)
	}
	return true
}

// sendDirectReplies passes messages straight to their consumers, at most once.
func (c *Client) sendDirectReplies(ctx context.Context, replies ...directReply) {
	for _, r := range replies {
		if len(r.msg) > inlineBytes { // A call holds the sender back, where a send would pile up.
			c.callReplyNode(ctx, r.address, r.msg[proto.EnvelopeSize+1:])
		} else if to, ok := c.broker.replyNode(r.address); ok {
			c.broker.send(to, r.msg)
		}
	}
}

// serveDirectReply delivers the message in req, if it has one. The answer is empty if there is no such consumer.
func (b *Broker) serveDirectReply(_ context.Context, _ catalog.NodeID, req []byte) ([]byte, error) {
	r := codec.Reader{B: req}
	vhost, address, s := r.Bytes(), r.Bytes(), b.session.Load()
	if s == nil || r.Err() != nil {
		return nil, r.Err()
	}
	found, _ := s.replyTo.Load(string(address))
	c, ok := found.(*consumer)
	if !ok || c.channel.client.Vhost != string(vhost) {
		return nil, nil
	}
	if r.More() {
		m := &message.Message{}
		if _, err := message.Parse(bytes.Clone(r.B), m); err != nil {
			return nil, err
		}
		ch := c.channel
		ch.mu.Lock()
		defer ch.unlock(kicking)
		if !c.cancelled && ch.outbox.replyBytes < maxReplyBytes {
			ch.outbox.replyBytes += m.Size()
			ch.push(pending{consumer: c, reply: m})
		}
	}
	return []byte{1}, nil
}

func (ch *Channel) deliverReply(s Sink, p *pending) {
	out := &ch.outbox
	out.delivery = Delivery{Message: *p.reply, Size: int64(len(p.reply.Body)), Tag: ch.ledger.last + 1, Consumer: p.consumer.Tag}
	out.replyBytes -= p.reply.Size()
	if out.pop(); !s.Deliver(&out.delivery) {
		ch.fail(headersTooLarge(&out.delivery))
		return
	}
	ch.ledger.last++
	ch.count(status.Traffic{Delivered: 1})
}
