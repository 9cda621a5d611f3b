package main

import (
	"context"
	"errors"
	"time"

	roostcluster "github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/test/load/generator"
)

func catchUpCase() *benchCase {
	return &benchCase{
		name: "catch-up", shape: shape{nodes: 3, env: "ROOST_MEMORY_LIMIT=256MiB"}, alone: true, peer: never, run: catchUp,
		goals: []goal{{"node_peak_mib", atMost, 256}, show("catch_up_ms"), show("pause_ms")},
	}
}

// catchUp has a node miss a backlog of 3 GB, which is more than the others keep
// of their logs, and return while another queue is in use.
func catchUp(ctx context.Context, t *trial) (figures, error) {
	const away = 2
	missed, traffic := t.filling(t.scaled(750_000), 4096), t.load()
	missed.URLs, missed.PIDs = missed.URLs[:away], nil
	traffic.Name, traffic.URLs, traffic.PIDs = t.name+"-traffic", missed.URLs, nil
	traffic.Size, traffic.Rate, traffic.AckEvery = 1024, 2000, 1
	if err := t.kill(ctx, away); err != nil {
		return nil, err
	}
	if _, err := generator.Measure(ctx, missed); err != nil {
		return nil, err
	}
	load, err := generator.Start(ctx, traffic)
	if err != nil {
		return nil, err
	}
	defer load.Stop()
	began := time.Now()
	if err := t.revive(ctx); err != nil {
		return nil, err
	}
	var measured figures
	peak, err := t.peakMiB(func() (err error) {
		caughtUp := make(chan error, 1)
		go func() { caughtUp <- retry(ctx, 100*time.Millisecond, func() error { return t.inStep(ctx) }) }()
		measured, err = load.Window(func() bool { return len(caughtUp) > 0 })
		return errors.Join(err, <-caughtUp)
	})
	if err != nil {
		return nil, err
	}
	return figures{"node_peak_mib": peak, "catch_up_ms": milliseconds(time.Since(began)), "pause_ms": measured["pause_ms"]}, load.Finish(ctx)
}

// inStep fails while any replica is behind by more than is in flight.
func (t *trial) inStep(ctx context.Context) error {
	var status roostcluster.Status
	if err := t.api(ctx, "/cluster", &status); err != nil {
		return err
	}
	for _, g := range status.Groups {
		for _, r := range g.Replicas {
			if !r.Online || r.Lag > 50 {
				return errors.New("a replica is behind")
			}
		}
	}
	return nil
}
