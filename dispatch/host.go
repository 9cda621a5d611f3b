package dispatch

import (
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/leader"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/raftlog"
)

// host runs one replica of a group, and its Leader while this node leads. It
// gives them the lock and the clock that they lack.
type host struct {
	broker  *Broker
	replica cluster.Replica

	mu        sync.Mutex
	state     *queue.State
	leader    *leader.Leader
	reigns    int // Counts Leaders, of which one term may have several.
	proposing bool
	timer     *time.Timer
	wakeAt    time.Time
}

// OpenMachine implements cluster.App.
func (b *Broker) OpenMachine(r cluster.Replica) (cluster.Machine, error) {
	h := &host{broker: b, replica: r}
	if err := h.Restore(r.Space()); err != nil {
		return nil, err
	}
	b.hosts.Store(r.Group(), h)
	return h, nil
}

func (b *Broker) host(g catalog.GroupID) *host {
	found, _ := b.hosts.Load(g)
	h, _ := found.(*host)
	return h
}

func (b *Broker) allHosts() iter.Seq[*host] {
	return func(yield func(*host) bool) {
		b.hosts.Range(func(_, found any) bool {
			h, _ := found.(*host)
			return yield(h)
		})
	}
}

func (h *host) Apply(index, term uint64, data []byte) (wantCheckpoint bool) {
	h.mu.Lock()
	defer h.unlock()
	var err error
	if h.leader != nil {
		err = h.leader.Apply(time.Now(), index, term, data)
	} else {
		err = h.state.Apply(index, term, data, queue.Unobserved)
	}
	if err != nil { // The entry passed its checksum, so going on would make the replicas differ.
		panic(fmt.Errorf("group %d: %w", h.replica.Group(), err))
	}
	return h.state.WantsCheckpoint()
}

func (h *host) Checkpoint(cp *raftlog.Checkpoint) (more bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state.Checkpoint(cp)
}

func (h *host) Restore(space *raftlog.Space) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state, err = queue.Open(space)
	return err
}

func (h *host) Lead(term uint64) {
	h.mu.Lock()
	defer h.unlock()
	h.reigns++
	h.leader = leader.New(leader.Config{Self: h.broker.self, Group: h.replica.Group(), Term: term}, (*hostEnv)(h), h.state, time.Now())
}

func (h *host) Follow() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.leader, h.wakeAt = nil, (time.Time{}); h.timer != nil {
		h.timer.Stop()
	}
}

func (h *host) Close() {
	h.Follow()
	h.broker.hosts.CompareAndDelete(h.replica.Group(), h)
}

// lead calls f with the Leader, if this node leads.
func (h *host) lead(f func(l *leader.Leader, now time.Time)) {
	h.mu.Lock()
	defer h.unlock()
	if h.leader != nil {
		f(h.leader, time.Now())
	}
}

// unlock acts on what the Leader has decided. One caller at a time proposes,
// for all of them, so that entries stay in order without the lock.
func (h *host) unlock() {
	if !h.proposing {
		h.proposing = true
		for h.leader != nil {
			term, entry := h.leader.Term, h.leader.Proposal()
			if entry == nil {
				break
			}
			h.mu.Unlock()
			h.replica.Propose(term, entry)
			h.mu.Lock()
		}
		h.proposing = false
	}
	if h.leader != nil {
		h.wakeBy(h.leader.WakeAt())
	}
	h.mu.Unlock()
}

func (h *host) wakeBy(at time.Time) {
	if at.IsZero() || !h.wakeAt.IsZero() && !at.Before(h.wakeAt) {
		return
	}
	if h.wakeAt = at; h.timer == nil {
		h.timer = time.AfterFunc(time.Until(at), h.tick)
	} else {
		h.timer.Reset(time.Until(at))
	}
}

func (h *host) tick() {
	h.lead(func(l *leader.Leader, now time.Time) {
		h.wakeAt = time.Time{}
		l.Tick(now)
	})
}

func (h *host) receive(from catalog.NodeID, e proto.Envelope, items []byte) (err error) {
	h.lead(func(l *leader.Leader, now time.Time) { err = l.Receive(now, from, e, items) })
	return err
}

func (h *host) linkUp(peer catalog.NodeID) {
	h.lead(func(l *leader.Leader, now time.Time) { l.LinkUp(now, peer) })
}

func (h *host) viewChanged() { h.lead((*leader.Leader).ViewChanged) }

// hostEnv is a host as its Leader's leader.Env.
type hostEnv host

func (e *hostEnv) View() *catalog.View                { return e.broker.View() }
func (e *hostEnv) Send(to catalog.NodeID, msg []byte) { e.broker.send(to, msg) }
func (e *hostEnv) NextRound() uint64                  { return e.broker.serials.Add(1) }
func (e *hostEnv) Forget(id catalog.QueueID)          { e.broker.forgetSoon(id) }

func (e *hostEnv) Forward(job *leader.Job) {
	reign := e.reigns
	e.broker.tasks.Go(func() {
		e.broker.forward(job)
		(*host)(e).lead(func(l *leader.Leader, now time.Time) {
			if e.reigns == reign {
				l.Forwarded(now, job)
			}
		})
	})
}
