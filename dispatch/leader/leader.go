package leader

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/queue"
)

// Env is the leader's node. Its methods must not block or call the Leader.
type Env interface {
	View() *catalog.View
	// Send passes a message to a node, which may be this one. It must not keep msg.
	Send(to catalog.NodeID, msg []byte)
	// NextRound returns a number greater than any before.
	NextRound() uint64
	// Forget removes a deleted queue from the catalog.
	Forget(id catalog.QueueID)
	// Forward publishes dead letters, and later calls Forwarded.
	Forward(job *Job)
}

// Config says who leads what.
type Config struct {
	Self  catalog.NodeID
	Group catalog.GroupID
	Term  uint64 // For a local group, the epoch of its node's session.
}

// Leader is one term's leader of a group. It is not safe for concurrent use.
// After any of its methods, the caller takes each Proposal and looks at WakeAt.
type Leader struct {
	Config
	env   Env
	state *queue.State
	now   time.Time

	peers    []*peer
	leaving  []*peer // Until their fence commits.
	fencing  map[catalog.Session]bool
	active   bool // Every session's holdings are known.
	stations map[catalog.QueueID]*station
	work     []*station
	alarms   *btree.BTreeG[*station] // By wakeAt.
	turns    uint64

	log        logWriter
	staleAdmit []*station
	expiry     expiry
	reconciler reconciler
}

// New takes over a group whose earlier entries have all been applied.
func New(cfg Config, env Env, state *queue.State, now time.Time) *Leader {
	l := &Leader{
		Config: cfg, env: env, state: state, now: now,
		fencing:  map[catalog.Session]bool{},
		stations: map[catalog.QueueID]*station{},
		alarms:   btree.NewBTreeGOptions(wakesBefore, btree.Options{NoLocks: true}),
	}
	for q := range state.Queues() {
		l.changed(q)
	}
	l.ViewChanged(now)
	return l
}

// Apply executes the next committed entry.
func (l *Leader) Apply(now time.Time, index, term uint64, data []byte) error {
	l.now = now
	if err := l.state.Apply(index, term, data, (*observer)(l)); err != nil {
		return err
	}
	l.expiry.waiting = false
	l.log.applied(now)
	l.run()
	return nil
}

// Tick does what has fallen due.
func (l *Leader) Tick(now time.Time) {
	l.now = now
	for st, ok := l.alarms.Min(); ok && !st.wakeAt.After(now); st, ok = l.alarms.Min() {
		l.alarms.Delete(st)
		st.wakeAt = time.Time{}
		l.wake(st)
	}
	l.reconcile()
	l.run()
}

// WakeAt is when Tick is next needed, or zero.
func (l *Leader) WakeAt() time.Time {
	if !l.active {
		return l.log.wakeAt()
	}
	at := earlier(earlier(l.reconciler.at, l.expiry.wakeAt()), l.log.wakeAt())
	if st, ok := l.alarms.Min(); ok {
		at = earlier(at, st.wakeAt)
	}
	return at
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func wakesBefore(a, b *station) bool {
	if !a.wakeAt.Equal(b.wakeAt) {
		return a.wakeAt.Before(b.wakeAt)
	}
	return a.q.ID < b.q.ID
}

// wakeBy has a station served no later than at.
func (l *Leader) wakeBy(st *station, at time.Time) {
	if !st.wakeAt.IsZero() {
		if !at.Before(st.wakeAt) {
			return
		}
		l.alarms.Delete(st)
	}
	st.wakeAt = at
	l.alarms.Set(st)
}

func (l *Leader) wake(st *station) {
	if !st.awake {
		st.awake = true
		l.work = append(l.work, st)
	}
}

// run serves every queue that an input has touched, then sends what came of it.
func (l *Leader) run() {
	l.catchUp()
	if l.active {
		l.expire()
		for i := 0; i < len(l.work); i++ {
			st := l.work[i]
			l.work[i], st.awake = nil, false
			if !st.deleted {
				l.serve(st)
			}
		}
		l.work = l.work[:0]
	}
	for _, p := range l.peers {
		if p.advanced && p.reported {
			l.state.Progress(p.session).Write(p.item(proto.KindProgress))
		}
		p.advanced = false
		l.flush(p)
	}
}
