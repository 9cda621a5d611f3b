package cluster

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/cluster/link"
)

// lease is this node's right to deliver. The node is in touch while a majority
// of the catalog's voters have lately answered its pings. It holds the lease if
// it has been in touch without a break since before it last began or renewed
// its session.
type lease struct {
	node  *Node
	until atomic.Int64 // By link.Now; zero unless the lease is held.

	mu      sync.Mutex
	horizon time.Duration // When the node goes out of touch; zero if it has.
	stretch uint64        // Counts the times that it came into touch.
	revoked string        // Why the session must end.
}

// Leased reports whether the node may deliver: it is in session, and the
// cluster cannot have given its clients' messages to others.
func (n *Node) Leased() bool { return int64(link.Now()) < n.lease.until.Load() }

// measure returns when the pings that have been answered so far stop counting.
func (l *lease) measure() time.Duration {
	n := l.node
	r := n.replica(catalogGroup)
	if r == nil {
		return 0
	}
	voters, _ := r.seats()
	var ends []time.Duration
	for _, id := range voters {
		if id == n.id {
			ends = append(ends, math.MaxInt64)
		} else if answered := n.mesh.State(id).Answered; answered != 0 {
			ends = append(ends, answered+n.cfg.leaseTime())
		}
	}
	if len(ends) < majority(len(voters)) {
		return 0
	}
	slices.Sort(ends)
	return ends[len(ends)-majority(len(voters))]
}

// check brings the lease up to date. It returns the number of the current
// stretch in touch and the time left of it, or zeros.
func (l *lease) check() (stretch uint64, left time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	horizon, now := l.measure(), link.Now()
	if l.horizon != 0 && min(l.horizon, horizon) <= now {
		l.horizon = 0
		l.until.Store(0)
		l.node.changed.notify()
	}
	if horizon <= now {
		return 0, 0
	}
	if l.horizon == 0 {
		l.stretch++
		l.node.changed.notify()
	}
	l.horizon = horizon
	if l.until.Load() != 0 {
		l.until.Store(int64(horizon))
	}
	return l.stretch, horizon - now
}

// grant gives the lease if the stretch has not been broken.
func (l *lease) grant(stretch uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	granted := l.stretch == stretch && l.horizon > link.Now() && l.revoked == ""
	if granted {
		l.until.Store(int64(l.horizon))
	}
	return granted
}

// revoke withholds the lease for the rest of the session. An empty reason
// prepares for the next.
func (l *lease) revoke(reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revoked = reason
	l.until.Store(0)
	l.node.changed.notify()
}

func (l *lease) revocation() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.revoked
}
