package queue

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/raftlog"
)

// TestStateAgreesWithLists applies random entries to a State and to plain lists
// of messages. Checkpoints and restarts come at random, and must change nothing.
func TestStateAgreesWithLists(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range 150 {
				w.step()
				w.compare()
			}
			for _, q := range w.queues {
				w.apply(func(c *Commands) { c.Delete(q.ID, -1) })
			}
			for w.checkpoint() {
			}
			if len(w.store.pins) != 0 || len(w.store.records) != 2 {
				t.Fatalf("with no queue left, %d blobs are pinned and %d records stored", len(w.store.pins), len(w.store.records))
			}
		})
	}
}

// listed is a message as the lists have it. Its number is what its chunk holds.
type listed struct {
	id, number     uint64
	size, deadline int64
	returns        int
	reason         Reason
}

type list struct {
	catalog.Queue
	messages []listed
	tails    map[uint64]uint64
}

type world struct {
	t      *testing.T
	rand   *rand.Rand
	store  *memoryStore
	state  *State
	log    [][]byte
	stored int // Entries that the last checkpoint covers.

	queues      []*list
	serial      uint64
	seq, number uint64
	now         int64
}

var testSession = catalog.Session{Node: 1, Epoch: 1}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 0)), store: newMemoryStore(), now: 1000}
	w.restart()
	for range 3 {
		w.declare()
	}
	return w
}

func (w *world) check(err error) {
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) apply(write func(*Commands)) {
	var c Commands
	c.Begin(1, w.now)
	write(&c)
	w.log = append(w.log, c.B)
	w.check(w.state.Apply(uint64(len(w.log)), 1, c.B, Unobserved))
}

func (w *world) checkpoint() (more bool) {
	more, err := w.state.Checkpoint(w.store)
	w.check(err)
	w.stored = len(w.log)
	return more
}

func (w *world) restart() {
	var err error
	w.state, err = Open(w.store)
	w.check(err)
	for i := w.stored; i < len(w.log); i++ {
		w.check(w.state.Apply(uint64(i+1), 1, w.log[i], Unobserved))
	}
}

func (w *world) declare() {
	s := catalog.DefaultSettings()
	s.MaxPriority, s.DeadLetter, s.DeliveryLimit = uint8(w.rand.IntN(3)), w.rand.IntN(2) == 0, w.rand.Int64N(4)-1
	s.MessageTTL = []int64{-1, 50}[w.rand.IntN(2)]
	w.serial++
	q := &list{Queue: catalog.Queue{ID: catalog.NewQueueID(1, w.serial), Revision: 1, Settings: &s}, tails: map[uint64]uint64{}}
	w.queues = append(w.queues, q)
	w.apply(func(c *Commands) { c.Configure(&q.Queue) })
}

func (w *world) step() {
	w.now += w.rand.Int64N(5)
	switch i, roll := w.rand.IntN(len(w.queues)), w.rand.IntN(100); {
	case roll < 40:
		w.publish(w.queues[i:min(len(w.queues), i+1+w.rand.IntN(2))])
	case roll < 80:
		w.settle(w.queues[i])
	case roll < 91:
		w.checkpoint()
		w.comparePins()
	case roll < 98:
		w.restart()
	default:
		old := w.queues[i]
		w.queues = slices.Delete(w.queues, i, i+1)
		w.apply(func(c *Commands) { c.Delete(old.ID, -1); c.Configure(&old.Queue) })
		if w.state.Queue(old.ID) != nil {
			w.t.Fatal("a late Configure brought a deleted queue back")
		}
		w.declare()
	}
}

func (q *list) add(laneStart uint64, m listed) {
	m.id = laneStart + q.tails[laneStart]
	q.tails[laneStart]++
	q.messages = append(q.messages, m)
	slices.SortFunc(q.messages, func(a, b listed) int { return cmp.Compare(a.id, b.id) })
}

func (w *world) publish(to []*list) {
	p := Publication{Count: 1 + w.rand.IntN(6), Priority: uint8(w.rand.IntN(4)), TTL: []int64{-1, -1, 20, 90}[w.rand.IntN(4)], Parts: w.rand.IntN(2)}
	var blob []byte
	for range p.Count {
		w.number++
		size := w.rand.Uint32N(100)
		blob, p.Sizes.Each = binary.BigEndian.AppendUint64(blob, w.number), append(p.Sizes.Each, size)
		for _, q := range to {
			m := listed{number: w.number, size: int64(size)}
			if ttls := slices.DeleteFunc([]int64{p.TTL, q.Settings.MessageTTL}, func(ttl int64) bool { return ttl < 0 }); len(ttls) > 0 {
				m.deadline = w.now + slices.Min(ttls)
			}
			q.add(uint64(255-min(p.Priority, q.Settings.MaxPriority))<<laneShift, m)
		}
	}
	for _, q := range to {
		p.Queues = append(p.Queues, q.ID)
	}
	if p.Parts > 0 {
		w.send(func(c *Commands) { c.Part(blob) })
		if w.rand.IntN(3) == 0 {
			w.checkpoint()
		}
	}
	w.send(func(c *Commands) { c.Publish(&p, blob) })
}

// send applies a batch once, among a repeat of it and one that comes too early.
func (w *world) send(write func(*Commands)) {
	var batch Commands
	write(&batch)
	w.seq++
	for _, seq := range []uint64{w.seq + 1, w.seq, w.seq} {
		w.apply(func(c *Commands) {
			c.Batch(testSession, seq, 0, len(batch.B))
			c.B = append(c.B, batch.B...)
		})
	}
}

func (w *world) settle(q *list) {
	if len(q.messages) == 0 {
		return
	}
	ids, v := span.Of(q.messages[w.rand.IntN(len(q.messages))].id, 1+w.rand.IntN(8)), Verdict(w.rand.IntN(Verdicts))
	if ids.Start >= DeadLetters.Start {
		v = Ack
	}
	w.send(func(c *Commands) { c.Settle(q.ID, testSession, v, []span.Range{ids}) })
	before := q.messages
	q.messages = nil
	var dead []listed
	for _, m := range before {
		switch limit := q.Settings.DeliveryLimit; {
		case m.id < ids.Start || m.id >= ids.End || v == Restore:
			q.messages = append(q.messages, m)
		case v == Requeue && (limit < 0 || int64(m.returns) < limit):
			m.returns++
			q.messages = append(q.messages, m)
		case v != Ack && q.Settings.DeadLetter:
			reason := map[Verdict]Reason{Requeue: DeliveryLimit, Reject: Rejected, Expire: Expired, Overflow: Overflowed}[v]
			dead = append(dead, listed{number: m.number, size: m.size, reason: reason})
		}
	}
	for _, m := range dead {
		q.add(DeadLetters.Start, m)
	}
}

func (w *world) compare() {
	due := w.state.DueAfter(Due{}, w.now+1000, 1<<20)
	for _, want := range w.queues {
		q := w.state.Queue(want.ID)
		var got []listed
		var tallies [2]Tally
		for run, ids := range q.Within(span.All) {
			for id := ids.Start; id < ids.End; id++ {
				ref, at := run.Chunk[0], run.Offset(id)
				number := binary.BigEndian.Uint64(w.log[ref.Index-1][int(ref.Offset)+8*(run.Skip+at):])
				got = append(got, listed{id, number, run.Sizes.At(at), run.Deadline, run.Returns(id), run.Reason})
			}
			tallies[min(run.Reason, 1)] = tallies[min(run.Reason, 1)].Plus(run.Tally(ids))
			if run.Deadline != 0 && !slices.Contains(due, q.due(run)) {
				w.t.Fatalf("the deadline of %v is not indexed", run.IDs)
			}
		}
		if !slices.Equal(got, want.messages) || tallies != [2]Tally{q.Live, q.Dead} {
			w.t.Fatalf("after entry %d, queue %d counts %v and %v, and has\n%v, want\n%v", len(w.log), q.ID, q.Live, q.Dead, got, want.messages)
		}
	}
}

// comparePins checks that a checkpoint pins the blobs of live messages, and no others.
func (w *world) comparePins() {
	want := map[raftlog.Ref]int{}
	for q := range w.state.Queues() {
		var last uint64
		for run := range q.Within(span.All) {
			if run.IDs.End != last {
				last = run.IDs.End
				want[run.Chunk[0]]++
			}
		}
	}
	if !maps.Equal(w.store.pins, want) {
		w.t.Fatalf("pins are %v, want %v", w.store.pins, want)
	}
}

// FuzzApply checks that no entry makes Apply panic or spin.
func FuzzApply(f *testing.F) {
	w := newWorld(&testing.T{}, 1)
	for range 12 {
		w.step()
	}
	for _, entry := range w.log {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry []byte) {
		w := newWorld(t, 1)
		w.publish(w.queues)
		if w.state.Apply(uint64(len(w.log)+1), 1, entry, Unobserved) == nil {
			w.checkpoint()
			w.restart()
		}
	})
}
