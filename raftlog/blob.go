package raftlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Ref names a blob: a slice of one entry's Data, sealed with SealBlob.
type Ref struct {
	Index, Term    uint64
	Offset, Length uint32
}

// BlobHeader is the number of bytes that a blob starts with for its checksum.
const BlobHeader = 4

// SealBlob writes the CRC-32C of b[BlobHeader:] into b's header.
func SealBlob(b []byte) { be.PutUint32(b, checksum(b[BlobHeader:])) }

// BlobIntact reports whether b is as SealBlob left it.
func BlobIntact(b []byte) bool {
	return len(b) >= BlobHeader && be.Uint32(b) == checksum(b[BlobHeader:])
}

func (r Ref) end() uint64 { return uint64(r.Offset) + uint64(r.Length) }

// locate returns the place of a blob in the log, or 0. It needs mu.
func (l *Log) locate(ref Ref) position {
	const dataOffset = frameBytes + entryHeaderBytes
	sl := l.slot(ref.Index)
	if sl == nil || sl.term != ref.Term || ref.Length < BlobHeader || dataOffset+ref.end() > uint64(sl.size) {
		return 0
	}
	return sl.at + dataOffset + position(ref.Offset)
}

// Blob returns a blob, header included, from the cache, the log or its pin. A read from the disk
// goes into scratch if it fits. The result is read-only. The errors to expect are ErrMissing and *DamageError.
func (l *Log) Blob(ref Ref, scratch []byte) ([]byte, error) {
	s := l.store
	s.mu.Lock()
	if sl := l.slot(ref.Index); sl != nil && sl.term == ref.Term && sl.cached != nil && ref.end() <= uint64(len(sl.cached.Data)) {
		blob := sl.cached.Data[ref.Offset:ref.end():ref.end()]
		s.mu.Unlock()
		return blob, nil
	}
	s.mu.Unlock()

	var blob []byte
	result := ErrMissing
	err := l.eachCopy(ref, func(seg *segment, at position) bool {
		blob = slices.Grow(scratch[:0], int(ref.Length))[:ref.Length]
		result = l.readBlob(seg, at, ref, blob)
		return result != nil
	})
	if err != nil {
		return nil, err
	} else if result != nil {
		return nil, result
	}
	return blob, nil
}

func (l *Log) readBlob(seg *segment, at position, ref Ref, blob []byte) error {
	err := l.store.readAt(seg, blob, at)
	if isUnreadable(err) || (err == nil && !BlobIntact(blob)) {
		return l.store.damage(at, l.group, ref, err)
	}
	return err
}

// eachCopy visits a blob's place in the log and then its pin's, until visit returns false.
// In that order it cannot miss a blob that is pinned and then truncated meanwhile.
func (l *Log) eachCopy(ref Ref, visit func(seg *segment, at position) bool) error {
	s := l.store
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()

	s.mu.Lock()
	inLog := l.locate(ref)
	seg := s.hold(inLog) // There is no segment 0.
	s.mu.Unlock()
	if seg != nil {
		more := visit(seg, inLog)
		if s.release(seg); !more {
			return nil
		}
	}
	seg, at, err := l.holdPin(ref)
	if seg != nil {
		if at != inLog {
			visit(seg, at)
		}
		s.release(seg)
	}
	return err
}

// holdPin holds the segment of a pinned blob. It returns nil if the blob is not pinned.
func (l *Log) holdPin(ref Ref) (*segment, position, error) {
	s := l.store
	for gone := position(0); ; {
		space := l.currentSpace()
		key := appendPinKey(nil, space.id, ref.Index, ref.Offset)
		value, ok, err := s.get(key)
		if err == nil && !ok && space != l.currentSpace() {
			continue // A snapshot has replaced the pins.
		}
		if !ok || parsePin(key, value).ref != ref {
			return nil, 0, err
		}
		at := parsePin(key, value).at
		s.mu.Lock()
		seg := s.hold(at)
		s.mu.Unlock()
		if seg != nil {
			return seg, at, nil
		} else if at == gone {
			return nil, 0, s.damage(at, l.group, ref, nil)
		}
		gone = at // A rewrite has moved it since the read.
	}
}

func (l *Log) currentSpace() *Space {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.space
}

// Repair durably overwrites this store's damaged copies of a blob with a good one. Writing in
// place mends the entry around the blob too. It returns ErrMissing if the store has no such blob.
func (l *Log) Repair(ref Ref, blob []byte) error {
	if uint64(len(blob)) != uint64(ref.Length) || !BlobIntact(blob) {
		return fmt.Errorf("raftlog: the replacement for blob %+v of group %d is itself damaged", ref, l.group)
	}
	result := ErrMissing
	err := l.eachCopy(ref, func(seg *segment, at position) bool {
		if result = l.readBlob(seg, at, ref, make([]byte, ref.Length)); isDamage(result) {
			result = l.store.overwrite(at, blob)
		}
		return result == nil
	})
	return cmp.Or(err, result)
}

func (s *Store) overwrite(at position, b []byte) error {
	f, err := s.fs.OpenReadWrite(s.segmentPath(at.segment()), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err := f.WriteAt(slices.Clone(b), at.offset()); err != nil {
		return errors.Join(err, f.Close())
	}
	// The file may be new, if the damage was that it had gone.
	if err := errors.Join(f.SyncData(), f.Close(), s.segmentDir.Sync()); err != nil {
		return s.fail(err)
	}
	return nil
}
