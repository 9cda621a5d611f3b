package queue

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
)

// Store holds a group's state as of its last checkpoint.
type Store interface {
	Scan(lower, upper []byte, visit func(k, v []byte) bool) error
}

// The first byte of each stored key, and the big-endian numbers that follow it.
const (
	deletedKey = 'd' // The serials of deleted queues.
	graveKey   = 'g' // Queue: a deleted queue whose runs are still stored.
	sendersKey = 'n' // The stamp and the senders.
	queueKey   = 'q' // Queue.
	runKey     = 'r' // Queue, end of the run.
	dueKey     = 'x' // Deadline, queue, start and end of the run.
)

func key(kind byte, words ...uint64) []byte {
	k := append(make([]byte, 0, 1+8*len(words)), kind)
	for _, word := range words {
		k = binary.BigEndian.AppendUint64(k, word)
	}
	return k
}

// Open reads a group's state: its queues, but none of their runs.
func Open(store Store) (*State, error) {
	s := &State{store: store}
	s.unstoredDue = btree.NewBTreeGOptions(func(a, b Due) bool { return a.compare(b) < 0 }, btree.Options{NoLocks: true})
	var bad error
	err := store.Scan([]byte{deletedKey}, []byte{runKey}, func(k, v []byte) bool {
		r := codec.Reader{B: v}
		switch k[0] {
		case deletedKey:
			for _, serials := range r.Ranges(nil) {
				s.deleted.Add(serials)
			}
		case graveKey:
			s.graves = append(s.graves, grave{id: catalog.QueueID(binary.BigEndian.Uint64(k[1:])), stored: true})
		case sendersKey:
			s.readSenders(&r)
		case queueKey:
			q := s.readQueue(&r)
			s.queues.Set(q.ID, q)
		}
		if r.Err() != nil {
			bad = fmt.Errorf("queue state record %x: %w", k, r.Err())
		}
		return bad == nil
	})
	if err != nil {
		return nil, fmt.Errorf("read queue state: %w", err)
	}
	return s, bad
}

// scan reads the store. A replica that cannot read its own state must not go on.
func (s *State) scan(lower, upper []byte, visit func(k, v []byte) bool) {
	if err := s.store.Scan(lower, upper, visit); err != nil {
		panic(fmt.Errorf("read queue state: %w", err))
	}
}

// scanRuns visits a queue's stored runs that end after ids start, and no later than they do.
func (s *State) scanRuns(id catalog.QueueID, ids span.Range, visit func(*Run) bool) {
	s.scan(key(runKey, uint64(id), ids.Start+1), key(runKey, uint64(id), ids.End+1), func(k, v []byte) bool {
		run, err := readRun(v)
		if err != nil {
			panic(fmt.Errorf("queue state record %x: %w", k, err))
		}
		return visit(run)
	})
}

type loadedRun struct {
	queue *Queue
	run   *Run
}

const (
	// readAhead is how many messages one visit to the store brings back, in at most readAheadRuns.
	readAhead     = 4096
	readAheadRuns = 64
	// maxLoaded bounds the unchanged runs kept in memory.
	maxLoaded = 2048
)

// load brings the first stored runs among ids into memory.
func (s *State) load(q *Queue, ids span.Range) {
	if len(s.loaded) > maxLoaded {
		s.unload()
	}
	runs, messages := 0, 0
	s.scanRuns(q.ID, ids, func(run *Run) bool {
		if _, cached := q.runs.Get(run.IDs.End); !cached {
			q.runs.Set(run.IDs.End, run)
			s.loaded = append(s.loaded, loadedRun{q, run})
		}
		runs, messages = runs+1, messages+run.IDs.Len()
		return runs < readAheadRuns && messages < readAhead
	})
}

func (s *State) unload() {
	for _, l := range s.loaded {
		if !l.run.dirty {
			l.queue.runs.Delete(l.run.IDs.End)
		}
	}
	s.loaded = nil
}

func (s *State) writeSenders(w *codec.Writer) {
	w.Int(s.stamp)
	for _, from := range s.senders.Values() {
		WriteSession(w, from.session)
		w.Bool(from.fenced)
		from.Write(w)
		Chunk(from.parts).Write(w)
	}
}

func (s *State) readSenders(r *codec.Reader) {
	for s.stamp = r.Int(); r.More(); {
		from := &sender{session: ReadSession(r), fenced: r.Bool(), Progress: ReadProgress(r), parts: ReadChunk(r)}
		from.storedParts = len(from.parts)
		s.senders.Set(from.session.Node, from)
	}
}

func (q *Queue) write(w *codec.Writer) {
	w.Uint(uint64(q.ID))
	w.Int(q.Born)
	w.Uint(q.Revision)
	writeSettings(w, &q.Settings)
	q.Live.Write(w)
	q.Dead.Write(w)
	q.Published.Write(w)
	w.Bool(q.Consumed)
	q.admission.write(w)
	w.Count(len(q.lanes))
	for _, l := range q.lanes {
		for _, id := range [...]uint64{l.head, l.tail, l.mark, l.suspect, l.storedEnd} {
			w.Uint(id)
		}
	}
	w.Count(len(q.takers))
	for _, session := range q.takers {
		WriteSession(w, session)
	}
	w.Count(len(q.origins))
	for _, id := range slices.Sorted(maps.Keys(q.origins)) {
		w.Uint(uint64(id))
		w.Int(q.origins[id].born)
		w.Int(q.origins[id].stamp)
		w.Ranges(q.origins[id].taken.Ranges())
	}
}

func (s *State) readQueue(r *codec.Reader) *Queue {
	q := &Queue{
		state: s, ID: catalog.QueueID(r.Uint()), Born: r.Int(), Revision: r.Uint(), Settings: readSettings(r),
		Live: ReadTally(r), Dead: ReadTally(r), Published: ReadTally(r), Consumed: r.Bool(), admission: readAdmission(r),
	}
	for range r.Items() {
		q.lanes = append(q.lanes, lane{r.Uint(), r.Uint(), r.Uint(), r.Uint(), r.Uint()})
	}
	for range r.Items() {
		q.takers = append(q.takers, ReadSession(r))
	}
	for range r.Items() {
		if q.origins == nil {
			q.origins = map[catalog.QueueID]*origin{}
		}
		id, from := catalog.QueueID(r.Uint()), &origin{born: r.Int(), stamp: r.Int()}
		for _, ids := range r.Ranges(nil) {
			from.taken.Add(ids)
		}
		q.origins[id] = from
	}
	return q
}
