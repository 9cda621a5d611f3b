package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/raftlog"
)

// catalogMachine runs the catalog's state in group 0. An entry is a run of
// commands, each after its length, which all share the entry's index.
type catalogMachine struct {
	node *Node
	view atomic.Pointer[catalog.View]
	// term is the term in which this node leads the catalog, or zero.
	term  atomic.Uint64
	state *catalog.State

	mu       sync.Mutex
	replica  Replica
	waiting  []*write
	proposed []*write // One entry is on its way at a time, so it is the next that is applied.
}

// load reads the last checkpoint.
func (c *catalogMachine) load() error {
	log, err := c.node.store.Log(uint32(catalogGroup))
	if err != nil {
		return err
	}
	if c.state, err = loadCatalog(log); err != nil {
		return err
	}
	c.publish()
	return nil
}

func loadCatalog(log *raftlog.Log) (*catalog.State, error) {
	var scanErr error
	state, err := catalog.Load(log.Applied().Index, func(yield func(k, v []byte) bool) {
		scanErr = log.Space().Scan(nil, nil, yield)
	})
	if err := errors.Join(scanErr, err); err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	return state, nil
}

func (c *catalogMachine) open(r *replica) (Machine, error) {
	c.mu.Lock()
	c.replica = r
	c.mu.Unlock()
	if c.state == nil {
		return c, c.load()
	}
	return c, nil
}

// publish shows the state, unless it is being rebuilt and is still behind what
// has been shown.
func (c *catalogMachine) publish() {
	n, old, view := c.node, c.view.Load(), c.state.View()
	if old != nil && view.Index() <= old.Index() {
		return
	}
	c.view.Store(view)
	if old == nil {
		return
	}
	if s := n.Session(); s.Epoch != 0 && !view.Serving(s) {
		n.lease.revoke(reasonFenced)
	}
	n.app.ViewChanged()
	if !slices.Equal(old.Nodes(), view.Nodes()) || !slices.Equal(old.Groups(), view.Groups()) {
		n.changed.notify()
	}
}

// applyCommands shows each command to seen, unless that is nil.
func applyCommands(state *catalog.State, index uint64, entry []byte, seen func(catalog.Command)) ([]catalog.Result, error) {
	var results []catalog.Result
	for d := (codec.Reader{B: entry}); d.More(); {
		command, err := catalog.Decode(d.Bytes())
		if err != nil {
			return nil, fmt.Errorf("apply entry %d of the catalog: %w", index, err)
		}
		if seen != nil {
			seen(command)
		}
		results = append(results, state.Apply(index, command))
	}
	return results, nil
}

func appendCommand(entry, command []byte) []byte {
	return append(appendNumbers(entry, uint64(len(command))), command...)
}

func (c *catalogMachine) Apply(index, term uint64, data []byte) bool {
	if c.state == nil {
		return false
	}
	before := c.state.View()
	results, err := applyCommands(c.state, index, data, c.node.noteFence)
	if err != nil {
		c.state = nil // No checkpoint may pass the entry.
		c.node.fail(err)
		return false
	}
	c.mu.Lock()
	writes := c.proposed
	c.proposed = nil
	c.proposeLocked()
	c.mu.Unlock()
	var reached <-chan struct{}
	if len(writes) > 0 {
		reached = c.node.spread(logEnd{term, index}, before, c.state.View())
	}
	c.publish()
	for i, w := range writes {
		w.done <- outcome{result: results[i], reached: reached}
	}
	return false
}

func (c *catalogMachine) Checkpoint(cp *raftlog.Checkpoint) (bool, error) {
	if c.state == nil {
		return false, errors.New("the catalog has an entry that it cannot apply")
	}
	c.state.Flush(cp.Set, cp.Delete)
	return false, cp.Commit()
}

func (c *catalogMachine) Restore(*raftlog.Space) error { return c.load() }

func (c *catalogMachine) Lead(term uint64) { c.term.Store(term) }

func (c *catalogMachine) Follow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.term.Store(0)
	for _, w := range slices.Concat(c.proposed, c.waiting) {
		w.done <- outcome{err: errNotLeader}
	}
	c.proposed, c.waiting = nil, nil
}

func (c *catalogMachine) Close() { c.state = nil }

// reach applies the catalog through an entry that is known to be committed,
// as soon as the log has it. Raft would tell a follower only with the next
// entry. It gives up with errBehind if the log stops growing.
func (n *Node) reach(ctx context.Context, at logEnd) error {
	for {
		changed := n.changed.next()
		var appended <-chan struct{}
		if r := n.replica(catalogGroup); r != nil {
			appended = r.log.Appended()
			if r.applyThrough(at) {
				return nil
			}
		}
		if err := n.awaitLog(ctx, appended, changed); err != nil {
			return err
		}
	}
}

func (n *Node) awaitLog(ctx context.Context, appended, changed <-chan struct{}) error {
	ctx, cancel := context.WithTimeoutCause(ctx, n.cfg.patience(), errBehind)
	defer cancel()
	select {
	case <-appended:
	case <-changed:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// applyThrough relies on Raft's log matching: a log that has a committed entry
// has all that came before it.
func (r *replica) applyThrough(at logEnd) bool {
	if term, ok := r.log.Term(at.Index); ok && term == at.Term {
		for index := r.applied.Load() + 1; index <= at.Index; index++ {
			var e raft.Log
			if r.log.GetLog(index, &e) != nil {
				break
			}
			r.apply(&e)
		}
	}
	return r.applied.Load() >= at.Index
}
