package raftlog

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A reserve is a file of allocated blocks, deleted when the disk fills. The segments' reserve lets
// settlements be logged; the index's lets Pebble record them, so that segments can be deleted.
type reserve int

const (
	segmentReserve reserve = iota
	indexReserve
)

var reserveFiles = [...]string{segmentReserve: "reserve-segments", indexReserve: "reserve-index"}

const roomRetryInterval = 50 * time.Millisecond

// room tracks the reserves.
type room struct {
	mu           sync.Mutex // orders the making and deleting of their files
	made         [2]bool
	released     [2]atomic.Bool
	indexWaiters atomic.Int32
}

// short reports whether the disk has filled, and has not had room to spare since.
func (r *room) short() bool {
	return r.released[segmentReserve].Load() || r.released[indexReserve].Load()
}

func (s *Store) reserveBytes() int64 { return s.segmentBytes / 4 }

func isDiskFull(err error) bool {
	return err != nil && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT))
}

// freeBytes takes a file system that cannot tell to have plenty.
func (s *Store) freeBytes() int64 {
	usage, err := s.fs.GetDiskUsage(s.dir)
	if err != nil {
		return math.MaxInt64
	}
	return int64(min(usage.AvailBytes, math.MaxInt64))
}

// checkRoom makes the missing reserves if there is room to spare, and returns the free bytes.
func (s *Store) checkRoom() int64 {
	free := s.freeBytes()
	if free < 4*s.reserveBytes() {
		return free
	}
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	for which, name := range reserveFiles {
		if s.room.made[which] {
			continue
		}
		f, err := s.fs.OpenReadWrite(s.fs.PathJoin(s.dir, name), vfs.WriteCategoryUnspecified)
		if err == nil {
			err = errors.Join(f.Preallocate(0, s.reserveBytes()), f.Close())
		}
		if isDiskFull(err) {
			break
		} else if err != nil {
			s.logger.Warn("cannot reserve disk space", "file", name, "error", err)
		}
		s.room.made[which] = true
		if s.room.released[which].Swap(false) {
			s.logger.Info("the disk has room again", "file", name)
		}
	}
	return free
}

// makeRoom frees what can be freed at once, and reports whether it had a reserve to give.
func (s *Store) makeRoom(which reserve) bool {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	first := !s.room.released[which].Swap(true)
	s.room.made[which] = false
	err := errors.Join(s.dropSpares(time.Time{}), s.remove(s.fs.PathJoin(s.dir, reserveFiles[which])))
	if first {
		s.logger.Warn("the disk is full: writes use the reserve, then wait for room", "file", reserveFiles[which], "error", err)
	}
	s.wakeJanitor.Ring()
	return first
}

// withSegmentRoom repeats a segment write that lengthens its file by growth until the disk has
// room for it, or the store closes. It leaves a released index reserve to Pebble.
func (s *Store) withSegmentRoom(growth int64, write func() error) error {
	for {
		if growth <= 0 || !s.room.released[indexReserve].Load() || s.freeBytes()-growth >= s.reserveBytes() {
			if err := write(); !isDiskFull(err) {
				return err
			}
		}
		if s.makeRoom(segmentReserve) {
			continue
		}
		select {
		case <-s.closing:
			return ErrDiskFull
		case <-time.After(roomRetryInterval):
		}
	}
}

// withIndexRoom repeats one of Pebble's writes until the disk has room for it. Nothing interrupts
// it, because Pebble cannot survive a failed write to its log or manifest.
func (s *Store) withIndexRoom(write func() error) error {
	err := write()
	for isDiskFull(err) {
		if !s.makeRoom(indexReserve) {
			s.pauseIndex()
		}
		err = write()
	}
	return err
}

// withSpareRoom is withIndexRoom for a compaction, which never gets a reserve. It could use up
// both before it freed anything, and then no settlement could be recorded to make room.
func (s *Store) withSpareRoom(growth int64, write func() error) error {
	for ; ; s.pauseIndex() {
		if !s.room.short() || s.freeBytes()-growth >= int64(len(reserveFiles))*s.reserveBytes() {
			if err := write(); !isDiskFull(err) {
				return err
			}
		}
	}
}

func (s *Store) pauseIndex() {
	s.room.indexWaiters.Add(1)
	time.Sleep(roomRetryInterval)
	s.room.indexWaiters.Add(-1)
}
