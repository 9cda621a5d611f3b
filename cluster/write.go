package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/wait"
)

const (
	maxCommandBytes = 128 << 20
	// catalogEntryBytes is the size at which an entry takes no more commands.
	catalogEntryBytes = 1 << 20
	// urgentBytes is the largest command that travels beside pings and votes.
	urgentBytes = 8 << 10
)

// write is a command that waits on the catalog's leader.
type write struct {
	ctx     context.Context
	command []byte
	done    chan outcome
}

type outcome struct {
	result catalog.Result
	// reached is closed once every other node in session has applied the command.
	reached <-chan struct{}
	err     error
}

// Write applies a command to the catalog, and returns once every node in
// session has applied it. A refusal is in the result. Write waits through
// leader changes for as long as ctx lasts, and may then apply the command
// twice, which is harmless; the result is that of the second time.
func (n *Node) Write(ctx context.Context, c catalog.Command) (result catalog.Result, err error) {
	command := catalog.Encode(c)
	if len(command) > maxCommandBytes {
		return result, fmt.Errorf("a change of %d bytes is over the catalog's limit of %d", len(command), maxCommandBytes)
	}
	lane := link.Control
	if len(command) > urgentBytes {
		lane = link.Bulk
	}
	err = n.askLeader(ctx, func(leader NodeID, term uint64) (err error) {
		if leader == n.id {
			result, err = n.writeAsLeader(ctx, term, command)
			return err
		}
		answer, err := n.mesh.Call(ctx, leader, lane, methodWrite, appendNumbers(nil, term), command)
		if err != nil {
			return err
		}
		return result.UnmarshalBinary(answer)
	})
	return result, err
}

// askLeader repeats a request until the catalog's leader has taken it.
func (n *Node) askLeader(ctx context.Context, ask func(leader NodeID, term uint64) error) error {
	var retry backoff
	for {
		changed := n.changed.next()
		if leader, term := n.announcedLeader(catalogGroup); leader != 0 && ask(leader, term) == nil {
			return nil
		}
		if n.ctx.Err() != nil {
			return ErrClosed
		}
		if !wait.Pause(ctx, changed, retry.next()) {
			return ctx.Err()
		}
	}
}

func (n *Node) serveWrite(ctx context.Context, req []byte) ([]byte, error) {
	d := codec.Reader{B: req}
	term := d.Uint()
	if d.Err() != nil {
		return nil, d.Err()
	}
	result, err := n.writeAsLeader(ctx, term, d.B)
	if err != nil {
		return nil, err
	}
	return result.MarshalBinary()
}

func (n *Node) writeAsLeader(ctx context.Context, term uint64, command []byte) (catalog.Result, error) {
	// An entry that cannot be read back would stop every node.
	c, err := catalog.Decode(command)
	if err != nil {
		return catalog.Result{Err: catalog.Errorf(catalog.PreconditionFailed, "%v", err)}, nil
	}
	o := n.catalog.commit(ctx, term, command)
	if err := n.awaitSpread(ctx, o); err != nil {
		return o.result, err
	}
	switch c.(type) {
	case catalog.BeginSession, catalog.RenewSession, catalog.EndSession:
		return o.result, nil // No client is answered, and deliveries wait for these.
	}
	return o.result, n.outwaitFenced(ctx)
}

func (n *Node) awaitSpread(ctx context.Context, o outcome) error {
	if o.err != nil {
		return o.err
	}
	select {
	case <-o.reached:
		return n.ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commit returns once this node, as leader in term, has applied the command.
// Naming the term keeps a delayed request from landing after its own retry.
func (c *catalogMachine) commit(ctx context.Context, term uint64, command []byte) outcome {
	w := &write{ctx: ctx, command: command, done: make(chan outcome, 1)}
	c.mu.Lock()
	if term == 0 || term != c.term.Load() {
		c.mu.Unlock()
		return outcome{err: errNotLeader}
	}
	c.waiting = append(c.waiting, w)
	c.proposeLocked()
	c.mu.Unlock()
	select {
	case o := <-w.done:
		return o
	case <-ctx.Done():
		return outcome{err: ctx.Err()}
	}
}

// proposeLocked makes one entry of all that arrived during the last one.
func (c *catalogMachine) proposeLocked() {
	if len(c.proposed) > 0 {
		return
	}
	var entry []byte
	for len(c.waiting) > 0 && len(entry) < catalogEntryBytes {
		w := c.waiting[0]
		c.waiting[0], c.waiting = nil, c.waiting[1:]
		if w.ctx.Err() == nil {
			entry, c.proposed = appendCommand(entry, w.command), append(c.proposed, w)
		}
	}
	if len(entry) > 0 {
		c.replica.Propose(c.term.Load(), entry)
	}
}

// spread has the other nodes apply a committed entry. The channel closes when
// each session has done so or has ended.
func (n *Node) spread(at logEnd, before, after *catalog.View) <-chan struct{} {
	req := appendNumbers(nil, at.Term, at.Index)
	for _, node := range before.Nodes() {
		if node.ID != n.id && node.Serving && !after.Serving(node.Session()) {
			// A courtesy: if it is alive after all, it hears at once that its session is over.
			go func() { _, _ = n.mesh.Call(n.ctx, node.ID, link.Control, methodReach, req) }()
		}
	}
	var calls sync.WaitGroup
	for _, node := range after.Nodes() {
		if node.ID != n.id && node.Serving {
			calls.Go(func() { n.spreadTo(node.Session(), at, req) })
		}
	}
	reached := make(chan struct{})
	go func() {
		calls.Wait()
		close(reached)
	}()
	return reached
}

func (n *Node) spreadTo(s catalog.Session, at logEnd, req []byte) {
	var retry backoff
	for {
		changed := n.changed.next()
		if view := n.View(); view.Index() >= at.Index && !view.Serving(s) {
			return
		}
		_, err := n.mesh.Call(n.ctx, s.Node, link.Control, methodReach, req)
		if err == nil {
			return
		}
		if errors.Is(err, errBehind) {
			n.catalog.commit(n.ctx, n.catalog.term.Load(), catalog.Encode(catalog.EndSession{Session: s, Force: true}))
		}
		if !wait.Pause(n.ctx, changed, retry.next()) {
			return
		}
	}
}

// serveReach gives up the session before it admits to being behind, so that the
// leader may end it without waiting for the lease.
func (n *Node) serveReach(ctx context.Context, req []byte) error {
	d := codec.Reader{B: req}
	at := logEnd{Term: d.Uint(), Index: d.Uint()}
	if d.Err() != nil {
		return d.Err()
	}
	err := n.reach(ctx, at)
	if errors.Is(err, errBehind) {
		n.lease.revoke(err.Error())
	}
	return err
}
