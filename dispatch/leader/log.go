package leader

import (
	"bytes"
	"time"

	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/queue"
)

const (
	// entryBytes is the size at which an entry stops gathering and may join those in flight.
	entryBytes = 128 << 10
	// maxInFlight bounds the entries proposed and not yet applied.
	maxInFlight = 16
	// holdTime is how long the log stays idle for an entry that can wait.
	holdTime = 2 * time.Millisecond
	// trickleBytes is the most that publishes which can wait may add up to.
	trickleBytes = 16 << 10
	// deepBacklog is how many ready messages make a few milliseconds' delay to new ones immaterial.
	deepBacklog = 256
)

// logWriter gathers commands into entries. Whatever arrives while one entry
// commits forms the next. An entry is held back only as canWait says.
type logWriter struct {
	open    queue.Commands
	sealed  [][]byte
	count   uint64 // Entries sealed so far.
	done    uint64 // Entries applied so far.
	waiters []waiter
	// heldUntil is set while the open entry has only batches that can wait.
	heldUntil time.Time
	// drainedAt is when a consumer last finished a message with a deep backlog behind it.
	drainedAt time.Time
}

type waiter struct {
	entry uint64
	then  func()
}

// inFlight counts the entries proposed and not yet applied.
func (w *logWriter) inFlight() int { return int(w.count-w.done) - len(w.sealed) }

// commands returns the entry that is being gathered.
func (l *Leader) commands() *queue.Commands {
	if l.log.heldUntil = (time.Time{}); len(l.log.open.B) >= entryBytes {
		l.log.seal(nil)
	}
	if len(l.log.open.B) == 0 {
		l.log.open.Begin(l.Term, l.now.UnixMilli())
	}
	return &l.log.open
}

// add appends encoded commands, copying large ones only once.
func (w *logWriter) add(commands []byte) {
	if len(w.open.B)+len(commands) >= entryBytes {
		w.seal(commands)
	} else {
		w.open.B = append(w.open.B, commands...)
	}
}

func (w *logWriter) seal(last []byte) {
	w.sealed = append(w.sealed, bytes.Join([][]byte{w.open.B, last}, nil))
	w.open.B, w.heldUntil = w.open.B[:0], time.Time{}
	w.count++
}

// after runs then once the commands so far have been applied.
func (w *logWriter) after(then func()) {
	entry := w.count
	if len(w.open.B) > 0 {
		entry++
	}
	if entry == w.done {
		then()
		return
	}
	w.waiters = append(w.waiters, waiter{entry, then})
}

// canWait reports whether a batch should be held back. Acks should, so that the
// next publish need not wait out their commit. So should a trickle of publishes
// while consumers race through a backlog: a commit for each would take the
// processors from them, and get no message delivered sooner.
func (l *Leader) canWait(h proto.Haste) bool {
	return h == proto.Lazy || h == proto.Streaming && len(l.log.open.B) < trickleBytes && l.now.Sub(l.log.drainedAt) < holdTime/4
}

func (w *logWriter) hold(until time.Time) {
	if len(w.open.B) > 0 {
		w.heldUntil = until
	}
}

func (w *logWriter) wakeAt() time.Time {
	if w.inFlight() > 0 {
		return time.Time{}
	}
	return w.heldUntil
}

func (w *logWriter) applied(now time.Time) {
	if !w.heldUntil.IsZero() {
		w.hold(now.Add(holdTime))
	}
	w.done++
	for len(w.waiters) > 0 && w.waiters[0].entry <= w.done {
		then := w.waiters[0].then
		w.waiters[0], w.waiters = waiter{}, w.waiters[1:]
		then()
	}
}

// Proposal returns the next entry to propose now, or nil.
func (l *Leader) Proposal() []byte {
	w := &l.log
	if w.inFlight() == 0 && len(w.sealed) == 0 && len(w.open.B) > 0 && !w.heldUntil.After(l.now) {
		w.seal(nil)
	}
	if len(w.sealed) == 0 || w.inFlight() == maxInFlight {
		return nil
	}
	entry := w.sealed[0]
	w.sealed[0], w.sealed = nil, w.sealed[1:]
	return entry
}
