package dispatch

import (
	"context"
	"sync/atomic"
	"time"
)

// Budget bounds the memory that clients can make a node use.
type Budget struct {
	limit int64
	used  atomic.Int64
	// overdraft is held by the one client that may pass the limit to finish a
	// large message. Without it, half-received messages could wait for each other.
	overdraft chan struct{}
}

// budgetPoll is how often a publisher that is held back looks again.
const budgetPoll = 10 * time.Millisecond

func newBudget(limit int64) *Budget { return &Budget{limit: limit, overdraft: make(chan struct{}, 1)} }

// Take reserves n bytes if they are free.
func (b *Budget) Take(n int) bool {
	if b.used.Add(int64(n)) <= b.limit {
		return true
	}
	b.Give(n)
	return false
}

// Give returns n bytes.
func (b *Budget) Give(n int) { b.used.Add(-int64(n)) }

// account is one client's use of the budget for message bodies. It is for the client's reader.
type account struct {
	budget    *Budget
	overdrawn bool
	receiving int // Bodies that are not complete.
}

// take reserves n bytes, waiting for them or for the overdraft.
func (a *account) take(ctx context.Context, n int) error {
	for !a.overdrawn {
		if a.budget.Take(n) {
			return nil
		}
		select {
		case a.budget.overdraft <- struct{}{}:
			a.overdrawn = true
		case <-time.After(budgetPoll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	a.budget.used.Add(int64(n))
	return nil
}

// settle gives up the overdraft once the client has no body half received.
func (a *account) settle() {
	if a.overdrawn && a.receiving == 0 {
		a.overdrawn = false
		<-a.budget.overdraft
	}
}
