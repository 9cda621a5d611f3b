package raftlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const segmentSuffix = ".seg"

// segment is one file of records.
type segment struct {
	number uint32

	// Guarded by Store.mu.
	logBytes    int64 // records that some log's index points at
	pinBytes    int64 // what its pinned blobs would take if rewritten; changes under stateMu too
	holds       int   // readers, snapshots, and copies that Pebble does not point at yet
	used        bool  // held since the last look for idle files
	newName     bool  // its directory entry is not yet synced
	sparseSince time.Time

	fileMu sync.Mutex
	file   vfs.File
}

func (seg *segment) liveBytes() int64 { return seg.logBytes + seg.pinBytes }

func (s *Store) segmentPath(number uint32) string {
	return s.fs.PathJoin(s.dir, segmentsDir, fmt.Sprintf("%010d%s", number, segmentSuffix))
}

func parseSegmentName(name string) (uint32, bool) {
	digits, ok := strings.CutSuffix(name, segmentSuffix)
	number, err := strconv.ParseUint(digits, 10, 32)
	return uint32(number), ok && err == nil
}

// segmentAt returns the segment of a position, adding it to the table if need be. It needs mu.
func (s *Store) segmentAt(at position) *segment {
	seg := s.segments[at.segment()]
	if seg == nil {
		seg = &segment{number: at.segment()}
		s.segments[seg.number] = seg
	}
	return seg
}

// hold keeps the segment of a position, and its file handle, until release. It returns nil if the
// segment is gone. It needs mu.
func (s *Store) hold(at position) *segment {
	seg := s.segments[at.segment()]
	if seg != nil {
		seg.holds++
		seg.used = true
	}
	return seg
}

func (s *Store) release(segments ...*segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range segments {
		seg.holds--
	}
}

func (s *Store) fileOf(seg *segment) (vfs.File, error) {
	seg.fileMu.Lock()
	defer seg.fileMu.Unlock()
	if seg.file == nil {
		f, err := s.fs.Open(s.segmentPath(seg.number))
		if err != nil {
			return nil, err
		}
		seg.file = f
	}
	return seg.file, nil
}

func (seg *segment) takeFile() vfs.File {
	seg.fileMu.Lock()
	defer seg.fileMu.Unlock()
	f := seg.file
	seg.file = nil
	return f
}

func (seg *segment) closeFile() error {
	if f := seg.takeFile(); f != nil {
		return f.Close()
	}
	return nil
}

// readAt fills b from a held segment.
func (s *Store) readAt(seg *segment, b []byte, at position) error {
	if err := s.writeThrough(at); err != nil {
		return err
	}
	f, err := s.fileOf(seg)
	if err != nil {
		return err
	}
	if n, err := f.ReadAt(b, at.offset()); n < len(b) {
		return err
	}
	return nil
}

// isAbsent reports whether a read failed because the file is missing or too short.
func isAbsent(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) }

// isUnreadable tells damage from passing trouble, such as running out of file descriptors.
func isUnreadable(err error) bool { return isAbsent(err) || errors.Is(err, syscall.EIO) }

// spare is a dead segment's file, kept to be overwritten: fdatasync is faster on blocks that are
// already allocated and written.
type spare struct {
	number uint32
	since  time.Time
}

// createFile gives a new segment its file, and returns how many bytes that file already has.
func (s *Store) createFile(seg *segment) (f vfs.File, size int64, err error) {
	path := s.segmentPath(seg.number)
	if old, ok := s.takeSpare(); ok {
		// A spare holds nothing, so one that has gone is no loss.
		if err := s.fs.Rename(s.segmentPath(old.number), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, 0, errors.Join(err, s.remove(s.segmentPath(old.number)))
		}
	}
	if f, err = s.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified); err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	if s.freeBytes() > 4*s.segmentBytes {
		_ = f.Preallocate(0, s.segmentBytes) // Only for speed, and not every file system can.
	}
	seg.fileMu.Lock()
	defer seg.fileMu.Unlock()
	seg.file = f
	return f, info.Size(), nil
}

func (s *Store) takeSpare() (spare, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spares) == 0 {
		return spare{}, false
	}
	last := s.spares[len(s.spares)-1]
	s.spares = s.spares[:len(s.spares)-1]
	return last, true
}

// dropSpares deletes the spares that date from before a time, or all of them for the zero time.
func (s *Store) dropSpares(before time.Time) error {
	s.mu.Lock()
	var old []spare
	for len(s.spares) > 0 && (before.IsZero() || s.spares[0].since.Before(before)) {
		old, s.spares = append(old, s.spares[0]), s.spares[1:]
	}
	s.mu.Unlock()
	var errs []error
	for _, file := range old {
		errs = append(errs, s.remove(s.segmentPath(file.number)))
	}
	return errors.Join(errs...)
}

func (s *Store) remove(path string) error {
	if err := s.fs.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
