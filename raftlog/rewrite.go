package raftlog

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

const (
	rewriteInterval = time.Second
	// A segment is rewritten once less than 1/sparseShare of it has been live for sparseDelay.
	// The delay lets a queue that is draining finish the job for nothing.
	sparseShare = 4
	sparseDelay = 3 * time.Second

	// Copies are synced in steps this small, since appends wait for the same fsync.
	copyStepBytes = 2 << 20
	copyStepItems = 2048
)

// syncAndRewrite is the background work that may wait for the disk. The sync bounds the tail
// that recovery reads, even if no group asks for one.
func (s *Store) syncAndRewrite(now time.Time) error {
	if err := s.syncAll(); err != nil {
		return err
	}
	var errs []error
	for _, number := range s.sparseSegments(now) {
		err := s.rewrite(number)
		if errors.Is(err, ErrClosed) {
			return err
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// sparseSegments lists the segments that are due for a rewrite, cheapest first.
func (s *Store) sparseSegments(now time.Time) []uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	var due []uint32
	for number, seg := range s.segments {
		switch live := seg.liveBytes(); {
		case !s.finished(seg) || live == 0 || live >= s.segmentBytes/sparseShare:
			seg.sparseSince = time.Time{}
		case seg.sparseSince.IsZero():
			seg.sparseSince = now
		case now.Sub(seg.sparseSince) >= sparseDelay:
			due = append(due, number)
		}
	}
	slices.SortFunc(due, func(a, b uint32) int {
		return cmp.Or(cmp.Compare(s.segments[a].liveBytes(), s.segments[b].liveBytes()), cmp.Compare(a, b))
	})
	return due
}

// move is an entry or a pinned blob on its way out of a segment.
type move struct {
	from, to position
	size     uint32

	log   *Log // nil for a blob
	index uint64

	pin    pin
	source pinRange
}

// rewriter copies one segment's live records to the head. The janitor then finds it dead.
type rewriter struct {
	store   *Store
	segment *segment
	moves   []move
	bytes   int64
}

func (s *Store) rewrite(number uint32) error {
	s.mu.Lock()
	seg := s.hold(startOf(number))
	logs := make([]*Log, 0, len(s.logs))
	for _, l := range s.logs {
		logs = append(logs, l)
	}
	s.mu.Unlock()
	if seg == nil {
		return nil
	}
	defer s.wakeJanitor.Ring()
	defer s.release(seg)

	r := &rewriter{store: s, segment: seg}
	for _, l := range logs {
		if err := r.moveEntries(l); err != nil {
			return err
		}
	}
	if err := r.movePins(); err != nil {
		return err
	}
	return r.flush()
}

// add reports whether the step has room for more.
func (r *rewriter) add(m move) bool {
	r.moves = append(r.moves, m)
	r.bytes += int64(m.size)
	return !r.full()
}

func (r *rewriter) full() bool { return r.bytes >= copyStepBytes || len(r.moves) >= copyStepItems }

func (r *rewriter) moveEntries(l *Log) error {
	for index := uint64(0); ; {
		r.store.mu.Lock()
		for index = max(index, l.first); l.slot(index) != nil && !r.full(); index++ {
			if sl := l.slot(index); sl.at.segment() == r.segment.number {
				r.add(move{from: sl.at, size: sl.size, log: l, index: index})
			}
		}
		r.store.mu.Unlock()
		if !r.full() {
			return nil
		}
		if err := r.flush(); err != nil {
			return err
		}
	}
}

func (r *rewriter) movePins() error {
	lower, upper := numberedKey(prefixRange, r.segment.number), numberedKey(prefixRange, r.segment.number+1)
	for {
		// A few at a time: an iterator left open across syncs would keep old memtables alive.
		var ranges []pinRange
		err := scan(r.store.db, lower, upper, func(k, _ []byte) bool {
			ranges = append(ranges, parsePinRange(k))
			return len(ranges) < copyStepItems
		})
		if err != nil || len(ranges) == 0 {
			return err
		}
		for _, source := range ranges {
			if err := r.moveRange(source); err != nil {
				return err
			}
		}
		lower = keyAfter(ranges[len(ranges)-1].key(r.segment.number))
	}
}

func (r *rewriter) moveRange(source pinRange) error {
	lower, upper := appendPinKey(nil, source.space, source.first, 0), appendPinKey(nil, source.space, source.last+1, 0)
	for {
		var resume []byte
		err := scan(r.store.db, lower, upper, func(k, v []byte) bool {
			p := parsePin(k, v)
			if p.at.segment() == r.segment.number && !r.add(move{from: p.at, size: p.ref.Length, pin: p, source: source}) {
				resume = keyAfter(k)
			}
			return resume == nil
		})
		if err != nil || resume == nil {
			return err
		}
		if err := r.flush(); err != nil {
			return err
		}
		lower = resume
	}
}

// flush copies the gathered moves, syncs them, and only then points the index and pins at them.
// Bytes are copied unchecked, with their old checksums, so damage stays visible and repairable.
func (r *rewriter) flush() error {
	s, moves := r.store, r.moves
	if len(moves) == 0 {
		return nil
	}
	buffer := make([]byte, r.bytes)
	r.moves, r.bytes = r.moves[:0], 0

	held := make([]*segment, 0, len(moves))
	defer func() { s.release(held...) }()
	for i := range moves {
		m := &moves[i]
		body, bodySum := buffer[:m.size], uint32(0)
		buffer = buffer[m.size:]
		if err := s.readAt(r.segment, body, m.from); err != nil && !isAbsent(err) {
			return err
		}
		if m.log != nil {
			body, bodySum = body[frameBytes:], storedBodySum(body)
		}
		to, seg, err := s.appendCopy(body, bodySum)
		if err != nil {
			return err
		}
		m.to, held = to, append(held, seg)
		s.metrics.rewrittenBytes.Add(float64(m.size))
	}
	if err := s.syncAll(); err != nil {
		return err
	}
	return s.commitMoves(moves)
}

// commitMoves skips whatever was truncated, replaced or unpinned while it was being copied.
func (s *Store) commitMoves(moves []move) error {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	edit := s.editPins(s.newBatch())
	var source pinRange
	moved := map[position]bool{} // Ranges may overlap, and name a pin twice.
	for _, m := range moves {
		if m.log != nil {
			m.log.relocate(m)
			continue
		}
		p, ok, err := edit.find(m.pin.space, m.pin.ref)
		if err != nil {
			edit.discard()
			return err
		}
		if !ok || p.at != m.from || moved[m.from] {
			continue
		}
		if m.source != source {
			edit.endRanges()
			source = m.source
		}
		moved[m.from] = true
		edit.account(p, -1)
		p.at = m.to + frameBytes
		edit.add(p)
	}
	return edit.commit()
}

func (l *Log) relocate(m move) {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if sl := l.slot(m.index); sl != nil && sl.at == m.from {
		s.segmentAt(m.from).logBytes -= int64(sl.size)
		s.segmentAt(m.to).logBytes += int64(sl.size)
		sl.at = m.to
		i := int(m.index - l.first)
		l.markDirty(i, i+1)
	}
}
