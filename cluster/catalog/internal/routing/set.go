package routing

import "slices"

// smallSet is the size up to which a search of the slice beats a map.
const smallSet = 16

// Set is a reusable set that keeps the order of insertion. The zero Set is empty.
type Set[T comparable] struct {
	Items []T
	index map[T]struct{} // the items past the first smallSet
}

// Add inserts item and reports whether it is new.
func (s *Set[T]) Add(item T) bool {
	if slices.Contains(s.Items[:min(len(s.Items), smallSet)], item) {
		return false
	}
	if len(s.Items) >= smallSet {
		if _, found := s.index[item]; found {
			return false
		}
		if s.index == nil {
			s.index = map[T]struct{}{}
		}
		s.index[item] = struct{}{}
	}
	s.Items = append(s.Items, item)
	return true
}

// Reset empties the set and keeps its memory.
func (s *Set[T]) Reset() {
	if len(s.Items) > smallSet {
		clear(s.index)
	}
	clear(s.Items)
	s.Items = s.Items[:0]
}
