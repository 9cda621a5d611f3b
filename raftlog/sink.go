package raftlog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"
)

const maxItemBytes = MaxEntryBytes + pinItemBytes

var errSinkCancelled = errors.New("raftlog: snapshot was cancelled")

// install remembers what a received snapshot replaced.
type install struct {
	replaced *Space
	garbage  []*garbage // the replaced spaces, kept readable
	size     int64
	adopted  bool // someone has asked for the new Space
}

// endInstall lets the replaced spaces go. It needs mu.
func (l *Log) endInstall() {
	if l.install != nil {
		for _, g := range l.install.garbage {
			g.readable = false
		}
		l.install = nil
	}
}

// Create receives a stream from Open into a new space. The sink's Close replaces the group's state
// and empties its log in one durable write; until then the group is untouched.
func (l *Log) Create(_ raft.SnapshotVersion, index, term uint64, configuration raft.Configuration,
	configurationIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	at := Position{Index: index, Term: term, Configuration: configuration.Clone(), ConfigurationIndex: configurationIndex}
	return &snapshotSink{log: l, at: at, space: s.newSpaceID(), batch: s.newBatch()}, nil
}

// snapshotSink is for one goroutine.
type snapshotSink struct {
	log   *Log
	at    Position
	space spaceID

	size           int64
	partial        []byte // the start of an item
	started, ended bool
	lastPin        Ref

	// The step being staged.
	batch batch
	pins  []pin
	held  []*segment
	bytes int

	finished bool
	err      error
}

func (k *snapshotSink) ID() string { return receivedID }

func (k *snapshotSink) Write(b []byte) (int, error) {
	if k.finished {
		return 0, errors.Join(errors.New("raftlog: write to a finished snapshot"), k.err)
	}
	if err := k.write(b); err != nil {
		return 0, k.finish(err)
	}
	return len(b), nil
}

func (k *snapshotSink) write(b []byte) error {
	if err := k.log.store.enter(); err != nil {
		return err
	}
	defer k.log.store.leave()
	k.size += int64(len(b))
	k.partial = append(k.partial, b...)
	rest := k.partial
	for len(rest) >= itemHeaderBytes {
		length := be.Uint32(rest[1:])
		if length > maxItemBytes {
			return k.malformed("has an oversized item")
		}
		end := itemHeaderBytes + int(length)
		if len(rest) < end+4 {
			break
		}
		if checksum(rest[:end]) != be.Uint32(rest[end:]) {
			return k.malformed("fails its checksum")
		}
		if err := k.stage(rest[0], rest[itemHeaderBytes:end]); err != nil {
			return err
		}
		rest = rest[end+4:]
		if k.bytes += end; k.bytes >= copyStepBytes || len(k.pins) >= copyStepItems {
			if err := k.flush(); err != nil {
				return err
			}
		}
	}
	if len(rest) < len(k.partial) {
		k.partial = append(k.partial[:0], rest...)
	}
	return nil
}

func (k *snapshotSink) malformed(problem string) error {
	return fmt.Errorf("raftlog: the snapshot for group %d %s", k.log.group, problem)
}

func (k *snapshotSink) stage(kind byte, payload []byte) error {
	switch {
	case k.ended:
		return k.malformed("goes on after its end")
	case !k.started:
		if kind != itemFormat || string(payload) != snapshotFormat {
			return k.malformed(fmt.Sprintf("has format %.40q, and this release reads only %q", payload, snapshotFormat))
		}
		k.started = true
	case kind == itemEnd:
		k.ended = true
	case kind == itemKey && len(payload) >= keyItemBytes && uint64(be.Uint32(payload)) <= uint64(len(payload)-keyItemBytes):
		keyEnd := keyItemBytes + int(be.Uint32(payload))
		k.batch.set(stateKey(k.space, payload[keyItemBytes:keyEnd]), payload[keyEnd:])
	case kind == itemPin && len(payload) >= pinItemBytes:
		return k.stagePin(payload)
	default:
		return k.malformed("has an unknown item")
	}
	return nil
}

func (k *snapshotSink) stagePin(payload []byte) error {
	blob := payload[pinItemBytes:]
	ref := Ref{Index: be.Uint64(payload), Term: be.Uint64(payload[8:]), Offset: be.Uint32(payload[16:]), Length: uint32(len(blob))}
	count := int64(be.Uint64(payload[20:]))
	inOrder := ref.Index > k.lastPin.Index || (ref.Index == k.lastPin.Index && ref.Offset > k.lastPin.Offset)
	if !inOrder || ref.Index > k.at.Index || count <= 0 || !BlobIntact(blob) {
		return k.malformed(fmt.Sprintf("has a bad pin of blob %+v", ref))
	}
	at, seg, err := k.log.store.appendCopy(slices.Clone(blob), 0)
	if err != nil {
		return err
	}
	k.lastPin, k.held = ref, append(k.held, seg)
	k.pins = append(k.pins, pin{space: k.space, ref: ref, count: count, at: at + frameBytes})
	return nil
}

// flush commits a step into the new space, which Open would sweep if the snapshot never finished.
func (k *snapshotSink) flush() error {
	s := k.log.store
	if len(k.pins) > 0 {
		if err := s.syncAll(); err != nil {
			return err
		}
	}
	s.stateMu.Lock()
	edit := s.editPins(k.batch)
	for _, p := range k.pins {
		edit.add(p)
	}
	err := edit.commit()
	s.stateMu.Unlock()
	s.release(k.held...)
	k.batch, k.pins, k.held, k.bytes = s.newBatch(), k.pins[:0], k.held[:0], 0
	return err
}

// Close installs the snapshot. Calling it again returns the same result.
func (k *snapshotSink) Close() error {
	if k.finished {
		return k.err
	}
	return k.finish(k.install())
}

func (k *snapshotSink) install() error {
	l, s := k.log, k.log.store
	if !k.ended || len(k.partial) > 0 {
		return k.malformed("is incomplete")
	}
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	if err := k.flush(); err != nil {
		return err
	}
	return l.rewind(func(b batch) error {
		if l.dropped {
			return ErrDropped
		}
		next := &install{replaced: l.space, size: k.size}
		if previous := l.install; previous != nil {
			next.garbage = previous.garbage
			if !previous.adopted {
				next.replaced = previous.replaced
			}
		}
		old := s.discardSpace(l.space.id)
		old.readable, next.garbage = true, append(next.garbage, old)

		l.dropFirst(len(l.slots))
		l.space, l.applied, l.install = &Space{s, k.space}, k.at, next
		l.stageGroup(b, k.space, k.at)
		l.signalAppend()
		k.space = 0
		return nil
	})
}

// Cancel gives up a snapshot that is not yet installed.
func (k *snapshotSink) Cancel() error {
	if !k.finished {
		_ = k.finish(errSinkCancelled)
	}
	return nil
}

func (k *snapshotSink) finish(err error) error {
	s := k.log.store
	k.finished, k.err, k.partial = true, err, nil
	k.batch.discard()
	s.release(k.held...)
	if k.space != 0 {
		s.mu.Lock()
		s.discardSpace(k.space)
		s.mu.Unlock()
	}
	return err
}
