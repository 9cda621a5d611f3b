package survey

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
)

// Node is what a survey needs of a *cluster.Node.
type Node interface {
	View() *catalog.View
	Handle(name string, h func(ctx context.Context, from catalog.NodeID, req []byte) ([]byte, error))
	Call(ctx context.Context, to catalog.NodeID, name string, req []byte) ([]byte, error)
}

// Broker is what a survey needs of a *dispatch.Broker.
type Broker interface {
	LedGroups() []catalog.GroupID
	LedQueues([]catalog.QueueID) []status.Queue
	BusyQueues() []status.Queue
	Seats(catalog.QueueID) []status.Seat
	Browse(ctx context.Context, id catalog.QueueID, from uint64, count, maxBody int) ([]status.Message, error)
	Status() status.Node
}

// Clients is what a survey needs of an *amqp.Server.
type Clients interface {
	Connections() []status.Connection
	CloseConnection(name, reason string) bool
}

// Listener is a port on which a node serves clients.
type Listener struct{ Protocol, Addr string }

// Survey asks the cluster's nodes for their figures, and answers for this node.
type Survey struct {
	node      Node
	broker    Broker
	clients   Clients
	listeners func() []Listener

	queues  history[catalog.QueueID]
	total   history[struct{}]
	sockets history[socket]
	meter   meter
	watch   watch

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start begins to keep history and to answer other nodes. The node need not have started.
func Start(node Node, broker Broker, clients Clients, listeners func() []Listener) *Survey {
	s := &Survey{node: node, broker: broker, clients: clients, listeners: listeners}
	s.queues.depth, s.total.depth, s.sockets.depth = maxTicks, maxTicks, minTicks
	askQueues.answer(node, s.answerQueues)
	askRanks.answer(node, s.answerRanks)
	askBrowse.answer(node, s.answerBrowse)
	askTotals.answer(node, s.answerTotals)
	askClients.answer(node, s.answerClients)
	askClose.answer(node, s.answerClose)

	s.record(Load{At: time.Now()})
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(time.Now().Truncate(Interval).Add(Interval))):
				s.record(s.readLoad())
				s.recordSockets(time.Now())
			}
		}
	})
	return s
}

// Close stops the keeping of history.
func (s *Survey) Close() {
	s.stop()
	s.running.Wait()
}

func (s *Survey) record(load Load) {
	s.queues.record(load.At, func(yield func(subject[catalog.QueueID], Figures) bool) {
		for i := range load.Queues {
			if q := &load.Queues[i]; !yield(queueSubject(q), queueFigures(q)) {
				return
			}
		}
	})
	s.total.record(load.At, only(load.Total))
}

func queueSubject(q *status.Queue) subject[catalog.QueueID] {
	return subject[catalog.QueueID]{q.ID, q.Reign}
}

func only(f Figures) iter.Seq2[subject[struct{}], Figures] {
	return func(yield func(subject[struct{}], Figures) bool) { yield(subject[struct{}]{}, f) }
}
