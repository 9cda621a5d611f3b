package leader

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog"
)

// reconciler schedules the comparison of the group's queues with the catalog's.
// That brings policies to the queues, and finishes what a crash interrupted.
type reconciler struct {
	seen uint64 // The catalog's QueuesIndex when it was last scheduled.
	at   time.Time
	cost time.Duration // How long to wait, by the number of queues.
}

func (r *reconciler) notice(view *catalog.View, now time.Time) {
	if r.at.IsZero() && view.QueuesIndex() != r.seen {
		r.at = now.Add(20*time.Millisecond + r.cost)
	}
}

// orphaned reports whether the catalog has had a queue and has it no longer.
func (l *Leader) orphaned(view *catalog.View, id catalog.QueueID) bool {
	return id.Serial() <= view.LastSerial(l.Group) && view.QueueByID(id) == nil
}

func (l *Leader) reconcile() {
	r := &l.reconciler
	if r.at.IsZero() || r.at.After(l.now) {
		return
	}
	view := l.env.View()
	*r = reconciler{seen: view.QueuesIndex(), cost: time.Duration(view.QueueCount(l.Group)) * 100 * time.Microsecond}
	for want := range view.QueuesOf(l.Group) {
		if q := l.state.Queue(want.ID); q == nil && l.state.Deleted(want.ID) {
			l.env.Forget(want.ID)
		} else if q == nil || q.Revision < want.Revision {
			l.commands().Configure(want)
		}
	}
	for q := range l.state.Queues() {
		if l.orphaned(view, q.ID) {
			l.end(l.station(q), false)
		}
	}
}
