package raftlog

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// sweepPins bounds how long one step of a sweep holds up checkpoints.
const sweepPins = 4096

// Space is a group's keys and values, as of its last checkpoint. A received snapshot replaces it
// with another; the old one stays readable until a checkpoint is committed on the new one.
type Space struct {
	store *Store
	id    spaceID
}

// Space returns the group's current state.
func (l *Log) Space() *Space {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if l.install != nil {
		l.install.adopted = true
	}
	return l.space
}

// Get returns a copy of key's value.
func (sp *Space) Get(key []byte) ([]byte, bool, error) {
	return sp.store.get(stateKey(sp.id, key))
}

// Scan visits the keys in [lower, upper) in order, until visit returns false. A nil upper means no
// bound. k and v are valid only during the call.
func (sp *Space) Scan(lower, upper []byte, visit func(k, v []byte) bool) error {
	if err := sp.store.enter(); err != nil {
		return err
	}
	defer sp.store.leave()
	end := stateKey(sp.id, upper)
	if upper == nil {
		_, end = sectionBounds(sp.id, sectionKeys)
	}
	return scan(sp.store.db, stateKey(sp.id, lower), end, func(k, v []byte) bool {
		return visit(k[sectionPrefixBytes:], v)
	})
}

// garbage is a space that no group owns. Nothing on disk marks it: Open finds such spaces again.
type garbage struct {
	space    spaceID
	readable bool   // its keys are still in use; guarded by mu
	unpinned bool   // its pins are gone
	resume   []byte // the first pin that may remain
}

// newSpaceID and discardSpace need mu.
func (s *Store) newSpaceID() spaceID {
	s.lastSpace++
	return s.lastSpace
}

func (s *Store) discardSpace(space spaceID) *garbage {
	g := &garbage{space: space}
	s.garbage = append(s.garbage, g)
	return g
}

// sweep deletes some of the discarded spaces' contents, and reports whether there is more to do.
func (s *Store) sweep() (more bool, err error) {
	s.mu.Lock()
	i := slices.IndexFunc(s.garbage, func(g *garbage) bool { return !g.unpinned || !g.readable })
	if i < 0 {
		s.mu.Unlock()
		return false, nil
	}
	g := s.garbage[i]
	if g.unpinned {
		s.garbage = slices.Delete(s.garbage, i, i+1)
	}
	s.mu.Unlock()

	if !g.unpinned {
		return true, s.unpinSome(g)
	}
	b := s.newBatch()
	b.deleteRange(sectionBounds(g.space, sectionKeys))
	return true, s.commit(b, pebble.NoSync)
}

func (s *Store) unpinSome(g *garbage) error {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	lower, upper := sectionBounds(g.space, sectionPins)
	if g.resume != nil {
		lower = g.resume
	}
	edit := s.editPins(s.newBatch())
	count, end := 0, upper
	err := scan(s.db, lower, upper, func(k, v []byte) bool {
		if count == sweepPins {
			end = slices.Clone(k)
			return false
		}
		count++
		edit.account(parsePin(k, v), -1)
		return true
	})
	if err != nil {
		edit.discard()
		return err
	}
	g.resume, g.unpinned = end, count < sweepPins
	if count > 0 {
		edit.deleteRange(lower, end)
	}
	return edit.commit()
}
