package cluster

import (
	"sync"
	"time"
)

// signal wakes everyone who waits for the next event. Take the channel before
// looking at the state that the event is about.
type signal struct {
	mu sync.Mutex
	ch chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// backoff gives pauses that double from 5 ms to 250 ms.
type backoff struct{ last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, 5*time.Millisecond), 250*time.Millisecond)
	return b.last
}

// askAll calls ask for each node at once, and returns the answers that came.
func askAll[T any](nodes []NodeID, ask func(NodeID) (T, error)) map[NodeID]T {
	var (
		mu      sync.Mutex
		asks    sync.WaitGroup
		answers = make(map[NodeID]T, len(nodes))
	)
	for _, id := range nodes {
		asks.Go(func() {
			if answer, err := ask(id); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[id] = answer
			}
		})
	}
	asks.Wait()
	return answers
}

func majority(of int) int { return of/2 + 1 }
