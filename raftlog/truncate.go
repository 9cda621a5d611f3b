package raftlog

import (
	"slices"
	"time"
)

// Limits on the logs of all groups together. Sizes are in segments.
const (
	// Entries this close to the newest stay, so that a briefly absent follower needs no snapshot.
	windowSegments = 1
	windowEntries  = 128 << 10
	// Each group keeps this share of a segment at any age, so that busy groups cannot force a
	// snapshot on a quiet one.
	quietShare = 256

	retainSegments   = 16
	snapshotSegments = 128
	heldEntries      = 384 << 10 // bounds the memory index, whatever holds the log

	// Retain is ignored with less free disk than this, and snapshots' holds with less than that.
	retainFreeSegments   = 32
	snapshotFreeSegments = 4

	// snapshotLinger gives a follower time to install a snapshot and ask for what follows it.
	snapshotLinger = 30 * time.Second
)

// logHold keeps the log from a snapshot's index. It has no expiry while the snapshot is open.
type logHold struct {
	index   uint64
	expires time.Time
}

// Retain keeps the log from index for a lagging follower, until the next call; 0 keeps nothing.
// It is given up when the logs reach 16 segments (1 GiB) or disk runs short, and it is ignored if
// the log has already lost index, because that follower needs a snapshot anyway.
func (l *Log) Retain(index uint64) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.retain = index
}

// truncateLogs drops the entries that checkpoints cover and nobody wants. It needs stateMu and mu.
func (s *Store) truncateLogs(now time.Time, freeBytes int64) {
	var bytes int64
	var entries int
	var largest, longest *Log
	for _, l := range s.logs {
		bytes, entries = bytes+l.bytes, entries+len(l.slots)
		if l.retain == 0 && len(l.snapshots) == 0 {
			continue
		}
		if largest == nil || l.bytes > largest.bytes {
			largest = l
		}
		if longest == nil || len(l.slots) > len(longest.slots) {
			longest = l
		}
	}
	for _, l := range s.logs {
		l.snapshots = slices.DeleteFunc(l.snapshots, func(h *logHold) bool { return !h.expires.IsZero() && now.After(h.expires) })
		// Over a cap, only the worst offender loses its hold; the next pass looks again.
		honour := func(capSegments, freeSegments int64) bool {
			return freeBytes >= freeSegments*s.segmentBytes &&
				(l != largest || bytes <= capSegments*s.segmentBytes) && (l != longest || entries <= heldEntries)
		}
		keep := l.applied.Index // Raft reads the checkpoint's own entry, to name what it sends next.
		if l.retain >= max(l.first, 1) && honour(retainSegments, retainFreeSegments) {
			keep = min(keep, l.retain-1)
		}
		for _, h := range l.snapshots {
			if h.index+1 >= l.first && honour(snapshotSegments, snapshotFreeSegments) {
				keep = min(keep, h.index)
			}
		}
		l.truncateBefore(keep, windowEntries/len(s.logs))
	}
}

// truncateBefore drops the entries before keep that are outside the trailing window.
func (l *Log) truncateBefore(keep uint64, maxEntries int) {
	s := l.store
	window := windowSegments * s.segmentBytes
	if s.room.short() {
		window = 0
	}
	count, remaining := 0, l.bytes
	for ; count < len(l.slots)-1 && l.first+uint64(count) < keep; count++ {
		sl := &l.slots[count]
		age := int64(s.head.segment()-sl.born.segment())*s.segmentBytes + s.head.offset() - sl.born.offset()
		if (age <= window || remaining <= s.segmentBytes/quietShare) && len(l.slots)-count <= maxEntries {
			break
		}
		remaining -= int64(sl.size)
	}
	l.dropFirst(count)
}
