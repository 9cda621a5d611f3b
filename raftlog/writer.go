package raftlog

import (
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

const (
	writeBufferBytes = 512 << 10
	// directWriteBytes of one entry are worth a write of their own, to save copying them.
	directWriteBytes = 128 << 10
	// eagerWriteBytes of waiting records are written without waiting for a Sync.
	eagerWriteBytes = 2 << 20
	// maxPendingBytes of waiting records hold up appends.
	maxPendingBytes = 32 << 20

	// A write under smallWriteBytes that lengthens its file is followed by zeroFillBytes of zeros.
	// The next ones then change no metadata, and their fdatasync skips the file system's journal.
	smallWriteBytes = 16 << 10
	zeroFillBytes   = 256 << 10
)

// record is appended but not yet written. It is either an entry or a ready-made body.
type record struct {
	at      position
	segment *segment
	kind    recordKind
	length  uint32
	bodySum uint32

	group uint32
	entry *raft.Log

	body []byte
}

// writer moves records into files. Whoever needs them there does the work.
type writer struct {
	mu       sync.Mutex
	records  []record // swapped with Store.pending
	buffer   []byte
	header   [frameBytes + entryHeaderBytes]byte
	segment  *segment
	file     vfs.File
	offset   int64 // of buffer in file
	fileSize int64
}

// enqueue gives a record its place. It needs mu.
func (s *Store) enqueue(r record) record {
	size := frameBytes + int64(r.length)
	r.at, r.segment = s.head, s.segmentAt(s.head)
	s.head = s.head.after(size, s.segmentBytes)
	s.pending = append(s.pending, r)
	if s.pendingBytes += size; s.pendingBytes >= eagerWriteBytes {
		s.wakeWriter.Ring()
	}
	return r
}

// awaitBuffer waits until more records may be enqueued. It needs mu.
func (s *Store) awaitBuffer() error {
	for {
		if s.closed {
			return ErrClosed
		}
		if err := s.Err(); err != nil || s.pendingBytes < maxPendingBytes {
			return err
		}
		s.progress.Wait()
	}
}

// appendCopy appends a body that recovery will ignore. The caller syncs it, points Pebble at it,
// and then releases its segment.
func (s *Store) appendCopy(body []byte, bodySum uint32) (position, *segment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.awaitBuffer(); err != nil {
		return 0, nil, err
	}
	r := s.enqueue(record{kind: kindCopy, length: uint32(len(body)), body: body, bodySum: bodySum})
	return r.at, s.hold(r.at), nil
}

func (s *Store) runWriter() {
	for {
		select {
		case <-s.closing:
			return
		case <-s.wakeWriter:
			if s.writePending() != nil {
				return // The store has failed, and every append and Sync says so.
			}
		}
	}
}

// writeThrough makes the record at a position readable from its file.
func (s *Store) writeThrough(at position) error {
	s.mu.Lock()
	written := at < s.written
	s.mu.Unlock()
	if written {
		return nil
	}
	return s.writePending()
}

func (s *Store) writePending() error {
	w := &s.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	w.records, s.pending = s.pending, w.records[:0]
	end, synced, size := s.head, s.synced, s.pendingBytes
	s.mu.Unlock()
	if len(w.records) == 0 {
		return nil
	}
	defer clear(w.records)

	previous := w.segment
	for i := range w.records {
		if err := s.writeRecord(&w.records[i], synced); err != nil {
			return s.fail(err)
		}
	}
	if size < smallWriteBytes {
		s.fillAhead()
	}
	if err := s.flushBuffer(); err != nil {
		return s.fail(err)
	}
	last := &w.records[len(w.records)-1]
	w.offset = last.at.offset() + frameBytes + int64(last.length) // Not past the zeros.

	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range w.records {
		seg := w.records[i].segment
		if n := len(s.unsynced); n == 0 || s.unsynced[n-1] != seg {
			s.unsynced = append(s.unsynced, seg)
		}
		if seg != previous {
			seg.newName, previous = true, seg
			s.wakeJanitor.Ring()
		}
	}
	s.written = end
	s.pendingBytes -= size
	s.cache.shrink(s.written, time.Time{})
	s.progress.Broadcast()
	return nil
}

func (s *Store) writeRecord(r *record, synced position) error {
	w := &s.writer
	if r.segment != w.segment {
		if err := s.startSegment(r.segment); err != nil {
			return err
		}
	}
	parts := [...][]byte{w.header[:frameBytes], r.body, nil}
	if e := r.entry; e != nil {
		putEntryHeader(w.header[frameBytes:], r.group, e)
		parts = [...][]byte{w.header[:], e.Data, e.Extensions}
	}
	frame{kind: r.kind, length: r.length, bodySum: r.bodySum, synced: synced}.put(w.header[:], s.salt, r.at)
	for _, part := range parts {
		if len(part) >= directWriteBytes {
			if err := s.flushBuffer(); err != nil {
				return err
			}
			if err := s.writeOut(part); err != nil {
				return err
			}
			continue
		}
		for len(part) > 0 {
			if len(w.buffer) == cap(w.buffer) {
				if err := s.flushBuffer(); err != nil {
					return err
				}
			}
			n := min(len(part), cap(w.buffer)-len(w.buffer))
			w.buffer, part = append(w.buffer, part[:n]...), part[n:]
		}
	}
	return nil
}

func (s *Store) startSegment(seg *segment) error {
	w := &s.writer
	if err := s.flushBuffer(); err != nil {
		return err
	}
	if w.buffer == nil {
		w.buffer = make([]byte, 0, min(writeBufferBytes, s.segmentBytes))
	}
	w.segment, w.offset = seg, 0
	return s.withSegmentRoom(0, func() (err error) {
		w.file, w.fileSize, err = s.createFile(seg)
		return err
	})
}

func (s *Store) fillAhead() {
	w := &s.writer
	used := len(w.buffer)
	end := w.offset + int64(used)
	if end <= w.fileSize || s.room.released[segmentReserve].Load() {
		return
	}
	if zeros := min(zeroFillBytes, s.segmentBytes-end, int64(cap(w.buffer)-used)); zeros > 0 {
		w.buffer = w.buffer[:used+int(zeros)]
		clear(w.buffer[used:])
	}
}

func (s *Store) flushBuffer() error {
	w := &s.writer
	full := w.buffer
	w.buffer = w.buffer[:0]
	return s.writeOut(full)
}

// writeOut uses WriteAt, which unlike a vfs.File's Write leaves its argument alone.
func (s *Store) writeOut(rest []byte) error {
	w := &s.writer
	if len(rest) == 0 {
		return nil
	}
	return s.withSegmentRoom(w.offset+int64(len(rest))-w.fileSize, func() error {
		n, err := w.file.WriteAt(rest, w.offset)
		rest, w.offset = rest[n:], w.offset+int64(n)
		w.fileSize = max(w.fileSize, w.offset)
		return err
	})
}

// syncAll returns once everything appended so far is durable.
func (s *Store) syncAll() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.syncBefore(s.head)
}

// syncBefore returns once every record that starts before end is durable. One caller at a time
// writes and fsyncs for everyone. It needs mu, and releases it meanwhile.
func (s *Store) syncBefore(end position) error {
	for {
		if err := s.Err(); err != nil || s.synced >= end {
			return err
		}
		if !s.syncBegan.IsZero() {
			s.progress.Wait()
			continue
		}
		s.syncBegan = time.Now()
		s.mu.Unlock()
		reached, err := s.writeAndSync()
		s.mu.Lock()
		s.syncBegan = time.Time{}
		if err == nil {
			s.synced = reached
		}
		s.progress.Broadcast()
	}
}

// writeAndSync fails only by failing the store.
func (s *Store) writeAndSync() (reached position, err error) {
	if err := s.writePending(); err != nil {
		return 0, err
	}
	s.mu.Lock()
	reached, newName := s.written, false
	segments := append(make([]*segment, 0, 4), s.unsynced...)
	s.unsynced = s.unsynced[:0]
	for _, seg := range segments {
		newName, seg.newName = newName || seg.newName, false
	}
	s.mu.Unlock()

	start := time.Now()
	for _, seg := range segments {
		f, err := s.fileOf(seg)
		if err == nil {
			err = f.SyncData()
		}
		if err != nil {
			return 0, s.fail(err)
		}
	}
	if newName {
		if err := s.segmentDir.Sync(); err != nil {
			return 0, s.fail(err)
		}
	}
	s.metrics.fsyncSeconds.Observe(time.Since(start).Seconds())
	return reached, nil
}
