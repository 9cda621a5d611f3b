package raftlog

import (
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// Log is one group's log, stable store, snapshot store and state.
type Log struct {
	store   *Store
	group   uint32
	scratch bool

	// Guarded by Store.mu.
	dropped     bool
	first       uint64 // index of slots[0]
	slots       []slot
	bytes       int64
	saved       int                 // leading slots that the index in Pebble knows
	dirtyChunks map[uint64]struct{} // chunks of the index whose saved slots changed
	appended    chan struct{}
	retain      uint64
	snapshots   []*logHold

	// Changed under both Store.stateMu and Store.mu.
	space   *Space
	applied Position
	install *install // the last received snapshot, until a checkpoint builds on it

	voteMu   sync.Mutex
	voteTerm []byte // waits for the candidate, to be written with it
}

var (
	_ raft.LogStore          = (*Log)(nil)
	_ raft.MonotonicLogStore = (*Log)(nil)
	_ raft.StableStore       = (*Log)(nil)
	_ raft.SnapshotStore     = (*Log)(nil)
)

// slot is an entry in the memory index.
type slot struct {
	term   uint64
	at     position
	born   position // where it was first written, which gives its age after a rewrite too
	size   uint32   // of the whole record
	cached *raft.Log
}

// addLog, and the unexported methods of Log that do no I/O, need mu.
func (s *Store) addLog(group uint32, space spaceID, scratch bool) *Log {
	l := &Log{store: s, group: group, scratch: scratch, space: &Space{s, space}, dirtyChunks: map[uint64]struct{}{}}
	s.logs[group] = l
	return l
}

func (l *Log) slot(index uint64) *slot {
	if index < l.first || index-l.first >= uint64(len(l.slots)) {
		return nil
	}
	return &l.slots[index-l.first]
}

func (l *Log) lastIndex() uint64 {
	if len(l.slots) == 0 {
		return 0
	}
	return l.first + uint64(len(l.slots)) - 1
}

// follows reports whether index may be appended.
func (l *Log) follows(index uint64) bool {
	return index > 0 && (len(l.slots) == 0 || index == l.lastIndex()+1)
}

func (l *Log) push(index uint64, sl slot) {
	if len(l.slots) == 0 {
		l.first = index
	}
	sl.born = sl.at
	l.slots = append(l.slots, sl)
	l.bytes += int64(sl.size)
	l.store.segmentAt(sl.at).logBytes += int64(sl.size)
}

// forget gives up the records of slots[from:to].
func (l *Log) forget(from, to int) {
	for _, sl := range l.slots[from:to] {
		l.bytes -= int64(sl.size)
		l.store.segmentAt(sl.at).logBytes -= int64(sl.size)
	}
	l.markDirty(from, min(to, l.saved))
	clear(l.slots[from:to])
}

func (l *Log) dropFirst(count int) {
	l.forget(0, count)
	l.first += uint64(count)
	l.saved = max(0, l.saved-count)
	l.slots = l.slots[count:]
	if count > len(l.slots) {
		l.slots = append([]slot(nil), l.slots...) // Lets go of the larger array.
	}
}

func (l *Log) keepFirst(count int) {
	l.forget(count, len(l.slots))
	l.saved = min(l.saved, count)
	l.slots = l.slots[:count]
}

// erase takes the group out of the store. It needs stateMu too.
func (l *Log) erase() {
	l.dropped = true
	l.dropFirst(len(l.slots))
	l.endInstall()
	l.store.discardSpace(l.space.id)
	delete(l.store.logs, l.group)
}

// IsMonotonic tells Raft that the log has no gaps.
func (l *Log) IsMonotonic() bool { return true }

// FirstIndex returns the first index in the log, or 0 if it is empty.
func (l *Log) FirstIndex() (uint64, error) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if len(l.slots) == 0 {
		return 0, nil
	}
	return l.first, nil
}

// LastIndex returns the last index in the log, or 0 if it is empty.
func (l *Log) LastIndex() (uint64, error) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.lastIndex(), nil
}

// Last returns the log's last entry, or the checkpoint if that is later, as it is after a snapshot.
func (l *Log) Last() (index, term uint64) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if last := l.lastIndex(); last > l.applied.Index {
		return last, l.slot(last).term
	}
	return l.applied.Index, l.applied.Term
}

// Term returns the term of an entry in the log, or of the checkpoint's entry.
func (l *Log) Term(index uint64) (term uint64, ok bool) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if sl := l.slot(index); sl != nil {
		return sl.term, true
	}
	if index > 0 && index == l.applied.Index {
		return l.applied.Term, true
	}
	return 0, false
}

// Appended returns a channel that the next append, or the next received snapshot, closes.
func (l *Log) Appended() <-chan struct{} {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if l.appended == nil {
		l.appended = make(chan struct{})
	}
	return l.appended
}

func (l *Log) signalAppend() {
	if l.appended != nil {
		close(l.appended)
		l.appended = nil
	}
}

// StoreLog is StoreLogs for one entry.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs appends entries without making them durable: see Sync. It keeps their Data and
// Extensions, which must never change. It waits only when 32 MiB are queued for the disk.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	s, now := l.store, time.Now()
	sums := make([]uint32, 0, 16)
	for _, e := range entries { // Before the lock, so that groups checksum on cores of their own.
		sums = append(sums, entrySum(l.group, e))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.awaitBuffer(); err != nil {
		return err
	}
	if l.dropped {
		return ErrDropped
	}
	for i, e := range entries {
		if !l.follows(entries[0].Index) || e.Index != entries[0].Index+uint64(i) {
			return fmt.Errorf("raftlog: entry %d is out of sequence in group %d, whose log ends at %d", e.Index, l.group, l.lastIndex())
		}
		if len(e.Data)+len(e.Extensions) > MaxEntryBytes {
			return fmt.Errorf("raftlog: entry %d of group %d exceeds %d bytes", e.Index, l.group, MaxEntryBytes)
		}
	}
	kind := kindEntry
	if l.scratch {
		kind = kindCopy
	}
	for i, e := range entries {
		e := new(*e) // Raft's own struct is part of a future, with all that it refers to.
		r := s.enqueue(record{kind: kind, length: uint32(entryHeaderBytes + len(e.Data) + len(e.Extensions)), bodySum: sums[i], group: l.group, entry: e})
		l.push(e.Index, slot{term: e.Term, at: r.at, size: frameBytes + r.length, cached: e})
		s.cache.add(cacheItem{log: l, entry: e, at: r.at, added: now})
	}
	if s.cache.shrink(s.written, time.Time{}); s.cache.bytes > s.cache.limit {
		s.wakeWriter.Ring()
	}
	l.signalAppend()
	return nil
}

// Sync returns once the log's entries through index are fsynced. On a full disk it waits for room.
func (l *Log) Sync(index uint64) error {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if l.dropped {
		return ErrDropped
	}
	sl := l.slot(min(index, l.lastIndex()))
	if sl == nil || l.scratch {
		return s.Err()
	}
	s.users.Add(1)
	defer s.leave()
	return s.syncBefore(sl.at + 1)
}

// GetLog reads an entry, whose Data is shared and read-only. A damaged entry that the checkpoint
// covers is reported as raft.ErrLogNotFound, which makes Raft send a snapshot in its place.
func (l *Log) GetLog(index uint64, out *raft.Log) error {
	err := l.readEntry(index, out)
	if err != nil && isDamage(err) && index <= l.Applied().Index {
		l.store.logger.Warn("a damaged entry is covered by a checkpoint", "error", err)
		return raft.ErrLogNotFound
	}
	return err
}

func (l *Log) readEntry(index uint64, out *raft.Log) error {
	s := l.store
	s.mu.Lock()
	found := l.slot(index)
	switch {
	case s.closed:
		s.mu.Unlock()
		return ErrClosed
	case found == nil:
		s.mu.Unlock()
		return raft.ErrLogNotFound
	case found.cached != nil:
		*out = *found.cached
		s.mu.Unlock()
		return nil
	}
	sl, seg := *found, s.hold(found.at)
	s.users.Add(1)
	s.mu.Unlock()
	defer s.leave()
	defer s.release(seg)

	b := make([]byte, sl.size)
	err := s.readAt(seg, b, sl.at)
	if err != nil && !isUnreadable(err) {
		return err
	}
	group, e, ok := parseEntry(b[frameBytes:])
	if err != nil || !ok || checksum(b[frameBytes:]) != storedBodySum(b) || group != l.group || e.Index != index || e.Term != sl.term {
		return s.damage(sl.at, l.group, Ref{Index: index, Term: sl.term}, err)
	}
	*out = e
	return nil
}

// DeleteRange durably removes a prefix, a suffix or the whole of the log. Pinned blobs stay.
func (l *Log) DeleteRange(from, through uint64) error {
	if err := l.store.enter(); err != nil {
		return err
	}
	defer l.store.leave()
	return l.rewind(func(batch) error {
		from, through := max(from, l.first), min(through, l.lastIndex())
		switch {
		case len(l.slots) == 0 || from > through:
		case through == l.lastIndex():
			l.keepFirst(int(from - l.first))
		case from == l.first:
			l.dropFirst(int(through - from + 1))
		default:
			return fmt.Errorf("raftlog: deleting entries %d to %d would leave a gap in group %d", from, through, l.group)
		}
		return nil
	})
}

// rewind durably makes a change that removes entries from the log's end. The index is saved past
// their records in the same batch, so recovery cannot find them again. change runs under stateMu
// and mu, and must alter nothing if it fails. The group must not append meanwhile.
func (l *Log) rewind(change func(b batch) error) error {
	s := l.store
	if !l.scratch {
		if err := s.syncAll(); err != nil {
			return err
		}
	}
	if err := s.updateIndex(change); err != nil || l.scratch {
		return err
	}
	return s.syncPebble()
}
