package raftlog

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// chunkEntries consecutive entries share a Pebble key, so saving the index costs little per entry.
const chunkEntries = 128

// head says where the saved index ends, and how to read the records after it.
type head struct {
	Covered      position
	Salt         uint32
	SegmentBytes int64
}

const savedSlotBytes = 20

func parseSlot(b []byte) slot {
	return slot{term: be.Uint64(b), at: position(be.Uint64(b[8:])), size: be.Uint32(b[16:])}
}

// markDirty notes that slots[from:to] differ from the index in Pebble.
func (l *Log) markDirty(from, to int) {
	if l.scratch || from >= to {
		return
	}
	for chunk := (l.first + uint64(from)) / chunkEntries; chunk <= (l.first+uint64(to)-1)/chunkEntries; chunk++ {
		l.dirtyChunks[chunk] = struct{}{}
	}
}

func (l *Log) stageChunks(b batch) {
	var value []byte
	for chunk := range l.dirtyChunks {
		from, to := max(chunk*chunkEntries, l.first), min((chunk+1)*chunkEntries, l.first+uint64(l.saved))
		if from >= to {
			b.delete(chunkKey(l.group, chunk))
			continue
		}
		value = be.AppendUint64(value[:0], from)
		for _, sl := range l.slots[from-l.first : to-l.first] {
			value = be.AppendUint32(be.AppendUint64(be.AppendUint64(value, sl.term), uint64(sl.at)), sl.size)
		}
		b.set(chunkKey(l.group, chunk), value)
	}
	clear(l.dirtyChunks)
}

// stageIndex adds what changed in the index to a batch, which must then be committed. Only synced
// entries go in: the batch may reach the disk at any moment. It needs stateMu and mu.
func (s *Store) stageIndex(b batch) {
	for _, l := range s.logs {
		from := l.saved
		for l.saved < len(l.slots) && l.slots[l.saved].at < s.synced {
			l.saved++
		}
		l.markDirty(from, l.saved)
		l.stageChunks(b)
	}
	if s.covered != s.synced {
		if s.covered == 0 {
			b.set(linkKey(0), nil)
		} else {
			b.delete(linkKey(s.covered))
		}
		s.covered = s.synced
		b.set(linkKey(s.covered), nil)
		value, _ := binary.Append(nil, be, head{s.covered, s.salt, s.segmentBytes}) // Fixed size: cannot fail.
		b.set([]byte{prefixHead}, value)
	}
}

func linkKey(covered position) []byte { return be.AppendUint64([]byte{prefixLink}, uint64(covered)) }

// checkLinks finds commits missing from the middle of Pebble's past. Pebble takes a damaged manifest
// for a torn one, and opens without the tables that it named. Each new head deletes the link of the one
// before, so a gap leaves a link too many, or lacks the very first.
func (s *Store) checkLinks() error {
	var links [][]byte
	err := scan(s.db, []byte{prefixLink}, []byte{prefixLink + 1}, func(k, _ []byte) bool {
		links = append(links, bytes.Clone(k))
		return true
	})
	if err == nil && s.covered != 0 && !slices.EqualFunc(links, [][]byte{linkKey(0), linkKey(s.covered)}, bytes.Equal) {
		return s.indexDamage("earlier parts of the index, which are now missing", nil)
	}
	return err
}

func (s *Store) saveIndex() error {
	return s.updateIndex(func(batch) error { return nil })
}

// updateIndex commits change, which runs under stateMu and mu, along with the index.
func (s *Store) updateIndex(change func(b batch) error) error {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	b := s.newBatch()
	s.mu.Lock()
	err := change(b)
	if err == nil {
		s.stageIndex(b)
	}
	s.mu.Unlock()
	if err != nil || b.raw.Empty() {
		b.discard()
		return err
	}
	return s.commit(b, pebble.NoSync)
}
