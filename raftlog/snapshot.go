package raftlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

// A snapshot stream is a sequence of items: kind, payload length, payload, checksum.
const (
	itemFormat = 'f'
	itemKey    = 'k'
	itemPin    = 'p'
	itemEnd    = 'e'

	itemHeaderBytes   = 1 + 4
	itemOverheadBytes = itemHeaderBytes + 4
	keyItemBytes      = 4
	pinItemBytes      = 28

	snapshotFormat    = "roost-snapshot 1"
	streamRefillBytes = 256 << 10

	checkpointID = "checkpoint"
	receivedID   = "received"
)

// appendItem appends an item whose payload is what fill appends.
func appendItem(dst []byte, kind byte, fill func(b []byte) []byte) []byte {
	start := len(dst)
	dst = fill(append(dst, kind, 0, 0, 0, 0))
	be.PutUint32(dst[start+1:], uint32(len(dst)-start-itemHeaderBytes))
	return be.AppendUint32(dst, checksum(dst[start:]))
}

func snapshotMeta(id string, at Position, size int64) *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: id, Index: at.Index, Term: at.Term,
		Configuration: at.Configuration.Clone(), ConfigurationIndex: at.ConfigurationIndex, Size: size,
	}
}

// List returns the last checkpoint, if there is one. Only Open knows its Size.
func (l *Log) List() ([]*raft.SnapshotMeta, error) {
	at := l.Applied()
	if at.Index == 0 {
		return nil, nil
	}
	return []*raft.SnapshotMeta{snapshotMeta(checkpointID, at, 0)}, nil
}

// Open streams the latest checkpoint, which may be later than the one that List named: its keys,
// then its pinned blobs. Read fails with a *DamageError at a damaged blob.
//
// Raft also opens the snapshot it has just received, for a state machine that has no need to read
// it. That costs nothing until the first Read.
func (l *Log) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	stream := &snapshotStream{log: l}
	switch id {
	case checkpointID:
		stream.mu.Lock()
		err := stream.start()
		stream.mu.Unlock()
		if err != nil {
			return nil, nil, errors.Join(err, stream.Close())
		}
	case receivedID:
		l.store.mu.Lock()
		defer l.store.mu.Unlock()
		if l.install == nil {
			return nil, nil, fmt.Errorf("raftlog: group %d has moved on from the snapshot it received", l.group)
		}
		stream.at, stream.size = l.applied, l.install.size
	default:
		return nil, nil, fmt.Errorf("raftlog: group %d has no snapshot %q", l.group, id)
	}
	return snapshotMeta(id, stream.at, stream.size), stream, nil
}

type snapshotStream struct {
	log *Log

	mu       sync.Mutex
	at       Position
	size     int64
	view     *pebble.Snapshot
	hold     *logHold
	segments map[uint32]*segment
	next     []byte // the first key not yet streamed
	end      []byte
	buffer   []byte
	unread   []byte
	err      error // what follows unread
}

func (s *Store) openStreams() []*snapshotStream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.streams))
}

// start fixes what the stream holds, measures it, and holds the segments of its blobs.
func (st *snapshotStream) start() error {
	l, s := st.log, st.log.store
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	if err := st.capture(); err != nil {
		return err
	}
	st.size = int64(2*itemOverheadBytes + len(snapshotFormat))
	st.segments = map[uint32]*segment{}
	var damage error
	err := scan(st.view, st.next, st.end, func(k, v []byte) bool {
		if k[sectionPrefixBytes-1] == sectionKeys {
			st.size += int64(itemOverheadBytes + keyItemBytes + len(k) - sectionPrefixBytes + len(v))
			return true
		}
		p := parsePin(k, v)
		st.size += itemOverheadBytes + pinItemBytes + int64(p.ref.Length)
		if st.segments[p.at.segment()] == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			if seg := s.hold(p.at); seg != nil {
				st.segments[seg.number] = seg
			} else {
				damage = s.damage(p.at, l.group, p.ref, nil)
			}
		}
		return damage == nil
	})
	s.mu.Lock()
	s.sizing--
	s.mu.Unlock()
	st.unread = appendItem(nil, itemFormat, func(b []byte) []byte { return append(b, snapshotFormat...) })
	return cmp.Or(err, damage)
}

func (st *snapshotStream) capture() error {
	l, s := st.log, st.log.store
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	s.mu.Lock()
	if l.dropped || l.applied.Index == 0 || (st.at.Index != 0 && st.at.Index != l.applied.Index) {
		s.mu.Unlock()
		return fmt.Errorf("raftlog: group %d has no such checkpoint", l.group)
	}
	st.at, st.hold = l.applied, &logHold{index: l.applied.Index}
	l.snapshots = append(l.snapshots, st.hold)
	s.streams[st] = struct{}{}
	s.sizing++
	s.mu.Unlock()

	st.view = s.db.NewSnapshot()
	st.next, st.end = appendSection(nil, l.space.id, sectionKeys), appendSection(nil, l.space.id, sectionPins+1)
	return nil
}

func (st *snapshotStream) Read(b []byte) (int, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for len(st.unread) == 0 {
		switch {
		case st.err != nil:
			return 0, st.err
		case st.view == nil:
			st.err = st.start()
		default:
			st.err = st.refill()
		}
	}
	n := copy(b, st.unread)
	st.unread = st.unread[n:]
	return n, nil
}

// refill takes a new iterator each time: one kept for a slow follower would keep old memtables alive.
func (st *snapshotStream) refill() error {
	s := st.log.store
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	var resume []byte
	var blobErr error
	out := st.buffer[:0]
	err := scan(st.view, st.next, st.end, func(k, v []byte) bool {
		if len(out) >= streamRefillBytes {
			resume = slices.Clone(k)
			return false
		}
		if k[sectionPrefixBytes-1] == sectionKeys {
			key := k[sectionPrefixBytes:]
			out = appendItem(out, itemKey, func(b []byte) []byte {
				return append(append(be.AppendUint32(b, uint32(len(key))), key...), v...)
			})
			return true
		}
		p := parsePin(k, v)
		out = appendItem(out, itemPin, func(b []byte) []byte {
			b = be.AppendUint64(be.AppendUint64(b, p.ref.Index), p.ref.Term)
			b = be.AppendUint64(be.AppendUint32(b, p.ref.Offset), uint64(p.count))
			start, length := len(b), int(p.ref.Length)
			b = slices.Grow(b, length)[:start+length]
			blobErr = st.log.readBlob(st.segments[p.at.segment()], p.at, p.ref, b[start:])
			return b
		})
		return blobErr == nil
	})
	if err := cmp.Or(err, blobErr); err != nil {
		return err
	}
	if resume == nil {
		out, err = appendItem(out, itemEnd, func(b []byte) []byte { return b }), io.EOF
	}
	st.next, st.buffer, st.unread = resume, out, out
	return err
}

func (st *snapshotStream) Close() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.err, st.buffer, st.unread = ErrClosed, nil, nil
	if st.view == nil {
		return nil
	}
	s, err := st.log.store, st.view.Close()
	s.release(slices.Collect(maps.Values(st.segments))...)
	st.view, st.segments = nil, nil
	s.mu.Lock()
	defer s.mu.Unlock()
	st.hold.expires = time.Now().Add(snapshotLinger)
	delete(s.streams, st)
	return err
}
