package span

import (
	"iter"
	"math"

	"github.com/tidwall/btree"
)

// Range is the ids from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// All covers every id.
var All = Range{0, math.MaxUint64}

// Of returns the n ids that begin at start.
func Of(start uint64, n int) Range { return Range{start, start + uint64(n)} }

// Len is the number of ids.
func (r Range) Len() int { return int(r.End - r.Start) }

// Empty reports whether the range has no ids.
func (r Range) Empty() bool { return r.End <= r.Start }

// Clip returns the part of r within o, which may be empty.
func (r Range) Clip(o Range) Range { return Range{max(r.Start, o.Start), min(r.End, o.End)} }

// Extend appends r to a list, growing the last range when r continues it.
func Extend(list []Range, r Range) []Range {
	if n := len(list); n > 0 && list[n-1].End == r.Start {
		list[n-1].End = r.End
		return list
	}
	return append(list, r)
}

// Set is a set of ids. The zero value is empty. It must not be copied.
type Set struct {
	startByEnd btree.Map[uint64, uint64] // Ranges neither overlap nor touch.
}

// Empty reports whether the set has no ids.
func (s *Set) Empty() bool { return s.startByEnd.Len() == 0 }

// Clear removes every id.
func (s *Set) Clear() { s.startByEnd.Clear() }

// reaching returns the first range that ends at or after end.
func (s *Set) reaching(end uint64) (r Range, ok bool) {
	s.startByEnd.Ascend(end, func(end, start uint64) bool {
		r, ok = Range{start, end}, true
		return false
	})
	return r, ok
}

// First returns the lowest stretch of the set that lies within r.
func (s *Set) First(r Range) (Range, bool) {
	if r.Empty() {
		return Range{}, false
	}
	found, ok := s.reaching(r.Start + 1)
	found = found.Clip(r)
	return found, ok && !found.Empty()
}

// Contains reports whether id is in the set.
func (s *Set) Contains(id uint64) bool {
	_, ok := s.First(Of(id, 1))
	return ok
}

// Within yields the set's stretches inside r in order. The set may change meanwhile.
func (s *Set) Within(r Range) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for found, ok := s.First(r); ok && yield(found); found, ok = s.First(r) {
			r.Start = found.End
		}
	}
}

// Ranges lists the whole set in order.
func (s *Set) Ranges() []Range {
	list := make([]Range, 0, s.startByEnd.Len())
	s.startByEnd.Scan(func(end, start uint64) bool {
		list = append(list, Range{start, end})
		return true
	})
	return list
}

// Add puts the ids of r into the set.
func (s *Set) Add(r Range) {
	if r.Empty() {
		return
	}
	swallowed := make([]uint64, 0, 4)
	s.startByEnd.Ascend(r.Start, func(end, start uint64) bool {
		if start > r.End {
			return false
		}
		r = Range{min(r.Start, start), max(r.End, end)}
		swallowed = append(swallowed, end)
		return true
	})
	// Setting before deleting keeps the tree's root, which would be reallocated otherwise.
	s.startByEnd.Set(r.End, r.Start)
	for _, end := range swallowed {
		if end != r.End {
			s.startByEnd.Delete(end)
		}
	}
}

// Remove takes the ids of r out of the set.
func (s *Set) Remove(r Range) {
	for !r.Empty() {
		found, ok := s.reaching(r.Start + 1)
		if !ok || found.Start >= r.End {
			return
		}
		if found.Start < r.Start {
			s.startByEnd.Set(r.Start, found.Start)
		}
		if found.End > r.End {
			s.startByEnd.Set(found.End, r.End)
			return
		}
		s.startByEnd.Delete(found.End)
		r.Start = found.End
	}
}
