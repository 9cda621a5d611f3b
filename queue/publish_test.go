package queue

import (
	"slices"
	"testing"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
)

func (w *world) only(change func(*catalog.Settings)) *list {
	q, s := w.queues[0], catalog.DefaultSettings()
	change(&s)
	q.Settings, q.Revision = &s, 2
	w.apply(func(c *Commands) { c.Configure(&q.Queue) })
	return q
}

func (w *world) offer(q *list, count int, origin Origin) {
	w.send(func(c *Commands) {
		c.Publish(&Publication{Queues: []catalog.QueueID{q.ID}, Count: count, TTL: -1, Origin: origin}, []byte("blob"))
	})
}

func TestRefusalsOutliveARestart(t *testing.T) {
	w := newWorld(t, 0)
	q := w.only(func(s *catalog.Settings) { s.MaxLength, s.Overflow = 3, catalog.RejectPublish })
	w.offer(q, 5, Origin{})
	w.checkpoint()
	w.restart()
	if got, want := w.state.Progress(testSession).Refusals, []Refusal{{1, span.Range{Start: 3, End: 5}}}; !slices.Equal(got, want) {
		t.Fatalf("refusals are %v, want %v", got, want)
	}
}

func TestDeadLettersAreTakenOnce(t *testing.T) {
	w := newWorld(t, 0)
	q := w.only(func(*catalog.Settings) {})
	for _, step := range []struct {
		origin Origin
		count  int
		live   int64
	}{
		{Origin{Queue: 9, First: 10, Floor: 10}, 3, 3},
		{Origin{Queue: 9, First: 11, Floor: 10}, 4, 5}, // Two are repeats.
		{Origin{Queue: 9, First: 5}, 1, 5},             // A deposed leader's, from below the floor.
		{Origin{Queue: 8, First: 10}, 1, 6},
		{Origin{Queue: 9, Born: 1, First: 10}, 1, 7}, // The source was remade.
	} {
		w.offer(q, step.count, step.origin)
		w.checkpoint()
		if w.restart(); w.state.Queue(q.ID).Live.Count != step.live {
			t.Fatalf("after %+v the queue has %d messages, want %d", step.origin, w.state.Queue(q.ID).Live.Count, step.live)
		}
	}
}

func TestFenceMarksWhatMayHaveBeenDelivered(t *testing.T) {
	w := newWorld(t, 0)
	q := w.only(func(*catalog.Settings) {})
	w.offer(q, initialMark+2, Origin{})
	w.apply(func(c *Commands) { c.Attach(q.ID, testSession, true); c.Fence(testSession, false) })
	w.offer(q, 1, Origin{})
	var marked, unmarked int
	state := w.state.Queue(q.ID)
	for run, ids := range state.Within(Deliverable) {
		if state.Redelivered(run, ids.Start) {
			marked += ids.Len()
		} else {
			unmarked += ids.Len()
		}
	}
	if marked != initialMark || unmarked != 2 {
		t.Fatalf("%d messages are marked and %d are not, want %d and 2", marked, unmarked, initialMark)
	}
}

func TestEntryOfAnotherTermDoesNothing(t *testing.T) {
	w := newWorld(t, 0)
	var c Commands
	c.Begin(1, w.now)
	c.Delete(w.queues[0].ID, -1)
	if w.check(w.state.Apply(99, 2, c.B, Unobserved)); w.state.Queue(w.queues[0].ID) == nil {
		t.Fatal("a decision of term 1 took effect in term 2")
	}
}
