package queue

import (
	"maps"
	"math"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/raftlog"
)

// blob reads past a blob and returns where it lies in the log.
func (s *State) blob(r *codec.Reader) raftlog.Ref {
	size := len(r.Bytes())
	e := &s.entry
	return raftlog.Ref{Index: e.index, Term: e.term, Offset: uint32(e.size - len(r.B) - size), Length: uint32(size)}
}

func (s *State) part(r *codec.Reader) {
	if from := s.entry.sender; from != nil {
		from.parts = append(from.parts, s.blob(r))
	} else {
		r.Fail()
	}
}

func (s *State) publish(r *codec.Reader) {
	p, from := &s.entry.publication, s.entry.sender
	if readPublication(r, p); r.Err() != nil || from == nil || p.Parts > len(from.parts) {
		r.Fail()
		return
	}
	var chunk Chunk
	if p.Parts > 0 {
		chunk = s.takeParts(from, p.Parts)
	} else {
		chunk = Chunk{s.blob(r)}
	}
	for _, id := range p.Queues {
		if q := s.Queue(id); q != nil {
			q.publish(p, chunk)
		} else if p.Origin.Queue != 0 {
			// A client's message ends with its queue. A dead letter is routed again.
			s.refuse(0, p.Count)
		}
	}
	s.entry.ordinal += uint64(p.Count)
}

// refuse records that n messages of the current publication, from the ith on, were not taken.
func (s *State) refuse(i, n int) {
	from, messages := s.entry.sender, span.Of(s.entry.ordinal+uint64(i), n)
	if last := len(from.Refusals) - 1; last >= 0 && from.Refusals[last].Seq == from.Seq && from.Refusals[last].Messages.End == messages.Start {
		from.Refusals[last].Messages.End = messages.End
		return
	}
	from.Refusals = append(from.Refusals, Refusal{from.Seq, messages})
}

// Rejects reports whether the queue refuses publishes when it is full.
func (q *Queue) Rejects() bool {
	return q.Settings.Overflow != catalog.DropHead && (q.Settings.MaxLength >= 0 || q.Settings.MaxBytes >= 0)
}

// Admission works out what the queue may take while waiting counts toward its
// limits and its consumers have room for free more messages.
func (q *Queue) Admission(waiting Tally, free int64) Admission {
	a := Admission{Free: q.Published.Count + free, Ceiling: Tally{math.MaxInt64, math.MaxInt64}}
	const far = math.MaxInt64 / 4
	if limit := q.Settings.MaxLength; limit >= 0 {
		a.Ceiling.Count = a.Free + min(limit, far) - waiting.Count
	}
	if limit := q.Settings.MaxBytes; limit >= 0 {
		a.Ceiling.Bytes = q.Published.Bytes + min(limit, far) - waiting.Bytes
	}
	return a
}

// admit counts in n messages of a publication, from the ith on, for as long as they fit.
func (q *Queue) admit(p *Publication, i, n int) int {
	if a := q.admission; q.Rejects() {
		free := int(max(0, min(int64(n), a.Free-q.Published.Count)))
		room := a.Ceiling.Minus(q.Published)
		n = max(free, p.Sizes.Fit(i, int(max(0, min(int64(n), room.Count))), room.Bytes))
	}
	q.Published = q.Published.Plus(Tally{int64(n), p.Sizes.Sum(i, n)})
	return n
}

func (q *Queue) publish(p *Publication, chunk Chunk) {
	s := q.state
	seen := q.origin(p.Origin)
	for i := 0; i < p.Count; {
		n := p.Count - i
		if seen != nil {
			ids := span.Of(p.Origin.First+uint64(i), n)
			if repeat, ok := seen.First(ids); ok && repeat.Start == ids.Start {
				i += repeat.Len()
				continue
			} else if ok {
				n = int(repeat.Start - ids.Start)
			}
		}
		run := &Run{Chunk: chunk, Skip: i, Stamp: s.stamp}
		kept := true
		if taken := q.admit(p, i, n); taken > 0 {
			n = taken
			run.Sizes, run.Deadline = p.Sizes.Slice(i, n), q.deadline(p.TTL)
			q.append(uint64(255-min(p.Priority, q.Settings.MaxPriority))<<laneShift, n, run)
			q.Live = q.Live.Plus(run.Tally(run.IDs))
			s.entry.observer.Added(q, run)
		} else {
			// A smaller message may still fit after one that was refused for its size.
			if p.Sizes.Each != nil && q.Published.Count < q.admission.Ceiling.Count {
				n = 1
			}
			run.Sizes = p.Sizes.Slice(i, n)
			kept = q.Settings.Overflow == catalog.RejectPublishDLX && q.bury(run, n, Overflowed)
			// A dead letter that died again here has arrived, and must not be sent once more.
			if !kept || seen == nil {
				s.refuse(i, n)
			}
		}
		if seen != nil && kept {
			seen.Add(span.Of(p.Origin.First+uint64(i), n))
		}
		i += n
	}
}

// deadline is when a message published now expires; the lower TTL wins.
func (q *Queue) deadline(ttl int64) int64 {
	if own := q.Settings.MessageTTL; own >= 0 && (ttl < 0 || own < ttl) {
		ttl = own
	}
	if ttl < 0 {
		return 0
	}
	return q.state.stamp + min(ttl, math.MaxInt64/4)
}

// origin is what a queue has taken from one source of dead letters.
type origin struct {
	taken span.Set
	born  int64
	stamp int64
}

// originMemory is how long, in milliseconds, a silent source is remembered.
const originMemory = 24 * 60 * 60 * 1000

// origin returns the ids already taken from a source, or nil for a client's messages.
func (q *Queue) origin(o Origin) *span.Set {
	if o.Queue == 0 {
		return nil
	}
	now := q.state.stamp
	from := q.origins[o.Queue]
	if from == nil || from.born != o.Born {
		if q.origins == nil {
			q.origins = map[catalog.QueueID]*origin{}
		}
		maps.DeleteFunc(q.origins, func(_ catalog.QueueID, old *origin) bool { return now-old.stamp > originMemory })
		from = &origin{born: o.Born}
		q.origins[o.Queue] = from
	}
	from.stamp = now
	from.taken.Add(span.Range{Start: 0, End: o.Floor})
	q.touch()
	return &from.taken
}
