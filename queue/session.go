package queue

import (
	"iter"
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/raftlog"
)

// Refusal names messages of a batch, by their positions in it, that a queue did not take.
type Refusal struct {
	Seq      uint64
	Messages span.Range
}

// Progress is the outcome of a session's batches.
type Progress struct {
	Seq      uint64    // The last batch applied.
	Refusals []Refusal // In order, for batches whose outcome the session may not have seen.
}

// Write encodes the progress.
func (p Progress) Write(w *codec.Writer) {
	w.Uint(p.Seq)
	w.Count(len(p.Refusals))
	for _, refusal := range p.Refusals {
		w.Uint(refusal.Seq)
		w.Range(refusal.Messages)
	}
}

// ReadProgress decodes a session's progress.
func ReadProgress(r *codec.Reader) Progress {
	p := Progress{Seq: r.Uint()}
	for range r.Items() {
		p.Refusals = append(p.Refusals, Refusal{r.Uint(), r.Range()})
	}
	return p
}

// sender is a node's latest session.
type sender struct {
	session catalog.Session
	fenced  bool
	Progress
	parts       []raftlog.Ref // Waiting for their publication.
	storedParts int           // How many of them, from the first, are pinned.
}

// Sessions yields the sessions that are not fenced. No other can hold messages.
func (s *State) Sessions() iter.Seq[catalog.Session] {
	return func(yield func(catalog.Session) bool) {
		s.senders.Scan(func(_ catalog.NodeID, from *sender) bool {
			return from.fenced || yield(from.session)
		})
	}
}

// Fenced reports whether a session has ended.
func (s *State) Fenced(session catalog.Session) bool {
	from, ok := s.senders.Get(session.Node)
	return ok && (from.session.Epoch > session.Epoch || from.session == session && from.fenced)
}

// Progress reports on a session's batches. It is valid until the next Apply.
func (s *State) Progress(session catalog.Session) Progress {
	if from, ok := s.senders.Get(session.Node); ok && from.session == session {
		return from.Progress
	}
	return Progress{}
}

// sender returns a session's record, or nil if the session has ended.
// A node's new session ends its last.
func (s *State) sender(session catalog.Session) *sender {
	from, ok := s.senders.Get(session.Node)
	if !ok || from.session.Epoch < session.Epoch {
		if ok {
			s.fence(from.session, false)
		}
		from = &sender{session: session}
		s.senders.Set(session.Node, from)
	}
	if from.fenced || from.session != session {
		return nil
	}
	return from
}

// batch runs a session's next batch. It skips a repeat, and one that would leave a gap.
func (s *State) batch(r *codec.Reader) {
	session, seq, known, size := ReadSession(r), r.Uint(), r.Uint(), r.Items()
	end := len(r.B) - size
	from := s.sender(session)
	if from == nil || seq != from.Seq+1 {
		r.B = r.B[size:]
	} else {
		from.Seq = seq
		from.Refusals = slices.DeleteFunc(from.Refusals, func(r Refusal) bool { return r.Seq <= known })
		s.entry.sender, s.entry.ordinal = from, 0
		for len(r.B) > end {
			s.step(r)
		}
		s.entry.sender = nil
	}
	if from != nil {
		s.entry.observer.Advanced(session)
	}
}

func (s *State) attach(q *Queue, session catalog.Session, consumes bool) {
	if s.sender(session) == nil {
		return
	}
	if !q.Takes(session) {
		q.takers = append(q.takers, session)
	}
	q.Consumed = q.Consumed || consumes
	s.changed(q)
}

func (s *State) fence(session catalog.Session, known bool) {
	if from := s.sender(session); from != nil {
		s.takeParts(from, len(from.parts))
		*from = sender{session: session, fenced: true}
		for q := range s.Queues() {
			q.detach(session, known)
		}
	}
}

func (q *Queue) detach(session catalog.Session, known bool) {
	i := slices.Index(q.takers, session)
	if i < 0 {
		return
	}
	q.takers = slices.Delete(q.takers, i, i+1)
	if !known {
		for i := range q.lanes {
			l := &q.lanes[i]
			l.suspect = min(l.mark, l.tail)
		}
	}
	q.state.changed(q)
}

// takeParts removes a sender's first n waiting parts.
func (s *State) takeParts(from *sender, n int) Chunk {
	chunk := Chunk(slices.Clone(from.parts[:n]))
	pinned := min(n, from.storedParts)
	s.unpinned = append(s.unpinned, chunk[:pinned]...)
	from.parts, from.storedParts = from.parts[n:], from.storedParts-pinned
	return chunk
}
