package raftlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"
)

// Position is a point in a group's log, with the membership in force there.
type Position struct {
	Index, Term        uint64
	Configuration      raft.Configuration
	ConfigurationIndex uint64
}

// groupRecord is a group's entry in Pebble.
type groupRecord struct {
	Space   spaceID
	Applied Position
}

func (l *Log) stageGroup(b batch, space spaceID, applied Position) {
	if !l.scratch {
		value, _ := json.Marshal(groupRecord{space, applied}) // Numbers and strings: cannot fail.
		b.set(numberedKey(prefixGroup, l.group), value)
	}
}

// Applied returns the position of the last checkpoint or received snapshot.
func (l *Log) Applied() Position {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	at := l.applied
	at.Configuration = at.Configuration.Clone()
	return at
}

// Checkpoint gathers the changes to a group's state since its last checkpoint. It is for one
// goroutine and one Commit.
type Checkpoint struct {
	log   *Log
	at    Position
	space *Space
	batch batch
	pins  []pinDelta
	key   []byte
	done  bool
}

type pinDelta struct {
	ref   Ref
	delta int64
}

// Checkpoint begins a checkpoint of the state that results from applying the log through at.
//
// A snapshot can arrive while the state machine still works on the state that it replaces. Such a
// machine's checkpoint changes the keys of its old Space, and nothing else.
func (l *Log) Checkpoint(at Position) *Checkpoint {
	s := l.store
	s.mu.Lock()
	space := l.space
	if l.install != nil && l.predatesInstall(at) {
		space = l.install.replaced
	}
	s.mu.Unlock()
	at.Configuration = at.Configuration.Clone()
	return &Checkpoint{log: l, at: at, space: space, batch: s.newBatch(), key: stateKey(space.id, nil)}
}

func (l *Log) predatesInstall(at Position) bool {
	if at.Index == l.applied.Index {
		return !l.install.adopted
	}
	// The snapshot emptied the log, and Raft appends again only after the machine is restored.
	return l.slot(at.Index) == nil
}

func (c *Checkpoint) stateKey(k []byte) []byte {
	c.key = append(c.key[:sectionPrefixBytes], k...)
	return c.key
}

// Set copies a key and its value into the checkpoint.
func (c *Checkpoint) Set(k, v []byte) { c.batch.set(c.stateKey(k), v) }

// Delete removes a key.
func (c *Checkpoint) Delete(k []byte) { c.batch.delete(c.stateKey(k)) }

// Pin changes the number of references to a blob. A blob gets its first one while its entry is
// in the log, as every entry since the last checkpoint is.
func (c *Checkpoint) Pin(ref Ref, delta int) {
	if n := len(c.pins); n > 0 && c.pins[n-1].ref == ref {
		c.pins[n-1].delta += int64(delta)
		return
	}
	c.pins = append(c.pins, pinDelta{ref, int64(delta)})
}

// netPins returns one delta for each blob whose count changes, in key order.
func netPins(pins []pinDelta) []pinDelta {
	slices.SortFunc(pins, func(a, b pinDelta) int {
		if a.ref.Index != b.ref.Index {
			return cmp.Compare(a.ref.Index, b.ref.Index)
		}
		return cmp.Compare(a.ref.Offset, b.ref.Offset)
	})
	net := pins[:0]
	for _, p := range pins {
		if n := len(net); n > 0 && net[n-1].ref == p.ref {
			net[n-1].delta += p.delta
		} else {
			net = append(net, p)
		}
	}
	return slices.DeleteFunc(net, func(p pinDelta) bool { return p.delta == 0 })
}

// Commit applies the keys, the pins and the position together, or none of them. They become
// durable within about a second; until then a crash returns to an earlier checkpoint, whose log
// and blobs are all still there. Commit waits for the disk only if the log is not synced that far.
func (c *Checkpoint) Commit() error {
	if c.done {
		return errors.New("raftlog: checkpoint committed twice")
	}
	c.done = true
	l, s := c.log, c.log.store
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	if err := l.Sync(c.at.Index); err != nil {
		return err
	}
	pins := netPins(c.pins)

	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	edit := s.editPins(c.batch)
	if c.space != l.space {
		return edit.commit()
	}
	if err := c.stagePins(edit, pins); err != nil {
		edit.discard()
		return err
	}
	l.stageGroup(c.batch, c.space.id, c.at)
	if err := edit.commit(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l.applied = c.at
	l.endInstall()
	return nil
}

func (c *Checkpoint) stagePins(edit *pinEdit, pins []pinDelta) error {
	l := c.log
	l.store.mu.Lock()
	dropped := l.dropped
	inLog := make([]position, len(pins))
	for i, p := range pins {
		inLog[i] = l.locate(p.ref)
	}
	l.store.mu.Unlock()
	if dropped {
		return ErrDropped
	}
	if c.at.Index < l.applied.Index {
		return fmt.Errorf("raftlog: a checkpoint of group %d at %d is behind the last one, at %d", l.group, c.at.Index, l.applied.Index)
	}

	for i, change := range pins {
		var p pin
		var exists bool
		if change.ref.Index <= l.applied.Index { // Later entries have no pins yet: spare the read.
			var err error
			if p, exists, err = edit.find(c.space.id, change.ref); err != nil {
				return err
			}
		}
		switch p.count += change.delta; {
		case p.count < 0:
			return fmt.Errorf("raftlog: blob %+v of group %d is unpinned more often than pinned", change.ref, l.group)
		case exists:
			edit.update(p)
		case inLog[i] == 0 || change.ref.Index > c.at.Index:
			return fmt.Errorf("raftlog: pin blob %+v of group %d at checkpoint %d: %w", change.ref, l.group, c.at.Index, ErrMissing)
		default:
			edit.add(pin{space: c.space.id, ref: change.ref, count: p.count, at: inLog[i]})
		}
	}
	return nil
}
