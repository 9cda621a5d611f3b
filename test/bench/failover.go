package main

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/roostmq/roost/test/load/generator"
)

// fault befalls a node. heal, if there is one, undoes it once deliveries have resumed.
type fault struct {
	strike func(ctx context.Context, t *trial, node int) error
	heal   func(t *trial, node int) error
}

var (
	killed = fault{strike: func(ctx context.Context, t *trial, node int) error { return t.kill(ctx, node) }}
	// stopped lasts until the node has exited, so the pause covers its whole shutdown.
	stopped = fault{strike: func(ctx context.Context, t *trial, node int) error { return t.terminate(ctx, node) }}
	frozen  = fault{
		strike: func(_ context.Context, t *trial, node int) error { return signalNode(t, node, syscall.SIGSTOP) },
		heal:   func(t *trial, node int) error { return signalNode(t, node, syscall.SIGCONT) },
	}
)

const killPauseGoalMs = 250

func failoverCases() []*benchCase {
	faulty := shape{nodes: 3, purpose: "faults"}
	return []*benchCase{
		{name: "leader-killed", shape: faulty, run: killed.pause, goals: []goal{{"pause_ms", atMost, killPauseGoalMs}}},
		{name: "leader-frozen", shape: faulty, run: frozen.pause, goals: []goal{{"pause_ms", atMost, 3000}}},
		{name: "leader-stopped", shape: faulty, run: stopped.pause, goals: []goal{{"pause_ms", atMost, killPauseGoalMs}}},
		catchUpCase(),
	}
}

// pause strikes a queue's leader while clients of the other two nodes publish and
// consume, and measures the longest time between deliveries. Every message must
// arrive in order and, on Roost, only once.
func (f fault) pause(ctx context.Context, t *trial) (figures, error) {
	config := t.load()
	config.Away, config.Settle, config.Repeats, config.PIDs = true, true, t.broker == rabbitMQ, nil
	config.Size, config.Rate, config.Confirm, config.Prefetch, config.AckEvery = 1024, 2000, 1000, 1000, 1
	leader, err := t.aimAtLeader(ctx, &config)
	if err != nil {
		return nil, err
	}
	config.Keep = true // The first URL will be dead.
	load, err := generator.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	defer load.Stop()
	if err := load.WarmUp(); err != nil {
		return nil, err
	}
	if now, err := t.leader(ctx, config.Queue(0)); err != nil || now != leader {
		return nil, errors.Join(errors.New("the leader moved before the fault"), err)
	}
	var struck error
	var resumed func() bool
	measured, err := load.Window(func() bool {
		if resumed == nil {
			struck = f.strike(ctx, t, leader)
			// More than the consumer's prefetch: these cannot all have been on their way.
			end, enough := time.Now().Add(time.Second), load.Done()+2*int64(config.Prefetch)
			resumed = func() bool { return load.Done() > enough && time.Now().After(end) }
		}
		return struck != nil || resumed()
	})
	if err := errors.Join(struck, err); err != nil {
		return nil, err
	}
	if err := load.Finish(ctx); err != nil {
		return nil, err
	}
	if f.heal != nil {
		if err := f.heal(t, leader); err != nil {
			return nil, err
		}
	}
	config.URLs = config.URLs[1:]
	return figures{"pause_ms": measured["pause_ms"]}, config.Delete(ctx)
}
