package raftlog

import (
	"errors"
	"fmt"
)

var (
	// ErrMissing means that this store has no such blob, or has another term's entry at its index.
	ErrMissing = errors.New("raftlog: blob is not here")
	// ErrClosed is returned once Store.Close has begun.
	ErrClosed = errors.New("raftlog: store is closed")
	// ErrDropped is returned by a Log whose group was dropped.
	ErrDropped = errors.New("raftlog: group was dropped")
	// ErrDiskFull is returned by work that was waiting for disk space when the store closed.
	ErrDiskFull = errors.New("raftlog: disk is full")

	// errNotFound has the exact text that Raft expects for a missing stable key.
	errNotFound = errors.New("not found")
)

// DamageError reports stored bytes that are not what was written.
type DamageError struct {
	File   string
	Offset int64
	// What describes what the bytes held.
	What string
	// Group is the group that owned them, when that is known.
	Group uint32
	// Ref names the damaged blob. For a whole entry only Index and Term are set.
	Ref Ref
	// Err is the read error, if the bytes could not be read at all.
	Err error
}

func (e *DamageError) Error() string {
	text := fmt.Sprintf("raftlog: %s is damaged at offset %d, which held %s", e.File, e.Offset, e.What)
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}

func (e *DamageError) Unwrap() error { return e.Err }

func isDamage(err error) bool {
	var damage *DamageError
	return errors.As(err, &damage)
}

func (s *Store) damage(at position, group uint32, ref Ref, cause error) *DamageError {
	what := fmt.Sprintf("entry %d (term %d) of group %d", ref.Index, ref.Term, group)
	if ref.Length > 0 {
		what = fmt.Sprintf("the %d-byte blob at byte %d of %s", ref.Length, ref.Offset, what)
	}
	return &DamageError{File: s.segmentPath(at.segment()), Offset: at.offset(), What: what, Group: group, Ref: ref, Err: cause}
}
