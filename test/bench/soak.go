package main

import (
	"context"
	"errors"
	"time"

	"github.com/roostmq/roost/test/load/client"
	"github.com/roostmq/roost/test/load/generator"
	"github.com/roostmq/roost/test/load/process"
)

const soakName = "soak"

func soakCase() *benchCase {
	c := &benchCase{name: soakName, shape: shape{nodes: 3, purpose: soakName}, alone: true, peer: never, run: soak}
	for _, gauge := range []string{"memory_mib", "goroutines", "descriptors", "disk_mb"} {
		c.goals = append(c.goals, show(gauge), goal{gauge + "_growth_pct", atMost, 25})
	}
	return c
}

// soak keeps a steady, mixed load on three nodes while connections and exclusive
// queues come and go. Memory and disk rise and fall in cycles, so it compares each
// gauge's peak in the last third of the time with its peak before that.
func soak(ctx context.Context, t *trial) (figures, error) {
	plain, mixed := t.load(), t.load()
	plain.Queues, plain.Consumers, plain.Spread, plain.Size, plain.Rate = 3, 3, true, 4096, int64(t.scaled(3000))
	plain.Prefetch, plain.AckEvery, plain.Confirm, plain.Lead = 100, 1, 1000, 5000
	mixed.Name, mixed.Away, mixed.Size, mixed.Rate, mixed.AckEvery = t.name+"-mixed", true, 256, int64(t.scaled(2000)), 1
	mixed.Headers, mixed.Priorities, mixed.TTL, mixed.DeadLetter = 4, 9, time.Hour, true
	var loads []*generator.Run
	for _, config := range []generator.Config{plain, mixed} {
		load, err := generator.Start(ctx, config)
		if err != nil {
			return nil, err
		}
		defer load.Stop()
		loads = append(loads, load)
	}
	early, late := figures{}, figures{}
	for began, round := time.Now(), 0; len(late) == 0 || time.Since(began) < t.soak; round++ {
		peaks := early
		if round > 0 && time.Since(began) > t.soak*2/3 {
			peaks = late
		}
		if err := errors.Join(t.visit(ctx, round), t.notePeaks(ctx, peaks)); err != nil {
			return nil, err
		}
		for _, load := range loads { // A window also empties the store of latencies.
			if _, err := load.Window(load.For(250 * time.Millisecond)); err != nil {
				return nil, err
			}
		}
	}
	measured := figures{}
	for gauge, peak := range late {
		measured[gauge], measured[gauge+"_growth_pct"] = peak, percentOver(peak, early[gauge])
	}
	return measured, errors.Join(loads[0].Finish(ctx), loads[1].Finish(ctx))
}

// visit makes ten connections come and go, each with an exclusive queue.
func (t *trial) visit(ctx context.Context, node int) error {
	for range 10 {
		conn, err := client.Dial(ctx, t.urls()[node%len(t.members)], nil, smallBuffer)
		if err != nil {
			return err
		}
		if _, err := churnQueue(conn); err != nil {
			return err
		}
		if err := conn.Close(); err != nil {
			return err
		}
	}
	return nil
}

// notePeaks raises peaks to the present gauges. Goroutines and descriptors are summed over the nodes.
func (t *trial) notePeaks(ctx context.Context, peaks figures) (err error) {
	now := figures{"disk_mb": t.diskMB()}
	if now["memory_mib"], err = t.memoryMiB(); err != nil {
		return err
	}
	if now["goroutines"], err = t.metric(ctx, "go_goroutines"); err != nil {
		return err
	}
	for _, pid := range t.pids() {
		open, err := process.Descriptors(pid)
		if err != nil {
			return err
		}
		now["descriptors"] += float64(open)
	}
	for gauge, value := range now {
		peaks[gauge] = max(peaks[gauge], value)
	}
	return nil
}
