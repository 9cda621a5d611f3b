package cluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/internal/wait"
)

// localGroup runs a machine without Raft, on a log that is never synced. It
// lasts for one session, whose epoch is its term.
type localGroup struct {
	applier
	cancel context.CancelFunc
	done   chan struct{}
	wake   wait.Bell

	proposing sync.Mutex
	proposed  []*raft.Log
	last      uint64
}

func (n *Node) openLocalGroup(g GroupID, epoch uint64) (*localGroup, error) {
	log, err := n.store.Scratch(uint32(g))
	if err != nil {
		return nil, fmt.Errorf("open the local group: %w", err)
	}
	l := &localGroup{
		applier: applier{node: n, group: g, log: log, claimed: epoch, beforeCheckpoint: func() {}},
		done:    make(chan struct{}),
		wake:    wait.NewBell(),
	}
	l.rewind()
	if l.machine, err = n.app.OpenMachine(l); err != nil {
		return nil, fmt.Errorf("open the local group: %w", err)
	}
	var ctx context.Context
	ctx, l.cancel = context.WithCancel(n.ctx)
	n.local.Store(l)
	l.mu.Lock()
	l.leadLocked()
	l.mu.Unlock()
	go l.run(ctx)
	return l, nil
}

func (l *localGroup) Propose(term uint64, data []byte) {
	if term == 0 || term != l.leadTerm.Load() {
		return
	}
	l.proposing.Lock()
	l.last++
	l.proposed = append(l.proposed, &raft.Log{Index: l.last, Term: term, Type: raft.LogCommand, Data: data})
	l.proposing.Unlock()
	l.wake.Ring()
}

func (l *localGroup) run(ctx context.Context) {
	defer close(l.done)
	for {
		select {
		case <-l.wake:
		case <-ctx.Done():
			return
		}
		l.proposing.Lock()
		entries := l.proposed
		l.proposed = nil
		l.proposing.Unlock()
		if len(entries) == 0 {
			continue
		}
		if err := l.log.StoreLogs(entries); err != nil {
			l.node.fail(fmt.Errorf("append to the local group: %w", err))
			return
		}
		for _, e := range entries {
			l.apply(e)
		}
	}
}

// close discards the group.
func (l *localGroup) close() error {
	l.cancel()
	<-l.done
	l.closeMachine(false)
	l.node.local.Store(nil)
	return l.node.store.Drop(uint32(l.group))
}
