package raftlog

import (
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	janitorInterval = time.Second
	cacheLifetime   = 3 * time.Second
	spareLifetime   = 3 * time.Second
	maxSpares       = 2
	// sweepSteps bounds a pass, so that a large sweep does not put off the rest of the work.
	sweepSteps = 32
)

// maintain is one pass of the janitor, which runs every second and whenever a segment fills.
// It never waits for a segment write.
func (s *Store) maintain(now time.Time) error {
	freeBytes := s.checkRoom()
	var errs []error
	for step := 1; ; step++ {
		more, err := s.sweep()
		if !more || err != nil {
			errs = append(errs, err)
			break
		}
		if step == sweepSteps {
			s.wakeJanitor.Ring()
			break
		}
	}

	var dead []*segment
	err := s.updateIndex(func(b batch) error {
		s.cache.shrink(s.written, now.Add(-cacheLifetime))
		s.truncateLogs(now, freeBytes)
		dead = s.takeDead(b)
		return nil
	})
	// A file goes only when no state that a crash could return to refers to it.
	if err == nil && (len(dead) > 0 || s.pebbleDirty.Load()) {
		err = s.syncPebble()
	}
	for _, seg := range dead {
		errs = append(errs, seg.closeFile())
		if err == nil && !s.keepSpare(seg, now) {
			errs = append(errs, s.remove(s.segmentPath(seg.number)))
		}
	}
	return errors.Join(append(errs, err, s.dropSpares(now.Add(-spareLifetime)), s.closeIdleFiles())...)
}

// finished reports whether a segment is full and synced. It needs mu.
func (s *Store) finished(seg *segment) bool { return seg.number < s.synced.segment() }

// takeDead removes the segments with nothing live from the table. It needs stateMu and mu.
func (s *Store) takeDead(b batch) (dead []*segment) {
	if s.sizing > 0 {
		return nil
	}
	for number, seg := range s.segments {
		if s.finished(seg) && seg.liveBytes() == 0 && seg.holds == 0 {
			dead = append(dead, seg)
			delete(s.segments, number)
			b.delete(numberedKey(prefixUsage, number))
			b.deleteRange(numberedKey(prefixRange, number), numberedKey(prefixRange, number+1))
		}
	}
	return dead
}

func (s *Store) keepSpare(seg *segment, now time.Time) bool {
	info, err := s.fs.Stat(s.segmentPath(seg.number))
	if err != nil || info.Size() < s.segmentBytes || info.Size() > 2*s.segmentBytes || s.room.short() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spares) >= maxSpares {
		return false
	}
	s.spares = append(s.spares, spare{seg.number, now})
	return true
}

// closeIdleFiles keeps the number of open files from growing with the backlog.
func (s *Store) closeIdleFiles() error {
	var idle []vfs.File
	s.mu.Lock()
	for _, seg := range s.segments {
		if s.finished(seg) && seg.holds == 0 && !seg.used {
			// With no holds nobody is opening the file, so this does not wait.
			if f := seg.takeFile(); f != nil {
				idle = append(idle, f)
			}
		}
		seg.used = false
	}
	s.mu.Unlock()
	var errs []error
	for _, f := range idle {
		errs = append(errs, f.Close())
	}
	return errors.Join(errs...)
}
