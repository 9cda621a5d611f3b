package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
)

func (s *Store) openPebble() (err error) {
	s.db, err = pebble.Open(s.fs.PathJoin(s.dir, indexDir), &pebble.Options{
		FS:                 indexFS{FS: s.fs, store: s},
		FormatMajorVersion: pebble.FormatValueSeparation,
		// Memtables are charged to the cache, so CacheSize bounds both.
		CacheSize:                   8 << 20,
		MemTableSize:                1 << 20,
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       24,
		Logger:                      pebbleLogger{s},
		EventListener: &pebble.EventListener{
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				_ = s.fail(&DamageError{File: info.Path, What: "part of the index", Err: info.Details})
			},
		},
	})
	// Pebble marks only some damage as such. Whatever the system did not cause, the files did.
	if _, system := errors.AsType[syscall.Errno](err); err != nil && s.Err() == nil && (!system || isUnreadable(err)) {
		return s.indexDamage("the index", err)
	}
	return err
}

func (s *Store) indexDamage(what string, cause error) *DamageError {
	return &DamageError{File: s.fs.PathJoin(s.dir, indexDir), What: what, Err: cause}
}

type pebbleLogger struct{ store *Store }

func (p pebbleLogger) Infof(format string, args ...any) {
	p.store.logger.Debug("pebble", "message", fmt.Sprintf(format, args...))
}

func (p pebbleLogger) Errorf(format string, args ...any) {
	p.store.logger.Error("pebble", "message", fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble would carry on as if the operation had succeeded.
func (p pebbleLogger) Fatalf(format string, args ...any) {
	panic(p.store.fail(fmt.Errorf(format, args...)))
}

// batch is a Pebble batch without an index, whose mutations cannot fail.
type batch struct{ raw *pebble.Batch }

func (s *Store) newBatch() batch                { return batch{s.db.NewBatch()} }
func (b batch) set(key, value []byte)           { _ = b.raw.Set(key, value, nil) }
func (b batch) delete(key []byte)               { _ = b.raw.Delete(key, nil) }
func (b batch) deleteRange(lower, upper []byte) { _ = b.raw.DeleteRange(lower, upper, nil) }
func (b batch) discard()                        { _ = b.raw.Close() }

// commit applies and releases b. Batches become durable in the order of their commits.
func (s *Store) commit(b batch, durability *pebble.WriteOptions) error {
	defer b.discard()
	if err := s.Err(); err != nil {
		return err
	}
	if err := b.raw.Commit(durability); err != nil {
		return s.fail(err)
	}
	if !durability.Sync {
		s.pebbleDirty.Store(true)
	}
	return s.Err() // indexFS reports a failed write here, not through Pebble.
}

// syncPebble makes every earlier commit durable.
func (s *Store) syncPebble() error {
	s.pebbleDirty.Store(false)
	b := s.newBatch()
	_ = b.raw.LogData(nil, nil) // An empty batch would sync nothing.
	return s.commit(b, pebble.Sync)
}

// get returns a copy of key's value.
func (s *Store) get(key []byte) ([]byte, bool, error) {
	if err := s.enter(); err != nil {
		return nil, false, err
	}
	defer s.leave()
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	value = bytes.Clone(value)
	return value, true, closer.Close()
}

// scan visits the keys in [lower, upper) until visit returns false.
func scan(from pebble.Reader, lower, upper []byte, visit func(k, v []byte) bool) error {
	if bytes.Compare(lower, upper) >= 0 {
		return nil
	}
	it, err := from.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	for it.First(); it.Valid(); it.Next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return errors.Join(err, it.Close())
		}
		if !visit(it.Key(), value) {
			break
		}
	}
	return it.Close()
}
