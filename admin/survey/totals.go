package survey

import (
	"context"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
)

var askTotals = question[Scope, Totals]("survey.totals")

// Load is what one node carried at one time. It is shared, and must not be changed.
type Load struct {
	At     time.Time
	Node   status.Node
	Groups []catalog.GroupID // Those that it leads.
	Queues []status.Queue    // The busy ones that it leads.
	Total  Figures           // Its counts run from the node's start.
	// DeadLettersDropped counts, from the node's start, dead letters that were routed nowhere.
	DeadLettersDropped int64
}

// A meter keeps node-wide totals of what only queues count, since a queue's
// counters vanish when it is deleted or its leader moves.
type meter struct {
	mu    sync.Mutex
	last  map[subject[catalog.QueueID]]metered
	total metered
	load  Load // The latest.
}

type metered struct{ local, remote, deadLettered, dropped int64 }

// Load returns this node's own figures. With many busy queues it returns those
// of the last tick, so that no amount of polling keeps the leaders from their work.
func (s *Survey) Load() Load {
	s.meter.mu.Lock()
	last := s.meter.load
	s.meter.mu.Unlock()
	if len(last.Queues) > manyQueues {
		return last
	}
	return s.readLoad()
}

func (s *Survey) readLoad() Load {
	m := &s.meter
	m.mu.Lock() // Held over the reading too, so that readings are metered in order.
	defer m.mu.Unlock()
	load := Load{At: time.Now(), Node: s.broker.Status()}
	load.Groups, load.Queues = s.led(queuesQuestion{All: true})
	load.Total = trafficFigures(load.Node.Traffic)
	next := make(map[subject[catalog.QueueID]]metered, len(m.last))
	for i := range load.Queues {
		q := &load.Queues[i]
		load.Total[Ready] += q.Ready.Count
		load.Total[Unacked] += q.Unacked.Count
		if now := (metered{q.Local, q.Remote, q.DeadLettered, q.DeadLettersDropped}); now != (metered{}) {
			last := m.last[queueSubject(q)]
			m.total.local += now.local - last.local
			m.total.remote += now.remote - last.remote
			m.total.deadLettered += now.deadLettered - last.deadLettered
			m.total.dropped += now.dropped - last.dropped
			next[queueSubject(q)] = now
		}
	}
	m.last = next
	load.Total[Local], load.Total[Remote], load.Total[DeadLettered] = m.total.local, m.total.remote, m.total.deadLettered
	load.DeadLettersDropped = m.total.dropped
	m.load = load
	return load
}

// Scope says which totals to take.
type Scope struct {
	History time.Duration
	Vhosts  bool   // Whether to add up each vhost's queues.
	User    string // If set, only this user's clients are counted.
}

// Totals sums up a cluster.
type Totals struct {
	Reading
	Vhosts                           map[string]*Reading
	Connections, Channels, Consumers int
	Listeners                        map[string][]Listener // By node.
	Missing                          Missing
}

// Totals adds up the figures of all nodes.
func (s *Survey) Totals(ctx context.Context, scope Scope) Totals {
	sum := Totals{Vhosts: map[string]*Reading{}, Listeners: map[string][]Listener{}}
	sum.Missing = askTotals.askAll(ctx, s.node, scope, func(from *catalog.Node, t Totals) bool {
		sum.Add(&t.Reading)
		for name, reading := range t.Vhosts {
			sum.Vhost(name).Add(reading)
		}
		sum.Connections += t.Connections
		sum.Channels += t.Channels
		sum.Consumers += t.Consumers
		sum.Listeners[from.Name] = t.Listeners[""]
		return false
	})
	return sum
}

// Vhost returns the sum of a vhost's queues, which is never nil.
func (t *Totals) Vhost(name string) *Reading {
	if t.Vhosts[name] == nil {
		t.Vhosts[name] = &Reading{}
	}
	return t.Vhosts[name]
}

func (s *Survey) answerTotals(_ context.Context, scope Scope) (Totals, error) {
	load, view := s.Load(), s.node.View()
	t := Totals{
		Reading: s.total.read(subject[struct{}]{}, load.Total, load.At, scope.History),
		Vhosts:  map[string]*Reading{}, Listeners: map[string][]Listener{"": s.listeners()},
	}
	for i := 0; scope.Vhosts && i < len(load.Queues); i++ {
		if known := view.QueueByID(load.Queues[i].ID); known != nil {
			q := s.readQueue(&load.Queues[i], load.At, 0)
			t.Vhost(known.Vhost).Add(&q.Reading)
		}
	}
	for _, c := range s.clients.Connections() {
		if scope.User == "" || c.User == scope.User {
			t.Connections++
			t.Channels += len(c.Channels)
			for _, ch := range c.Channels {
				t.Consumers += len(ch.Consumers)
			}
		}
	}
	return t, nil
}
