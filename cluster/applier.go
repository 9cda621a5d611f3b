package cluster

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/raftlog"
)

const (
	checkpointBytes = 32 << 20
	checkpointDelay = time.Second
	// checkpointPause separates the checkpoints of a machine that has more to write.
	checkpointPause = 5 * time.Millisecond
	// entryOverhead makes many small entries count toward a checkpoint too.
	entryOverhead = 256
)

// applier feeds one machine: it applies each entry once, in order, and makes
// every call on the machine under one lock.
type applier struct {
	node  *Node
	group GroupID
	log   *raftlog.Log
	// beforeCheckpoint may hold back the truncation that a checkpoint allows.
	beforeCheckpoint func()

	applied atomic.Uint64
	// leadTerm is the term given to Lead, or zero after Follow.
	leadTerm atomic.Uint64
	// halted says that an entry could not be read, so no later one may be applied.
	halted atomic.Bool
	// configured is the configuration that was applied last.
	configured atomic.Pointer[raft.Configuration]

	mu      sync.Mutex
	machine Machine // Nil once closed.
	at      raftlog.Position
	// claimed is the term in which this node is Raft's leader. The machine
	// leads once an empty entry of that term is applied.
	claimed uint64
	unsaved int
	timer   *time.Timer // Nil unless a checkpoint is due.
}

func (a *applier) Group() GroupID        { return a.group }
func (a *applier) Space() *raftlog.Space { return a.log.Space() }

// rewind moves to the last checkpoint.
func (a *applier) rewind() {
	a.at = a.log.Applied()
	configuration := a.at.Configuration
	a.configured.Store(&configuration)
	a.applied.Store(a.at.Index)
	a.unsaved = 0
}

// apply takes a committed entry, and skips it if it has been applied.
func (a *applier) apply(e *raft.Log) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.machine == nil || a.halted.Load() || e.Index <= a.at.Index {
		return
	}
	if e.Term > a.claimed {
		a.followLocked()
	}
	a.at.Index, a.at.Term = e.Index, e.Term
	wanted := false
	switch {
	case e.Type == raft.LogConfiguration:
		configuration := raft.DecodeConfiguration(e.Data)
		a.at.Configuration, a.at.ConfigurationIndex = configuration, e.Index
		a.configured.Store(&configuration)
		a.node.changed.notify()
	case e.Type != raft.LogCommand:
	case len(e.Data) > 0:
		wanted = a.machine.Apply(e.Index, e.Term, e.Data)
	case e.Term == a.claimed && a.leadTerm.Load() == 0:
		a.leadLocked()
	}
	a.applied.Store(e.Index)
	a.unsaved += len(e.Data) + entryOverhead
	if wanted || a.unsaved >= checkpointBytes {
		a.checkpointLocked()
	} else if a.timer == nil {
		a.timer = time.AfterFunc(checkpointDelay, a.checkpoint)
	}
}

func (a *applier) leadLocked() {
	a.leadTerm.Store(a.claimed)
	a.machine.Lead(a.claimed)
	a.node.changed.notify()
}

// claim records the term in which this node is Raft's leader; zero if it is not.
func (a *applier) claim(term uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.followLocked()
	a.claimed = term
}

func (a *applier) followLocked() {
	if a.leadTerm.Swap(0) != 0 {
		a.machine.Follow()
		a.node.changed.notify()
	}
}

func (a *applier) checkpoint() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.machine != nil && a.timer != nil {
		a.checkpointLocked()
	}
}

func (a *applier) checkpointLocked() {
	a.cancelCheckpoint()
	a.beforeCheckpoint()
	more, err := a.machine.Checkpoint(a.log.Checkpoint(a.at))
	if err != nil {
		a.node.fail(fmt.Errorf("checkpoint group %d: %w", a.group, err))
		return
	}
	a.unsaved = 0
	if more {
		a.timer = time.AfterFunc(checkpointPause, a.checkpoint)
	}
}

func (a *applier) cancelCheckpoint() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}

// replace runs install, which swaps the group's state for a snapshot's, while
// the machine is at rest.
func (a *applier) replace(install func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.machine == nil {
		return ErrClosed
	}
	a.followLocked()
	if err := install(); err != nil {
		return err
	}
	a.cancelCheckpoint()
	a.rewind()
	if err := a.machine.Restore(a.log.Space()); err != nil {
		err = fmt.Errorf("restore group %d from a snapshot: %w", a.group, err)
		a.node.fail(err)
		return err
	}
	a.node.changed.notify()
	return nil
}

// closeMachine ends the machine, with a last checkpoint if its state is to be kept.
func (a *applier) closeMachine(keep bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.followLocked()
	if keep && a.timer != nil {
		a.checkpointLocked()
	}
	a.cancelCheckpoint()
	a.machine.Close()
	a.machine = nil
}
