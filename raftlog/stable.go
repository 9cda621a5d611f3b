package raftlog

import (
	"bytes"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// Raft saves a vote as these two keys, in this order.
const (
	keyVoteTerm      = "LastVoteTerm"
	keyVoteCandidate = "LastVoteCand"
)

func (l *Log) stableKey(key string) []byte { return append(numberedKey(prefixStable, l.group), key...) }

// Set durably saves one of Raft's values. A vote's term waits for its candidate: a crash between
// the two would turn the previous vote into a vote in the new term.
func (l *Log) Set(key, value []byte) error {
	s := l.store
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	l.voteMu.Lock()
	defer l.voteMu.Unlock()
	if string(key) == keyVoteTerm {
		l.voteTerm = bytes.Clone(value)
		return s.Err()
	}
	b := s.newBatch()
	b.set(l.stableKey(string(key)), value)
	if string(key) == keyVoteCandidate && l.voteTerm != nil {
		b.set(l.stableKey(keyVoteTerm), l.voteTerm)
		l.voteTerm = nil
	}
	return s.commit(b, pebble.Sync)
}

// Get returns a value that Set has made durable, or the error "not found".
func (l *Log) Get(key []byte) ([]byte, error) {
	value, ok, err := l.store.get(l.stableKey(string(key)))
	if err == nil && !ok {
		return nil, errNotFound
	}
	return value, err
}

// SetUint64 is Set for a number.
func (l *Log) SetUint64(key []byte, value uint64) error {
	return l.Set(key, be.AppendUint64(nil, value))
}

// GetUint64 is Get for a number, except that a missing one is 0.
func (l *Log) GetUint64(key []byte) (uint64, error) {
	value, ok, err := l.store.get(l.stableKey(string(key)))
	if err != nil || !ok {
		return 0, err
	}
	if len(value) != 8 {
		return 0, fmt.Errorf("raftlog: %q of group %d is not a number", key, l.group)
	}
	return be.Uint64(value), nil
}
