package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/roostmq/roost/test/load/generator"
)

// autoPrefetch stands for x-prefetch "auto" where a fixed prefetch could be given.
const autoPrefetch = -1

func dispatchCases() []*benchCase {
	auto := []goal{show("auto_per_s"), show("best_fixed_per_s"), show("best_fixed_prefetch"), {"auto_shortfall_pct", atMost, 15}}
	return []*benchCase{
		{name: "auto-fast", shape: threeNodes, peer: never, goals: auto, run: autoAgainstFixed(fastJobs, 1, 30, 300, 3000)},
		{name: "auto-slow", shape: threeNodes, peer: never, goals: auto, run: autoAgainstFixed(slowJobs.rate, 1, 2, 10)},
		{name: "auto-uneven", shape: threeNodes, peer: never, goals: auto, run: autoAgainstFixed(unevenJobs.rate, 1, 2, 5, 30)},
		{name: "locality", shape: threeNodes, peer: never, run: locality, goals: []goal{
			{"local_pct", atLeast, 95}, show("off_local_pct"),
			show("link_bytes_per_msg"), show("off_link_bytes_per_msg"),
			show("p50_us"), show("off_p50_us"), show("p99_us"), show("off_p99_us"),
		}},
		{name: "slow-jobs", shape: threeNodes, run: slowJobsAgainstPerfect, goals: []goal{
			{"prefetch_1_over_perfect_pct", atMost, 15}, {"unlimited_over_perfect_pct", atMost, 15},
		}},
		{name: "channel-limit", shape: threeNodes, peer: never, run: channelLimit, goals: []goal{
			show("channel_wide_per_s"), show("per_consumer_per_s"), {"cost_pct", atMost, 20},
		}},
	}
}

// autoAgainstFixed measures a rate of jobs under each fixed prefetch, and under the automatic one.
func autoAgainstFixed(rate func(context.Context, *trial, int) (float64, error), fixed ...int) func(context.Context, *trial) (figures, error) {
	return func(ctx context.Context, t *trial) (figures, error) {
		auto, err := rate(ctx, t, autoPrefetch)
		if err != nil {
			return nil, fmt.Errorf("automatic prefetch: %w", err)
		}
		measured := figures{"auto_per_s": auto}
		for _, prefetch := range fixed {
			got, err := rate(ctx, t, prefetch)
			if err != nil {
				return nil, fmt.Errorf("prefetch %d: %w", prefetch, err)
			}
			measured["prefetch_"+strconv.Itoa(prefetch)+"_per_s"] = got
			if got > measured["best_fixed_per_s"] {
				measured["best_fixed_per_s"], measured["best_fixed_prefetch"] = got, float64(prefetch)
			}
		}
		measured["auto_shortfall_pct"] = -percentOver(auto, measured["best_fixed_per_s"])
		return measured, nil
	}
}

// fastJobs has a consumer on each node that acks every message at once.
func fastJobs(ctx context.Context, t *trial, prefetch int) (float64, error) {
	config := t.load()
	config.Consumers, config.Spread, config.AckEvery, config.Prefetch = len(t.members), true, 1, max(0, prefetch)
	config.Size, config.Confirm, config.Lead = 256, 5000, 10000
	if prefetch == autoPrefetch {
		config.ConsumerArgs["x-prefetch"] = "auto"
	}
	measured, err := generator.Measure(ctx, config)
	return measured["msgs_per_s"], err
}

// locality runs the same steady load with the default x-locality and with it off.
func locality(ctx context.Context, t *trial) (figures, error) {
	measured, err := localShare(ctx, t, "adaptive")
	if err != nil {
		return nil, err
	}
	off, err := localShare(ctx, t, "off")
	for name, value := range off {
		measured["off_"+name] = value
	}
	return measured, err
}

func localShare(ctx context.Context, t *trial, mode string) (figures, error) {
	const linkBytes = "roost_link_sent_bytes_total"
	config := t.load()
	config.Consumers, config.Spread, config.Prefetch, config.AckEvery = len(t.members), true, 1000, 1
	config.Size, config.Rate, config.QueueArgs["x-locality"] = 1024, 10000, mode
	if _, err := t.aimAtLeader(ctx, &config); err != nil {
		return nil, err
	}
	load, err := generator.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	defer load.Stop()
	if err := load.WarmUp(); err != nil {
		return nil, err
	}
	sentBefore, err := t.metric(ctx, linkBytes)
	if err != nil {
		return nil, err
	}
	localBefore, allBefore := load.DoneAt(0), load.Done()
	measured, err := load.Window(load.For(t.length))
	if err != nil {
		return nil, err
	}
	sent, err := t.metric(ctx, linkBytes)
	if err != nil {
		return nil, err
	}
	local, all := float64(load.DoneAt(0)-localBefore), float64(load.Done()-allBefore)
	measured["local_pct"], measured["link_bytes_per_msg"] = 100*local/all, (sent-sentBefore)/all
	return measured, load.Finish(ctx)
}

// aimAtLeader declares a load's one queue, and makes its leader the load's first node.
func (t *trial) aimAtLeader(ctx context.Context, config *generator.Config) (leader int, err error) {
	if err := config.Declare(ctx); err != nil {
		return 0, err
	}
	if leader, err = t.leader(ctx, config.Queue(0)); err == nil {
		config.URLs = t.leaderFirst(leader)
	}
	return leader, err
}

// channelLimit consumes three queues, each with another leader, on one channel.
// The per-consumer limits add up to the channel-wide one.
func channelLimit(ctx context.Context, t *trial) (figures, error) {
	const limit = 1000
	measured := figures{}
	for figure, global := range map[string]bool{"channel_wide_per_s": true, "per_consumer_per_s": false} {
		config := t.load()
		config.Queues, config.OneChannel, config.Global, config.Prefetch = len(t.members), true, global, limit
		config.Size, config.AckEvery, config.Confirm, config.Lead = 256, 1, 2000, 5000
		if !global {
			config.Prefetch = (limit + config.Queues - 1) / config.Queues
		}
		if err := t.awaitOwnLeaders(ctx, config); err != nil {
			return nil, err
		}
		got, err := generator.Measure(ctx, config)
		if err != nil {
			return nil, err
		}
		measured[figure] = got["msgs_per_s"]
	}
	measured["cost_pct"] = -percentOver(measured["channel_wide_per_s"], measured["per_consumer_per_s"])
	return measured, nil
}

// awaitOwnLeaders declares a load's queues, and checks that queue i is led by node i.
func (t *trial) awaitOwnLeaders(ctx context.Context, config generator.Config) error {
	if err := config.Declare(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return retry(ctx, 100*time.Millisecond, func() error {
		for i := range config.Queues {
			if leader, err := t.leader(ctx, config.Queue(i)); err != nil || leader != i {
				return errors.Join(fmt.Errorf("%s is not led by the node that declared it", config.Queue(i)), err)
			}
		}
		return nil
	})
}
