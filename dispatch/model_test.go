package dispatch

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
)

var modelSeeds = flag.Uint64("model-seeds", 40, "how many seeds the model test runs")

// TestModel drives random clients through leader changes, lost links and fenced
// nodes, and checks each delivery against what its client would know.
func TestModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newModel(newSim(t, seed))
				for range 8 {
					for range 150 {
						m.act()
					}
					m.checkNothingWaits()
				}
				m.checkNothingIsLost()
			})
		})
	}
}

type model struct {
	*sim
	queues    []*modelQueue
	clients   []*modelClient
	publisher *modelClient // One channel publishes everything, so numbers give each queue's order.
	messages  []*modelMessage
	fenced    bool // An ack may have been lost.
	tags      int
}

type modelQueue struct {
	*catalog.Queue
	ordered bool // Only one consumer at a time is served.
	unacked int64
	latest  int // The highest number delivered.
}

type modelMessage struct {
	number           int
	queue            *modelQueue
	size             int64
	delivered, acked bool
	holder           *modelConsumer
}

type modelConsumer struct {
	tag          string
	queue        *modelQueue
	noAck        bool
	limit, held  queue.Tally
	sent, window int64 // The window is negative if it has none.
}

// modelClient is a connection with one channel.
type modelClient struct {
	*model
	*Channel
	node                   int
	busy, woken            atomic.Bool
	room                   int // How many more deliveries its socket takes.
	prefetch, shared, held queue.Tally
	paused                 bool
	consumers              map[string]*modelConsumer
	unacked                map[uint64]*modelMessage
	confirmed              uint64
}

func newModel(s *sim) *model {
	m := &model{sim: s}
	for i, args := range []field.Table{
		nil, {"x-locality": "strict"}, {"x-consumer-max-unacked": int64(2)}, {"x-max-unacked": int64(5)},
		{"x-max-unacked": int64(1)}, {"x-single-active-consumer": true},
	} {
		id := s.write(catalog.DeclareQueue{Vhost: "/", Name: fmt.Sprint(i), Args: args, Group: s.groups[i%simNodes].id}).Queue
		m.queues = append(m.queues, &modelQueue{Queue: s.view.QueueByID(id), ordered: i >= 4})
	}
	m.publisher = m.connect(0)
	m.check(m.publisher.Channel.Confirm())
	for i := range 5 {
		m.clients = append(m.clients, m.connect(i%simNodes))
	}
	return m
}

func (m *model) check(err error) {
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *model) connect(node int) *modelClient {
	c := &modelClient{model: m, node: node, consumers: map[string]*modelConsumer{}, unacked: map[uint64]*modelMessage{}}
	client, err := m.nodes[node].broker.Connect(Identity{User: "u", Vhost: "/", CancelNotify: true}, c)
	m.check(err)
	c.Channel = client.Channel(func() { c.woken.Store(true) })
	m.t.Cleanup(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.watch.stop()
	})
	return c
}

func pick[T any](m *model, from ...T) T { return from[m.rand.IntN(len(from))] }

func (m *model) act() {
	for range m.rand.IntN(6) {
		m.step()
	}
	synctest.Wait()
	i := m.rand.IntN(len(m.clients))
	switch c, roll := m.clients[i], m.rand.IntN(200); {
	case roll < 20:
		m.publish()
	case roll < 24:
		m.elect(pick(m, m.groups[:]...), m.rand.IntN(simNodes))
	case roll < 27:
		m.resetLink(i%simNodes, (i+1)%simNodes)
	case roll < 28 && c.node != 0:
		m.fence(c.node)
	case roll < 35:
		time.Sleep(time.Duration(m.rand.IntN(8)) * time.Millisecond)
	case roll < 95:
		c.drain(1 + m.rand.IntN(8))
	case c.busy.Load():
	case roll < 97:
		c.leave()
		m.clients[i] = m.connect(c.node)
	default:
		c.act()
	}
}

func (m *model) publish() {
	for range 1 + m.rand.IntN(12) {
		msg := &modelMessage{number: len(m.messages) + 1, queue: pick(m, m.queues...), size: pick[int64](m, 4, 4, 4, 9, 30)}
		body := make([]byte, msg.size)
		binary.BigEndian.PutUint32(body, uint32(msg.number))
		_, err := m.publisher.Publish(m.t.Context(), &message.Message{Key: []byte(msg.queue.Name), Properties: []byte{0, 0}, Body: body}, nil)
		m.check(err)
		m.messages = append(m.messages, msg)
	}
	m.check(m.publisher.client.Flush(m.t.Context()))
}

func (m *model) fence(node int) {
	m.fenced = true
	m.nodes[node].beginSession()
	for i, c := range m.clients {
		if c.node == node {
			for tag := range c.unacked {
				c.forget(tag, false)
			}
			m.clients[i] = m.connect(node)
		}
	}
}

// later runs what may wait for the cluster, as a connection's reader would.
func (c *modelClient) later(f func(ctx context.Context)) {
	c.busy.Store(true)
	go func() {
		defer c.busy.Store(false)
		f(c.client.session.ctx)
	}()
}

func (c *modelClient) leave() {
	for tag := range c.unacked {
		c.forget(tag, false)
	}
	c.later(func(ctx context.Context) { _ = c.client.Close(ctx, queue.Requeue) })
}

func (c *modelClient) act() {
	m := c.model
	limit := queue.Tally{Count: pick[int64](m, 0, 0, 1, 2, 7), Bytes: pick[int64](m, 0, 0, 0, 12, 40)}
	tags := slices.Sorted(maps.Keys(c.consumers))
	switch roll := m.rand.IntN(100); {
	case roll < 16 && len(tags) < 4:
		c.prefetch = limit
		c.Prefetch(limit, false)
		c.subscribe(pick(m, m.queues...), m.rand.IntN(8) == 0, pick[int64](m, -1, -1, -1, 0, 3))
	case roll < 22:
		c.shared = limit
		c.Prefetch(limit, true)
	case roll < 26:
		c.paused = m.rand.IntN(3) == 0
		c.Flow(!c.paused)
	case roll < 30 && len(tags) > 0:
		tag := pick(m, tags...)
		delete(c.consumers, tag)
		c.later(func(ctx context.Context) { _ = c.Cancel(ctx, tag) })
	case roll < 40 && len(tags) > 0:
		if sub := c.consumers[pick(m, tags...)]; sub.window >= 0 {
			c.reopen(sub, pick[int64](m, 0, 1, 6))
		}
	case len(c.unacked) > 0:
		c.settle(pick(m, slices.Sorted(maps.Keys(c.unacked))...), roll%3 == 0, pick(m, queue.Ack, queue.Ack, queue.Ack, queue.Requeue, queue.Reject))
	}
}

func (c *modelClient) subscribe(q *modelQueue, noAck bool, window int64) {
	c.tags++
	sub := &modelConsumer{tag: fmt.Sprint(c.tags), queue: q, noAck: noAck && !q.ordered, limit: c.prefetch, window: window}
	args := field.Table{"x-window-timeout": int64(0)}
	if window >= 0 {
		args["x-window"] = window
	}
	if !q.ordered {
		args["x-priority"] = pick[int64](c.model, 0, 0, 5)
	}
	c.consumers[sub.tag] = sub
	c.later(func(ctx context.Context) {
		if err := c.Consume(ctx, q.Queue, Subscription{Tag: sub.tag, NoAck: sub.noAck, Args: args}); err != nil && ctx.Err() == nil {
			c.t.Error(err)
		}
		c.Start(sub.tag)
	})
}

func (c *modelClient) reopen(sub *modelConsumer, size int64) {
	sub.window = sub.sent + size
	c.check(c.updateFlow(sub.tag, field.Table{"received": sub.sent, "window": size}.Encode()))
}

func (c *modelClient) settle(last uint64, multiple bool, v queue.Verdict) {
	for tag := range c.unacked {
		if tag == last || multiple && tag < last {
			c.forget(tag, v != queue.Requeue)
		}
	}
	c.check(c.Settle(span.Of(last, 1), multiple, v))
}

func (c *modelClient) forget(tag uint64, acked bool) {
	msg := c.unacked[tag]
	delete(c.unacked, tag)
	t := queue.Tally{Count: 1, Bytes: msg.size}
	msg.holder.held, c.held = msg.holder.held.Minus(t), c.held.Minus(t)
	msg.queue.unacked--
	msg.holder, msg.acked = nil, msg.acked || acked
}

// drain plays the connection's writer, which runs only when it is woken.
func (c *modelClient) drain(room int) bool {
	if !c.woken.Swap(false) {
		return false
	}
	if c.room = room; c.Drain(c) {
		c.woken.Store(true)
	}
	return true
}

func fits(limit, held queue.Tally, size int64) bool {
	return (limit.Count == 0 || held.Count < limit.Count) && (limit.Bytes == 0 || held.Count == 0 || held.Bytes+size <= limit.Bytes)
}

// obstacle names a limit that a message of the given size would pass.
func (c *modelClient) obstacle(sub *modelConsumer, size int64) string {
	switch s := sub.queue.Settings; {
	case c.paused:
		return "channel.flow"
	case sub.window >= 0 && sub.sent >= sub.window:
		return "the window"
	case sub.noAck:
	case !fits(sub.limit, sub.held, size):
		return "the consumer's prefetch"
	case !fits(c.shared, c.held, size):
		return "the channel's prefetch"
	case s.ConsumerMaxUnacked >= 0 && sub.held.Count >= s.ConsumerMaxUnacked:
		return "x-consumer-max-unacked"
	case s.MaxUnacked >= 0 && sub.queue.unacked >= s.MaxUnacked:
		return "x-max-unacked"
	}
	return ""
}

func (c *modelClient) Deliver(d *Delivery) bool {
	sub, msg := c.consumers[d.Consumer], c.messages[binary.BigEndian.Uint32(d.Body)-1]
	problem := ""
	switch q := msg.queue; {
	case sub == nil || sub.queue != q:
		problem = "it has no such consumer"
	case c.obstacle(sub, msg.size) != "":
		problem = "it passes " + c.obstacle(sub, msg.size)
	case msg.holder != nil:
		problem = "another consumer holds it"
	case msg.acked && !c.fenced:
		problem = "it was acked"
	case msg.delivered && !d.Redelivered:
		problem = "it is not marked as redelivered"
	case !msg.delivered && d.Redelivered && !c.fenced:
		problem = "it is wrongly marked as redelivered"
	case q.ordered && !msg.delivered && msg.number < q.latest:
		problem = "it is out of order"
	}
	if problem != "" {
		c.t.Fatalf("message %d of queue %s went to consumer %s, but %s", msg.number, msg.queue.Name, d.Consumer, problem)
	}
	c.room, sub.sent, msg.delivered, msg.queue.latest = c.room-1, sub.sent+1, true, max(msg.queue.latest, msg.number)
	if sub.noAck {
		msg.acked = true
		return true
	}
	t := queue.Tally{Count: 1, Bytes: msg.size}
	msg.holder, c.unacked[d.Tag], sub.held, c.held = sub, msg, sub.held.Plus(t), c.held.Plus(t)
	msg.queue.unacked++
	return true
}

func (c *modelClient) Confirm(tag uint64, _, ok bool) {
	if !ok || tag <= c.confirmed {
		c.t.Fatalf("confirm %d (%v) after %d", tag, ok, c.confirmed)
	}
	c.confirmed = tag
}

func (c *modelClient) Full() bool                { return c.room <= 0 }
func (c *modelClient) Committed()                { c.t.Error("unexpected commit") }
func (c *modelClient) Cancelled(tag string)      { c.t.Errorf("consumer %s was cancelled", tag) }
func (c *modelClient) Failed(err *catalog.Error) { c.t.Error(err) }
func (c *modelClient) Blocked(reason string)     { c.t.Error(reason) }
func (*modelClient) Unblocked()                  {}
func (*modelClient) Evict(*catalog.Error)        {}

func (m *model) drainAll() (moved bool) {
	for _, c := range append(m.clients, m.publisher) {
		moved = c.drain(1000) || moved
	}
	return moved
}

func (m *model) checkNothingWaits() {
	m.rest(m.drainAll)
	if m.publisher.confirmed != uint64(len(m.messages)) {
		m.t.Fatalf("%d of %d messages are confirmed", m.publisher.confirmed, len(m.messages))
	}
	const largest = 30 // A channel keeps its bytes for a large message whose turn it is.
	for _, msg := range m.messages {
		for _, c := range m.clients {
			for _, sub := range c.consumers {
				if !msg.acked && msg.holder == nil && sub.queue == msg.queue && !sub.queue.Settings.SingleActive && c.obstacle(sub, largest) == "" {
					m.t.Fatalf("message %d waits in queue %s although consumer %s has room: %+v", msg.number, msg.queue.Name, sub.tag, c.Status())
				}
			}
		}
	}
}

func (m *model) checkNothingIsLost() {
	for _, c := range m.clients {
		c.leave()
	}
	c := m.connect(1)
	m.clients = []*modelClient{c}
	for _, q := range m.queues {
		c.subscribe(q, false, -1)
		m.rest(m.drainAll)
	}
	for len(c.unacked) > 0 {
		c.settle(slices.Max(slices.Collect(maps.Keys(c.unacked))), true, queue.Ack)
		m.rest(m.drainAll)
	}
	for _, msg := range m.messages {
		if !msg.acked {
			m.t.Fatalf("message %d of queue %s is lost", msg.number, msg.queue.Name)
		}
	}
	for _, g := range m.groups {
		for node, h := range g.hosts {
			for q := range h.state.Queues() {
				if q.Live != (queue.Tally{}) {
					m.t.Fatalf("node %d still has %+v in queue %d", node, q.Live, q.ID)
				}
			}
		}
	}
}
