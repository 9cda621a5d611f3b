package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/leader"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/queue/message"
)

// traffic is the node's totals, but for what its open channels have counted.
type traffic struct {
	mu     sync.Mutex
	closed status.Traffic
}

func (ch *Channel) count(t status.Traffic) { ch.traffic = ch.traffic.Plus(t) }

// retire moves a closed channel's counts to the node.
func (ch *Channel) retire() {
	c := ch.client
	c.broker.traffic.mu.Lock()
	defer c.broker.traffic.mu.Unlock()
	c.mu.Lock()
	delete(c.channels, ch)
	c.mu.Unlock()
	ch.mu.Lock()
	defer ch.mu.Unlock()
	c.broker.traffic.closed, ch.traffic = c.broker.traffic.closed.Plus(ch.traffic), status.Traffic{}
}

// Status gives the node's own figures.
func (b *Broker) Status() status.Node {
	b.traffic.mu.Lock()
	defer b.traffic.mu.Unlock()
	n := status.Node{Traffic: b.traffic.closed, BudgetUsed: b.budget.used.Load() + b.parking.used.Load(), BudgetLimit: b.budget.limit + b.parking.limit}
	if s := b.session.Load(); s != nil {
		for _, c := range s.allClients() {
			n.Clients++
			for _, ch := range c.allChannels() {
				ch.mu.Lock()
				n.Traffic = n.Plus(ch.traffic)
				ch.mu.Unlock()
			}
		}
	}
	return n
}

// Status describes the channel, but for its number. Any goroutine may ask.
func (ch *Channel) Status() status.Channel {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	s := status.Channel{
		Confirm: ch.confirms.on, Transactional: ch.txMode, Paused: ch.paused, Prefetch: ch.prefetch, GlobalPrefetch: ch.share.asked,
		Unacked: ch.ledger.unacked, Unconfirmed: int64(ch.confirms.flushed - ch.confirms.told), Traffic: ch.traffic,
	}
	for _, c := range ch.consumers {
		if c.route != nil {
			s.Consumers = append(s.Consumers, c.status())
		}
	}
	slices.SortFunc(s.Consumers, func(a, b status.Consumer) int { return cmp.Compare(a.Tag, b.Tag) })
	return s
}

func (c *consumer) status() status.Consumer {
	s := status.Consumer{
		ID: status.ConsumerID{Node: c.route.session.Node, Serial: uint64(c.id)}, Tag: c.Tag, Queue: c.queue,
		NoAck: c.NoAck, Exclusive: c.Exclusive, Args: c.Args.Encode(), Priority: c.priority,
		Prefetch: c.prefetch, AutoPrefetch: c.auto != nil, Window: -1, Timeout: c.consumerTimeout(), Unacked: c.held(),
	}
	if c.auto != nil {
		s.Prefetch.Count = min(c.auto.size, cmp.Or(c.prefetch.Count, c.auto.size))
	}
	if c.window.on {
		s.Window = max(0, c.window.limit-c.sent)
	}
	share, held := &c.channel.share, c.held()
	switch room, by := c.appetite(); {
	case room.Count <= 0:
		s.HeldBy = by
	case held.Count > 0 && room.Bytes < held.Bytes/held.Count:
		s.HeldBy = status.PrefetchSize
	case share.on && c.counted() && (share.held.Count >= share.limit.Count || c.busy && c.reserved.Count == 0):
		s.HeldBy = status.ChannelPrefetch
	case c.waiting().Bytes >= flowBytes*3/4:
		s.HeldBy = status.Socket
	}
	return s
}

func (b *Broker) lead(g catalog.GroupID, f func(l *leader.Leader, now time.Time)) {
	if h := b.host(g); h != nil {
		h.lead(f)
	}
}

// LedGroups lists the groups that this node leads.
func (b *Broker) LedGroups() (groups []catalog.GroupID) {
	for h := range b.allHosts() {
		h.lead(func(l *leader.Leader, _ time.Time) { groups = append(groups, l.Group) })
	}
	return groups
}

// LedQueues describes those of the queues that this node leads.
func (b *Broker) LedQueues(ids []catalog.QueueID) []status.Queue {
	queues := make([]status.Queue, 0, len(ids))
	for _, id := range ids {
		b.lead(id.Group(), func(l *leader.Leader, _ time.Time) { queues = append(queues, l.Describe(id)) })
	}
	return queues
}

// BusyQueues describes the queues that this node leads, but for those with nothing to tell.
func (b *Broker) BusyQueues() (queues []status.Queue) {
	var ids []catalog.QueueID
	for h := range b.allHosts() {
		h.lead(func(l *leader.Leader, _ time.Time) { ids = l.AppendBusy(ids) })
	}
	return b.LedQueues(ids)
}

// Seats describes the consumers of a queue that this node leads.
func (b *Broker) Seats(id catalog.QueueID) (seats []status.Seat) {
	b.lead(id.Group(), func(l *leader.Leader, now time.Time) { seats = l.Seats(now, id) })
	return seats
}

// Browse reads up to count messages, from an id on, of a queue that this node leads. It changes nothing.
func (b *Broker) Browse(ctx context.Context, id catalog.QueueID, from uint64, count, maxBody int) (messages []status.Message, err error) {
	s, q := b.session.Load(), b.View().QueueByID(id)
	var found []leader.Sighting
	err = errors.New("this node does not lead the queue")
	b.lead(id.Group(), func(l *leader.Leader, _ time.Time) { found, err = l.Browse(id, from, count), nil })
	if err != nil || s == nil || q == nil {
		return nil, cmp.Or(err, errNoSession)
	}
	size := 0
	for _, f := range found {
		err := s.routeTo(q).readMessages(ctx, id, f.Chunk, f.Skip, f.IDs.Len(), maxBody, func(i int, stored *message.Message) error {
			m := describe(stored, maxBody)
			m.ID, m.Size, m.Properties = f.IDs.Start+uint64(i), f.Sizes.At(i), shownProperties(m.Properties, f.Returns)
			m.Redelivered, m.Returns, m.Unacked, m.Stamp, m.Deadline = f.Redelivered, f.Returns, f.Held, f.Stamp, f.Deadline
			messages, size = append(messages, m), size+len(m.Body)+len(m.Properties)
			return nil
		})
		if err != nil || size > fetchBytes {
			return messages, err
		}
	}
	return messages, nil
}
