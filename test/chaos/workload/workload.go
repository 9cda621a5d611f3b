package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/test/chaos/history"
)

// Workload is the clients of one cluster.
type Workload struct {
	log     *history.Log
	numbers atomic.Int64
	// feeding ends first: it stops the publishers and the declares.
	feeding, running   context.Context
	stopFeeding, stop  context.CancelFunc
	feeders, consumers sync.WaitGroup

	mu       sync.Mutex
	random   *rand.Rand
	addrs    map[string]string // Of the nodes that take clients.
	known    map[string]bool
	sessions map[*session]struct{}
}

// Start declares the queues, spread over the nodes, and starts the clients. addrs has each node's AMQP address.
func Start(log *history.Log, seed uint64, addrs map[string]string) (*Workload, error) {
	w := &Workload{
		log: log, random: rand.New(rand.NewPCG(seed, 1)),
		addrs: addrs, known: map[string]bool{}, sessions: map[*session]struct{}{},
	}
	w.running, w.stop = context.WithCancel(context.Background())
	w.feeding, w.stopFeeding = context.WithCancel(w.running)
	nodes := w.nodes()
	for i, queue := range slices.Sorted(maps.Keys(Queues)) {
		if err := w.visit(nodes[i%len(nodes)], func(s *session) error { return declare(s.channel, queue) }); err != nil {
			w.stop()
			return nil, fmt.Errorf("declare %s: %w", queue, err)
		}
	}
	w.SetNodes(addrs)
	return w, nil
}

// SetNodes says which nodes take clients from now on. It leaves open connections alone.
func (w *Workload) SetNodes(addrs map[string]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.addrs = addrs
	for node := range addrs {
		if !w.known[node] {
			w.known[node] = true
			w.feeders.Go(func() { w.repeat(w.feeding, node, 100*time.Millisecond, w.publish) })
			w.feeders.Go(func() { w.repeat(w.feeding, node, 2*time.Second, w.churn) })
			w.consumers.Go(func() { w.repeat(w.running, node, 100*time.Millisecond, w.consume) })
		}
	}
}

func (w *Workload) nodes() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.addrs))
}

// repeat plays a role on one connection after another.
func (w *Workload) repeat(ctx context.Context, node string, pause time.Duration, role func(*session) error) {
	for ctx.Err() == nil {
		_ = w.visit(node, role) // The history has the error.
		select {
		case <-ctx.Done():
		case <-time.After(w.upTo(pause)):
		}
	}
}

func (w *Workload) intN(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

func (w *Workload) upTo(d time.Duration) time.Duration { return time.Duration(w.intN(int(d))) }

func (w *Workload) number() int { return int(w.numbers.Add(1)) }

// Sever breaks every connection, and leaves the clients with no node until SetNodes.
func (w *Workload) Sever() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.addrs = nil
	for s := range w.sessions {
		s.socket.Close()
	}
}

// Close stops the clients at once.
func (w *Workload) Close() {
	w.stop()
	w.Sever()
	w.feeders.Wait()
	w.consumers.Wait()
}

// Finish stops publishing, drains every queue and audits the declared ones. The cluster must have healed.
// depth counts a queue's messages, held or not. Each step may take as long as patience.
func (w *Workload) Finish(patience time.Duration, depth func(queue string) (int, error)) error {
	defer w.Close()
	w.stopFeeding()
	if err := w.within(patience, w.feeders.Wait); err != nil {
		return fmt.Errorf("wait for the last confirms and declares: %w", err)
	}
	deadline := time.Now().Add(patience)
	// The order lets dead letters reach their queue before it is counted.
	for _, queue := range append(slices.Concat(channels...), backlog) {
		left, err := depth(queue)
		for (err != nil || left > 0) && time.Now().Before(deadline) {
			time.Sleep(50 * time.Millisecond)
			left, err = depth(queue)
		}
		if err != nil {
			return fmt.Errorf("count %s: %w", queue, err)
		}
		w.log.Add(history.Event{Kind: history.Left, Queue: queue, Count: left})
	}
	w.stop()
	if err := w.within(patience, w.consumers.Wait); err != nil {
		return fmt.Errorf("close the consumers: %w", err)
	}
	return w.audit(patience)
}

func (w *Workload) within(patience time.Duration, do func()) error {
	timer := time.AfterFunc(patience, w.Sever)
	if do(); !timer.Stop() {
		return errors.New("no answer after " + patience.String())
	}
	return nil
}
