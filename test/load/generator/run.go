package generator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

var errStopped = errors.New("the run was stopped")

// Run is a load in progress.
type Run struct {
	config     Config
	noise      noise
	publishers []*publisher
	consumers  []*consumer

	ending  atomic.Bool // Publishers are to stop.
	over    <-chan struct{}
	end     context.CancelCauseFunc // Cuts every connection. The first cause is kept.
	cause   func() error
	clients sync.WaitGroup
}

// Start declares the queues, connects every client and then sets them all off.
// The clients run until Finish or Stop, the end of ctx, or the first error.
func Start(ctx context.Context, config Config) (*Run, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if err := config.Declare(ctx); err != nil {
		return nil, err
	}
	r := newRun(config)
	ctx, r.end = context.WithCancelCause(ctx)
	r.over, r.cause = ctx.Done(), func() error { return context.Cause(ctx) }

	var connecting errgroup.Group
	connecting.SetLimit(setUpClients)
	loops := make([]func() error, len(r.consumers)+len(r.publishers))
	connect := func(i, node int, to func(context.Context, string) (func() error, error)) {
		connecting.Go(func() (err error) {
			if loops[i], err = to(ctx, config.URLs[node]); err != nil {
				r.end(fmt.Errorf("connect: %w", err))
			}
			return err
		})
	}
	for i, c := range r.consumers {
		connect(i, c.node, c.connect)
	}
	for i, p := range r.publishers {
		if config.Mode != Drain {
			connect(len(r.consumers)+i, config.node(i/config.Publishers, p.id, 1), p.connect)
		}
	}
	if connecting.Wait() != nil {
		r.Stop()
		return nil, r.cause()
	}
	for _, loop := range loops {
		if loop != nil {
			r.spawn(loop)
		}
	}
	return r, nil
}

func newRun(config Config) *Run {
	r := &Run{config: config, noise: newNoise(config.Size)}
	for i := range config.Queues {
		s := &stream{envelopes: config.envelopes(i)}
		for _, e := range s.envelopes {
			s.heads = append(s.heads, e.Frames(config.Size))
		}
		for id := range config.Publishers {
			s.publishers = append(s.publishers, &publisher{
				Run: r, stream: s, id: id, progress: make(chan struct{}, 1),
				taken: make([]tally, config.copies()), early: map[int64]bool{},
			})
		}
		r.publishers = append(r.publishers, s.publishers...)
		for branch := range config.copies() {
			if config.Mode != Fill {
				r.addConsumers(s, i*config.copies()+branch, branch)
			}
		}
	}
	return r
}

func (r *Run) addConsumers(s *stream, queue, branch int) {
	for nth := range r.config.Consumers {
		node := r.config.node(queue, nth, 2)
		sub := subscription{r.config.Queue(queue), s, branch, make([]int64, len(s.publishers))}
		if r.config.DeadLetter {
			r.consumers = append(r.consumers, &consumer{Run: r, node: node, subscriptions: []subscription{sub}, rejects: true})
			sub.queue = r.config.deadQueue(queue)
		}
		if !r.config.OneChannel || r.config.DeadLetter || queue == 0 {
			r.consumers = append(r.consumers, &consumer{Run: r, node: node})
		}
		c := r.consumers[len(r.consumers)-1]
		c.subscriptions = append(c.subscriptions, sub)
	}
}

func (r *Run) spawn(loop func() error) {
	r.clients.Go(func() {
		if err := loop(); err != nil {
			r.end(err)
		}
	})
}

// Done counts the messages consumed so far, or the confirmed ones in a fill.
func (r *Run) Done() (n int64) {
	for _, c := range r.consumers {
		n += c.reported.Load()
	}
	if r.config.Mode == Fill {
		for _, p := range r.publishers {
			n += p.confirmed.Load()
		}
	}
	return n
}

// DoneAt counts the messages consumed so far through one node.
func (r *Run) DoneAt(node int) (n int64) {
	for _, c := range r.consumers {
		if c.node == node {
			n += c.reported.Load()
		}
	}
	return n
}

// Until waits for met to hold, or for the run to fail.
func (r *Run) Until(met func() bool) error {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for !met() {
		select {
		case <-r.over:
			return fmt.Errorf("after %d messages: %w", r.Done(), r.cause())
		case <-ticker.C:
		}
	}
	return r.cause()
}

// Stop cuts every connection and waits for the clients. It checks nothing, and
// may be called again.
func (r *Run) Stop() {
	r.end(errStopped)
	r.clients.Wait()
}

// Finish ends the run, reports anything lost or repeated, and deletes the
// queues unless they are to be kept.
func (r *Run) Finish(ctx context.Context) error {
	var err error
	if r.config.Mode == Both && (r.config.Settle || !r.config.gapless()) {
		err = r.settle()
	}
	r.Stop()
	if err == nil && !errors.Is(r.cause(), errStopped) {
		err = r.cause()
	}
	if err != nil || r.config.Mode != Both || r.config.Keep {
		return err
	}
	return r.config.Delete(ctx)
}

// settle stops the publishers, and checks that all they sent is confirmed and arrives.
func (r *Run) settle() error {
	r.ending.Store(true)
	for _, p := range r.publishers {
		p.wake()
	}
	for _, p := range r.publishers {
		if err := r.Until(p.settled); err != nil {
			return fmt.Errorf("drain: a publisher sent %d, had %d confirmed and %d consumed: %w",
				p.sent.Load(), p.confirmed.Load(), p.taken[0].count.Load(), err)
		}
		if err := p.audit(); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) settled() bool {
	if !p.stopped.Load() {
		return false
	}
	sent := p.sent.Load()
	for i := range p.taken {
		if p.taken[i].count.Load() < sent {
			return false
		}
	}
	return p.config.Confirm == 0 || p.confirmed.Load() >= sent
}

// audit compares what a settled publisher sent with what each queue gave out.
func (p *publisher) audit() error {
	sent, summed := p.sent.Load(), !p.config.gapless() && p.config.Size >= stampBytes
	var checksum uint64
	for sequence := range sent {
		checksum += mix(sequence)
	}
	for i := range p.taken {
		if got := p.taken[i].count.Load(); got != sent {
			return fmt.Errorf("a publisher sent %d messages, and %d were consumed", sent, got)
		}
		if summed && p.taken[i].checksum.Load() != checksum {
			return errors.New("some messages were lost, and as many repeated")
		}
	}
	return nil
}
