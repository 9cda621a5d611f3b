package queue

import (
	"maps"
	"slices"

	"github.com/roostmq/roost/raftlog"
)

// memoryStore is a Store and its own Checkpoint.
type memoryStore struct {
	records map[string][]byte
	pins    map[raftlog.Ref]int
	pending []func()
}

func newMemoryStore() *memoryStore {
	return &memoryStore{records: map[string][]byte{}, pins: map[raftlog.Ref]int{}}
}

func (s *memoryStore) Scan(lower, upper []byte, visit func(k, v []byte) bool) error {
	for _, k := range slices.Sorted(maps.Keys(s.records)) {
		if k >= string(lower) && k < string(upper) && !visit([]byte(k), s.records[k]) {
			break
		}
	}
	return nil
}

func (s *memoryStore) Set(k, v []byte) {
	key, value := string(k), slices.Clone(v)
	s.pending = append(s.pending, func() { s.records[key] = value })
}

func (s *memoryStore) Delete(k []byte) {
	key := string(k)
	s.pending = append(s.pending, func() { delete(s.records, key) })
}

func (s *memoryStore) Pin(ref raftlog.Ref, delta int) {
	if s.pins[ref] += delta; s.pins[ref] == 0 {
		delete(s.pins, ref)
	}
}

func (s *memoryStore) Commit() error {
	for _, change := range s.pending {
		change()
	}
	s.pending = nil
	return nil
}
