package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/roostmq/roost/test/load/generator"
	"github.com/roostmq/roost/test/rig"
)

// distantCases measure three nodes that are 5 ms apart. The program in ./distant
// makes that cluster, so the node of their shape stays idle. They need root.
func distantCases() (cases []*benchCase) {
	for _, place := range []struct {
		name                string
		publisher, consumer int // Node 0 leads the queue.
	}{
		{"distant-local", 0, 0},
		{"distant-consumer", 0, 1},
		{"distant-publisher", 1, 0},
		{"distant-both", 1, 2},
	} {
		goals := []goal{show("rtt_us")}
		for _, prefetch := range []string{"prefetch_1", "prefetch_100", "unlimited"} {
			goals = append(goals, show(prefetch+"_per_s"), show(prefetch+"_p50_us"), show(prefetch+"_p99_us"))
		}
		cases = append(cases, &benchCase{
			name: place.name, shape: shape{nodes: 1, purpose: "distant"}, peer: never, goals: append(goals, show("confirm_1_per_s")),
			run: func(ctx context.Context, t *trial) (figures, error) {
				return t.distant(ctx, place.publisher, place.consumer)
			},
		})
	}
	return cases
}

// distant takes throughput at full speed, and latency at a rate that prefetch 1 can keep up with.
func (t *trial) distant(ctx context.Context, publisher, consumer int) (figures, error) {
	base := t.load()
	base.Size, base.AckEvery, base.Confirm, base.Lead = 256, 1, 5000, 10000
	var loads []generator.Config
	add := func(name string, prefetch int, change func(*generator.Config)) {
		load := base
		load.Name, load.Prefetch = name, prefetch
		change(&load)
		loads = append(loads, load)
	}
	prefetches := map[string]int{"prefetch_1": 1, "prefetch_100": 100, "unlimited": 0}
	for name, prefetch := range prefetches {
		add(name, prefetch, func(*generator.Config) {})
		add(name+"_steady", prefetch, func(c *generator.Config) { c.Rate = 50 })
	}
	add("confirm_1", 100, func(c *generator.Config) { c.Confirm = 1 })

	got, err := t.runDistant(ctx, publisher, consumer, loads)
	if err != nil {
		return nil, err
	}
	measured := figures{"rtt_us": got["network"]["rtt_us"], "confirm_1_per_s": got["confirm_1"]["msgs_per_s"]}
	for name := range prefetches {
		steady := got[name+"_steady"]
		measured[name+"_per_s"], measured[name+"_p50_us"], measured[name+"_p99_us"] = got[name]["msgs_per_s"], steady["p50_us"], steady["p99_us"]
	}
	return measured, nil
}

// runDistant returns each load's figures, by its name.
func (t *trial) runDistant(ctx context.Context, publisher, consumer int, loads []generator.Config) (got map[string]figures, err error) {
	binary, err := rig.Binary()
	if err != nil {
		return nil, err
	}
	program := filepath.Join(t.home, "distant")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/roostmq/roost/test/bench/distant").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	input, err := json.Marshal(loads) //nolint:staticcheck // Trust, which JSON cannot carry, is nil.
	if err != nil {
		return nil, err
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "unshare", "--net", program,
		"-roost", binary, "-dir", t.home, "-publisher", fmt.Sprint(publisher), "-consumer", fmt.Sprint(consumer))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &complaints)
	}
	return got, json.Unmarshal(out, &got)
}
