package survey

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
)

var (
	askQueues = question[queuesQuestion, queuesAnswer]("survey.queues")
	askRanks  = question[Measure, ranksAnswer]("survey.ranks")
	askBrowse = question[Browsing, []status.Message]("survey.browse")
)

// manyQueues is the number past which visiting queues one by one has a cost that clients could feel.
const manyQueues = 2000

// Queue is a queue as its leader sees it.
type Queue struct {
	Status status.Queue
	Reading
	Seats []status.Seat
}

// Detail says what to learn of queues beyond their counts and rates.
type Detail struct {
	History time.Duration
	Seats   bool
}

// Leaders names the node that answered for each group.
type Leaders map[catalog.GroupID]string

// Queues is what the leaders of some queues said.
type Queues struct {
	Leaders Leaders
	Missing Missing
	byID    map[catalog.QueueID]*Queue
}

// Of returns a queue's figures, or nil if its leader did not answer.
func (qs *Queues) Of(id catalog.QueueID) *Queue {
	if qs.Leaders[id.Group()] == "" {
		return nil
	}
	if q := qs.byID[id]; q != nil {
		return q
	}
	return &Queue{} // It is idle.
}

type queuesQuestion struct {
	IDs []catalog.QueueID
	All bool
	Detail
}

type queuesAnswer struct {
	Groups []catalog.GroupID
	Queues []Queue
}

// Queues asks the leaders of the given queues about them.
func (s *Survey) Queues(ctx context.Context, ids []catalog.QueueID, detail Detail) *Queues {
	found := &Queues{Leaders: Leaders{}, byID: map[catalog.QueueID]*Queue{}}
	if len(ids) == 0 {
		return found
	}
	awaited := map[catalog.GroupID]bool{}
	for _, id := range ids {
		awaited[id.Group()] = true
	}
	asked := queuesQuestion{IDs: ids, Detail: detail}
	if len(ids) > manyQueues {
		asked.IDs, asked.All = nil, true
	}
	found.Missing = askQueues.askAll(ctx, s.node, asked, func(from *catalog.Node, a queuesAnswer) bool {
		for _, g := range a.Groups {
			found.Leaders[g] = from.Name
			delete(awaited, g)
		}
		for i := range a.Queues {
			found.byID[a.Queues[i].Status.ID] = &a.Queues[i]
		}
		return len(awaited) == 0
	})
	return found
}

func (s *Survey) answerQueues(_ context.Context, asked queuesQuestion) (queuesAnswer, error) {
	groups, led := s.led(asked)
	a, now := queuesAnswer{Groups: groups, Queues: make([]Queue, len(led))}, time.Now()
	for i := range led {
		a.Queues[i] = s.readQueue(&led[i], now, asked.History)
		if asked.Seats && led[i].Consumers > 0 {
			a.Queues[i].Seats = s.broker.Seats(led[i].ID)
		}
	}
	return a, nil
}

// led vouches only for the groups that the node led both before and after it
// read their queues. Otherwise a queue that moved meanwhile would pass for empty.
func (s *Survey) led(asked queuesQuestion) (groups []catalog.GroupID, queues []status.Queue) {
	before := s.broker.LedGroups()
	if asked.All {
		queues = s.broker.BusyQueues()
	} else {
		queues = s.broker.LedQueues(asked.IDs)
	}
	for _, g := range s.broker.LedGroups() {
		if slices.Contains(before, g) {
			groups = append(groups, g)
		}
	}
	return groups, queues
}

func (s *Survey) readQueue(q *status.Queue, now time.Time, age time.Duration) Queue {
	return Queue{Status: *q, Reading: s.queues.read(queueSubject(q), queueFigures(q), now, age)}
}

// Measure is a number by which queues can be ranked.
type Measure struct {
	Kind   MeasureKind
	Figure Figure // For Count and Rate.
}

// MeasureKind is a kind of Measure.
type MeasureKind int

// The kinds of Measure.
const (
	Count MeasureKind = iota
	Rate
	Depth
	Bytes
	Consumers
	Age
)

// Ranks holds one Measure of every queue for which it is not zero.
type Ranks struct {
	Leaders Leaders
	Missing Missing
	Values  map[catalog.QueueID]float64
}

type ranksAnswer struct {
	Groups []catalog.GroupID
	IDs    []catalog.QueueID
	Values []float64
}

// Rank fetches one number for each queue, which is far cheaper than all their figures.
func (s *Survey) Rank(ctx context.Context, by Measure) Ranks {
	found := Ranks{Leaders: Leaders{}}
	found.Missing = askRanks.askAll(ctx, s.node, by, func(from *catalog.Node, a ranksAnswer) bool {
		for _, g := range a.Groups {
			found.Leaders[g] = from.Name
		}
		if len(found.Values) == 0 { // The nodes lead about equal shares, and growing a large map is slow.
			found.Values = make(map[catalog.QueueID]float64, len(a.IDs)*len(s.node.View().Nodes()))
		}
		for i := range min(len(a.IDs), len(a.Values)) {
			found.Values[a.IDs[i]] = a.Values[i]
		}
		return false
	})
	return found
}

func (s *Survey) answerRanks(_ context.Context, by Measure) (ranksAnswer, error) {
	if by.Figure < 0 || by.Figure >= numFigures {
		return ranksAnswer{}, fmt.Errorf("unknown figure %d", by.Figure)
	}
	load := s.Load()
	a := ranksAnswer{load.Groups, make([]catalog.QueueID, 0, len(load.Queues)), make([]float64, 0, len(load.Queues))}
	for i := range load.Queues {
		if value := s.measure(&load.Queues[i], by, load.At); value != 0 {
			a.IDs, a.Values = append(a.IDs, load.Queues[i].ID), append(a.Values, value)
		}
	}
	return a, nil
}

func (s *Survey) measure(q *status.Queue, by Measure, now time.Time) float64 {
	switch by.Kind {
	case Count:
		return float64(queueFigures(q)[by.Figure])
	case Rate:
		return s.readQueue(q, now, 0).Rates[by.Figure]
	case Depth:
		return float64(q.Ready.Count + q.Unacked.Count)
	case Bytes:
		return float64(q.Ready.Bytes + q.Unacked.Bytes)
	case Consumers:
		return float64(q.Consumers)
	case Age:
		return float64(OldestAge(q, now).Milliseconds())
	}
	return 0
}

// OldestAge returns how long a queue's oldest ready message has waited, or 0.
func OldestAge(q *status.Queue, now time.Time) time.Duration {
	if q.Oldest == 0 {
		return 0
	}
	return max(0, now.Sub(time.UnixMilli(q.Oldest)))
}

// Browsing asks for Count messages of a queue from the id From on, with bodies cut to MaxBody.
type Browsing struct {
	Queue          catalog.QueueID
	From           uint64
	Count, MaxBody int
}

// Browse reads messages on their queue's leader, and changes nothing.
func (s *Survey) Browse(ctx context.Context, b Browsing) ([]status.Message, error) {
	name := s.Queues(ctx, []catalog.QueueID{b.Queue}, Detail{}).Leaders[b.Queue.Group()]
	leader := s.node.View().NodeNamed(name)
	if leader == nil {
		return nil, fmt.Errorf("group %d, which holds the queue, has no leader now", b.Queue.Group())
	}
	return askBrowse.ask(ctx, s.node, leader.ID, b)
}

func (s *Survey) answerBrowse(ctx context.Context, b Browsing) ([]status.Message, error) {
	return s.broker.Browse(ctx, b.Queue, b.From, b.Count, b.MaxBody)
}
