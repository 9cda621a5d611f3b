package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// tail reads the records that were written after the saved index.
type tail struct {
	store    *Store
	saved    head
	files    []uint32 // the segments on disk that may hold them, in order
	buffer   []byte
	previous string // describes the last good entry
}

func (s *Store) newTail(saved head) *tail {
	t := &tail{store: s, saved: saved}
	for number := range s.segments {
		if number >= saved.Covered.segment() {
			t.files = append(t.files, number)
		}
	}
	slices.Sort(t.files)
	return t
}

// read returns up to size bytes, fewer where the file ends. They are valid until the next read.
func (t *tail) read(at position, size int) ([]byte, error) {
	if _, ok := slices.BinarySearch(t.files, at.segment()); !ok {
		return nil, nil
	}
	f, err := t.store.fileOf(t.store.segmentAt(at))
	if err != nil {
		return nil, err
	}
	t.buffer = slices.Grow(t.buffer[:0], size)[:size]
	n, err := f.ReadAt(t.buffer, at.offset())
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return t.buffer[:n], err
}

// checkFit finds files that were cut short or deleted, which would pass for a torn tail: the
// segment in which the index ends, or the part of Pebble's log that recorded a later Open.
func (t *tail) checkFit() error {
	s, covered := t.store, t.saved.Covered
	if covered.offset() > 0 {
		if b, err := t.read(covered-1, 1); err != nil {
			return err
		} else if len(b) == 0 {
			return &DamageError{File: s.segmentPath(covered.segment()), Offset: covered.offset() - 1, What: "the last indexed record", Err: io.ErrUnexpectedEOF}
		}
	}
	for _, number := range t.files {
		b, err := t.read(startOf(number), frameBytes)
		if err != nil {
			return err
		}
		if len(b) < frameBytes {
			continue
		}
		// A recycled file's old frames seem to have another salt too, but they are older than the index.
		salt := frameTag(be.Uint32(b), number)
		if f, ok := parseFrame(b, salt, startOf(number)); ok && salt != t.saved.Salt && f.synced > covered {
			return s.indexDamage("the index of "+s.segmentPath(number), nil)
		}
	}
	return nil
}

// replay appends the tail's entries to their logs, up to the first record that is not whole.
func (t *tail) replay() error {
	if err := t.checkFit(); err != nil {
		return err
	}
	at := t.saved.Covered
	for {
		b, err := t.read(at, frameBytes)
		if err != nil {
			return err
		}
		f, ok := parseFrame(b, t.saved.Salt, at)
		if !ok {
			return t.end(at, "a record")
		}
		body, err := t.read(at+frameBytes, int(f.length))
		if err != nil {
			return err
		}
		// A copy's body is not checked: a rewrite carries damage along as it finds it.
		if f.kind == kindEntry {
			group, e, ok := parseEntry(body)
			if !ok {
				return t.end(at, "an entry")
			}
			if len(body) < int(f.length) || checksum(body) != f.bodySum {
				return t.end(at, fmt.Sprintf("what reads as entry %d (term %d) of group %d", e.Index, e.Term, group))
			}
			if err := t.add(group, e.Index, slot{term: e.Term, at: at, size: frameBytes + f.length}); err != nil {
				return err
			}
		}
		at = at.after(frameBytes+int64(f.length), t.saved.SegmentBytes)
	}
}

func (t *tail) add(group uint32, index uint64, sl slot) error {
	s := t.store
	l := s.logs[group]
	if l == nil {
		l = s.addLog(group, s.newSpaceID(), false)
	}
	if !l.follows(index) {
		return s.damage(sl.at, group, Ref{Index: index, Term: sl.term}, fmt.Errorf("the log ends at %d", l.lastIndex()))
	}
	l.push(index, sl)
	t.previous = fmt.Sprintf(", after entry %d of group %d", index, group)
	return nil
}

// end decides what a bad record is. If a later record says that it had been synced, it is damage.
// Otherwise it is where a crash tore the tail, or simply the end.
func (t *tail) end(at position, what string) error {
	s := t.store
	for _, number := range t.files {
		if number < at.segment() {
			continue
		}
		synced, err := t.vouchesFor(max(at, startOf(number)), at)
		if err != nil {
			return err
		}
		if synced {
			return &DamageError{File: s.segmentPath(at.segment()), Offset: at.offset(), What: what + t.previous}
		}
	}
	// A killed process leaves records that only the page cache has, and the index is about to count on them.
	for _, number := range t.files {
		f, err := s.fs.OpenReadWrite(s.segmentPath(number), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err := errors.Join(f.SyncData(), f.Close()); err != nil {
			return err
		}
	}
	return s.segmentDir.Sync()
}

// vouchesFor searches the rest of a segment for a frame written after bad was synced.
func (t *tail) vouchesFor(from, bad position) (bool, error) {
	const step = 1 << 20
	tag := be.AppendUint32(nil, frameTag(t.saved.Salt, from.segment()))
	for ; ; from += step {
		b, err := t.read(from, step+frameBytes)
		if err != nil {
			return false, err
		}
		for i := 0; ; i++ {
			skip := bytes.Index(b[i:], tag)
			if skip < 0 {
				break
			}
			i += skip
			if f, ok := parseFrame(b[i:], t.saved.Salt, from+position(i)); ok && f.synced > bad {
				return true, nil
			}
		}
		if len(b) < step+frameBytes {
			return false, nil
		}
	}
}
