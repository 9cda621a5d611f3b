package raftlog

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/hashicorp/raft"
)

// recover rebuilds memory from Pebble and the segments' tail. Nothing else is running, so it
// takes no locks. Appends resume in a new segment, and whatever was torn is never read again.
func (s *Store) recover(formatted bool) error {
	names, err := s.fs.List(s.fs.PathJoin(s.dir, segmentsDir))
	if err != nil {
		return err
	}
	for _, name := range names {
		if number, ok := parseSegmentName(name); ok {
			s.segmentAt(startOf(number))
		}
	}
	saved, err := s.loadHead(formatted || len(s.segments) > 0)
	if err != nil {
		return err
	}
	s.covered = saved.Covered
	tail := s.newTail(saved)
	for _, step := range []func() error{s.checkLinks, s.loadGroups, s.loadChunks, s.loadUsage, s.findGarbage, tail.replay, s.checkLogs} {
		if err := step(); err != nil {
			return err
		}
	}

	for _, l := range s.logs {
		for i := len(l.slots) - 2; i >= 0; i-- {
			// A rewritten entry is at least as old as the ones after it.
			l.slots[i].born = min(l.slots[i].born, l.slots[i+1].born)
		}
	}
	last := saved.Covered.segment()
	for number := range s.segments {
		last = max(last, number)
	}
	s.salt = rand.Uint32() | 1<<31 // Keeps the frame tag from being zero, like the fill.
	s.head = startOf(last + 1)
	s.written, s.synced = s.head, s.head
	err = s.updateIndex(func(b batch) error {
		for _, l := range s.logs { // The tail may have brought groups that Pebble had lost.
			l.stageGroup(b, l.space.id, l.applied)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.syncPebble()
}

// loadHead refuses a used directory without an index, where every segment would look dead.
func (s *Store) loadHead(required bool) (h head, err error) {
	value, ok, err := s.get([]byte{prefixHead})
	if err != nil || (!ok && !required) {
		return h, err
	}
	if _, err := binary.Decode(value, be, &h); err != nil {
		return h, s.indexDamage("the index, which is now missing", nil)
	}
	return h, nil
}

// load visits every key with a prefix, and reports the first that visit rejects as damage.
func (s *Store) load(prefix byte, visit func(k, v []byte) bool) error {
	var damage error
	err := scan(s.db, []byte{prefix}, []byte{prefix + 1}, func(k, v []byte) bool {
		if len(k) < 5 || !visit(k, v) {
			damage = s.indexDamage(fmt.Sprintf("the key %x", k), nil)
		}
		return damage == nil
	})
	return errors.Join(err, damage)
}

func (s *Store) loadGroups() error {
	return s.load(prefixGroup, func(k, v []byte) bool {
		var record groupRecord
		if json.Unmarshal(v, &record) != nil {
			return false
		}
		s.addLog(be.Uint32(k[1:]), record.Space, false).applied = record.Applied
		s.lastSpace = max(s.lastSpace, record.Space)
		return true
	})
}

func (s *Store) loadChunks() error {
	return s.load(prefixChunk, func(k, v []byte) bool {
		l := s.logs[be.Uint32(k[1:])]
		if l == nil || len(v)%savedSlotBytes != 8 || !l.follows(be.Uint64(v)) {
			return false
		}
		for index, rest := be.Uint64(v), v[8:]; len(rest) > 0; index, rest = index+1, rest[savedSlotBytes:] {
			l.push(index, parseSlot(rest))
		}
		l.saved = len(l.slots)
		return true
	})
}

func (s *Store) loadUsage() error {
	return s.load(prefixUsage, func(k, v []byte) bool {
		if len(v) != 8 {
			return false
		}
		s.segmentAt(startOf(be.Uint32(k[1:]))).pinBytes = int64(be.Uint64(v))
		return true
	})
}

// findGarbage discards the spaces that no group owns: scratch, replaced and half-received ones.
func (s *Store) findGarbage() error {
	owned := map[spaceID]bool{}
	for _, l := range s.logs {
		owned[l.space.id] = true
	}
	for next := spaceID(1); ; {
		var found spaceID
		err := scan(s.db, appendSection(nil, next, 0), []byte{prefixSpace + 1}, func(k, _ []byte) bool {
			found = spaceID(be.Uint64(k[1:]))
			return false
		})
		if err != nil || found == 0 {
			return err
		}
		if !owned[found] {
			s.discardSpace(found)
		}
		s.lastSpace, next = max(s.lastSpace, found), found+1
	}
}

// checkLogs reads what raft.NewRaft will read, and would panic on if it were damaged: the entries
// after each checkpoint, and the last entry.
func (s *Store) checkLogs() error {
	var entry raft.Log
	for _, l := range s.logs {
		last := l.lastIndex()
		if last == 0 {
			continue
		}
		for index := max(l.first, min(l.applied.Index+1, last)); index <= last; index++ {
			err := l.readEntry(index, &entry)
			if isDamage(err) && last <= l.applied.Index {
				s.logger.Warn("emptying a damaged log that its checkpoint covers", "error", err)
				l.dropFirst(len(l.slots))
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
