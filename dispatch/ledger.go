package dispatch

import (
	"iter"
	"sort"
	"time"

	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// ledger maps a channel's unacked delivery tags to messages. It costs one entry
// for each stretch of consecutive messages, and holds no body.
type ledger struct {
	last    uint64 // The last tag given out.
	entries fifo[entry]
	spent   int // Entries with no held tag.
	unacked int64

	held    span.Set
	claimed span.Set // Held, but settled by a transaction that has yet to commit.
	void    span.Set // Timed out. Settling them does nothing.
}

type entry struct {
	tags     span.Range
	firstID  uint64
	sizes    queue.Sizes
	consumer *consumer
	ordinal  int64 // How many messages the consumer was sent before these.
	at       time.Time
	live     int
	prompt   bool
}

func (e *entry) idsOf(tags span.Range) span.Range {
	return span.Of(e.firstID+tags.Start-e.tags.Start, tags.Len())
}

func (e *entry) tally(tags span.Range) queue.Tally {
	return queue.Tally{Count: int64(tags.Len()), Bytes: e.sizes.Sum(int(tags.Start-e.tags.Start), tags.Len())}
}

func (l *ledger) add(e entry) {
	e.live = e.tags.Len()
	l.entries.push(e)
	l.held.Add(e.tags)
	l.unacked += int64(e.live)
}

// within yields the held tags in a range, with their entries. The caller may remove them.
func (l *ledger) within(tags span.Range) iter.Seq2[*entry, span.Range] {
	return func(yield func(*entry, span.Range) bool) {
		entries := l.entries.all()
		for held := range l.held.Within(tags) {
			entries = entries[sort.Search(len(entries), func(i int) bool { return entries[i].tags.End > held.Start }):]
			for i := 0; i < len(entries) && entries[i].tags.Start < held.End; i++ {
				if !yield(&entries[i], held.Clip(entries[i].tags)) {
					return
				}
			}
		}
	}
}

func (l *ledger) remove(e *entry, tags span.Range) {
	l.held.Remove(tags)
	l.unacked -= int64(tags.Len())
	if e.live -= tags.Len(); e.live == 0 {
		l.spent++
	}
}

// tidy forgets spent entries. No walk may be under way.
func (l *ledger) tidy() {
	for ; l.spent > 0 && l.entries.front().live == 0; l.spent-- {
		l.entries.pop()
	}
	if l.spent > l.entries.len()/2 {
		l.entries.remove(func(e *entry) bool { return e.live == 0 })
		l.spent = 0
	}
}

// known returns the end of the tags, from the first on, that a client may settle.
func (l *ledger) known(tags span.Range) uint64 {
	if claimed, ok := l.claimed.First(tags); ok {
		tags.End = claimed.Start
	}
	for !tags.Empty() {
		found, ok := l.held.First(tags)
		if !ok || found.Start != tags.Start {
			if found, ok = l.void.First(tags); !ok || found.Start != tags.Start {
				break
			}
		}
		tags.Start = found.End
	}
	return tags.Start
}
