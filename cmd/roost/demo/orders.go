package demo

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/local"
	"github.com/roostmq/roost/cmd/roost/remote"
)

const (
	ordersQueue     = "orders"
	publishInterval = 2 * time.Millisecond
	ordersPrefetch  = 16
)

// orders is one queue with a consumer on every node, and a publisher that numbers its messages.
type orders struct {
	*tour
	// first leads the queue until it is killed, and the publisher is on survivor. Both index nodes.
	first, survivor int
	stopPublishing  context.CancelFunc
	publishing      sync.WaitGroup

	mu        sync.Mutex
	confirmed int
	seen      map[string]bool
	repeats   int
	byNode    []int
	last      time.Time
	pause     time.Duration
}

func (t *tour) startOrders(ctx context.Context) (*orders, error) {
	o := &orders{tour: t, seen: map[string]bool{}, byNode: make([]int, len(t.nodes))}
	for i, conn := range t.conns {
		ch, err := conn.Channel()
		if err != nil {
			return nil, err
		}
		if _, err := ch.QueueDeclare(ordersQueue, true, false, false, false, nil); err != nil {
			return nil, err
		}
		if err := ch.Qos(ordersPrefetch, 0, false); err != nil {
			return nil, err
		}
		deliveries, err := ch.Consume(ordersQueue, "", false, false, false, false, nil)
		if err != nil {
			return nil, err
		}
		go o.consume(i, deliveries)
	}
	if err := watch(ctx, 0, func() (string, bool) {
		o.first = o.leader()
		return "", o.first >= 0
	}); err != nil {
		return nil, err
	}
	o.survivor = (o.first + 1) % len(t.nodes)
	publisher, err := remote.NewPublisher(t.conns[o.survivor])
	if err != nil {
		return nil, err
	}
	ctx, o.stopPublishing = context.WithCancel(ctx)
	o.publishing.Go(func() { o.publish(ctx, publisher) })
	return o, nil
}

// leader returns an index of nodes, or -1 while that is not known.
func (o *orders) leader() int {
	name, _ := leader(o.nodes[o.survivor], ordersQueue)
	return slices.IndexFunc(o.nodes, func(n *local.Node) bool { return n.Name == name })
}

func (o *orders) publish(ctx context.Context, publisher *remote.Publisher) {
	for n, tick := 1, time.Tick(publishInterval); ctx.Err() == nil; n++ {
		err := publisher.Send("", ordersQueue, amqp.Publishing{Body: []byte(strconv.Itoa(n)), DeliveryMode: amqp.Persistent})
		if err == nil {
			_, err = publisher.Settle()
		}
		if err != nil {
			o.fail(fmt.Errorf("the publisher saw an error: %w", err))
			return
		}
		o.mu.Lock()
		o.confirmed = n
		o.mu.Unlock()
		<-tick
	}
}

func (o *orders) consume(node int, deliveries <-chan amqp.Delivery) {
	for d := range deliveries {
		o.mu.Lock()
		if o.seen[string(d.Body)] {
			o.repeats++
		}
		o.seen[string(d.Body)] = true
		o.byNode[node]++
		o.pause, o.last = max(o.pause, time.Since(o.last)), time.Now()
		o.mu.Unlock()
		_ = d.Ack(false) // It fails on the node that is killed, and the message comes again.
	}
}

// shares draws where deliveries went. The caller holds the lock.
func (o *orders) shares(leader, dead int) string {
	total := 0
	for _, n := range o.byNode {
		total += n
	}
	table := console.NewTable("CONSUMER ON", "ROLE", ">DELIVERIES", "SHARE")
	for i, node := range o.nodes {
		role, share := "replica", float64(o.byNode[i])/float64(max(total, 1))
		switch i {
		case dead:
			role = "killed"
		case leader:
			role = "leader"
		}
		table.Row(node.Name, role, o.byNode[i], fmt.Sprintf("%s %3.0f%%", console.Bar(share), 100*share))
	}
	return table.String()
}

func (o *orders) showLocality(ctx context.Context) error {
	fmt.Printf(`
1. Deliveries stay on the leader's node
One queue has a consumer on each node, and a publisher on %s. The consumer beside
the leader is boosted: while it has room, a delivery crosses no network.

`, o.nodes[o.survivor].Name)
	return watch(ctx, o.step, func() (string, bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		return o.shares(o.first, -1), o.byNode[o.first] > 0
	})
}

func (o *orders) showFailover(ctx context.Context) error {
	fmt.Printf(`
3. The leader is killed, and the boost moves
%s gets SIGKILL while the publisher goes on. No client reconnects or retries.

`, o.nodes[o.first].Name)
	o.mu.Lock()
	err := o.nodes[o.first].Kill()
	clear(o.byNode)
	o.pause = 0
	o.mu.Unlock()
	if err != nil {
		return err
	}
	next := -1
	return watch(ctx, o.step, func() (string, bool) {
		if next < 0 || next == o.first {
			next = o.leader()
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		return fmt.Sprintf("%sLongest pause between deliveries: %v\n", o.shares(next, o.first), o.pause.Round(time.Millisecond)),
			next >= 0 && next != o.first && o.byNode[next] > 0
	})
}

func (o *orders) showTally(ctx context.Context) error {
	fmt.Print("\n4. Nothing is lost\nEach confirmed message is looked for, by its number, among those received.\n\n")
	o.stopPublishing()
	o.publishing.Wait()
	return watch(ctx, 0, func() (string, bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		missing := 0
		for n := 1; n <= o.confirmed; n++ {
			if !o.seen[strconv.Itoa(n)] {
				missing++
			}
		}
		table := console.NewTable(">CONFIRMED", ">RECEIVED", ">MISSING", ">DELIVERED AGAIN")
		table.Row(o.confirmed, len(o.seen), missing, o.repeats)
		return table.String(), missing == 0
	})
}
