package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/load/client"
)

const largeCrowd = 100_000

func crowdCases() []*benchCase {
	return []*benchCase{
		{name: "idle-2000", shape: crowded, alone: true, run: declareAndIdle, goals: []goal{
			{"declares_per_s", atLeast, 2000}, {"idle_cpu_pct", atMost, 3}, {"idle_mib", atMost, 96},
		}},
		{name: "idle-100000", shape: crowded, peer: never, deadline: 6 * time.Minute, run: idleLargeCrowd, goals: []goal{
			{"idle_cpu_pct", atMost, 5}, {"idle_mib", atMost, 400}, {"pause_ms", atMost, killPauseGoalMs},
		}},
	}
}

func idleQueue(i int) string { return fmt.Sprintf("idle.%07d", i) }

// grow declares idle queues until the cluster has total of them.
func (t *trial) grow(ctx context.Context, total, clients int) error {
	err := client.Each(ctx, t.urls(), nil, clients, total-t.crowd, func(ch *client.Channel, i int) error {
		_, err := ch.QueueDeclare(idleQueue(t.crowd+i), true, false, false, false, amqp.Table{"x-queue-type": t.queueType()})
		return err
	})
	t.crowd = total
	return err
}

// queuePage is part of an answer from /api/queues.
type queuePage struct {
	Total int `json:"total_count"`
	Items []struct{ Name string }
}

// awaitQueues waits until the cluster lists exactly want queues.
func (t *trial) awaitQueues(ctx context.Context, want int) error {
	return retry(ctx, 100*time.Millisecond, func() error {
		var page queuePage
		err := t.api(ctx, "/queues?page=1&page_size=1&disable_stats=true", &page)
		if err == nil && page.Total != want {
			err = fmt.Errorf("the cluster lists %d queues, want %d", page.Total, want)
		}
		return err
	})
}

// idle measures the node that uses most CPU, and the one that uses most memory,
// while nothing happens. It then checks that the queues are all there.
func (t *trial) idle(ctx context.Context) (figures, error) {
	if err := pause(ctx, t.rest); err != nil {
		return nil, err
	}
	before, err := t.usage()
	began := time.Now()
	if err := errors.Join(err, pause(ctx, 2*t.length)); err != nil { // CPU time comes in steps of 10 ms.
		return nil, err
	}
	after, err := t.usage()
	if err != nil {
		return nil, err
	}
	measured := figures{}
	for i, used := range after {
		measured["idle_cpu_pct"] = max(measured["idle_cpu_pct"], 100*float64(used.CPU-before[i].CPU)/float64(time.Since(began)))
		measured["idle_mib"] = max(measured["idle_mib"], mebibytes(used.MemoryBytes))
	}
	return measured, t.awaitQueues(ctx, t.crowd)
}

func declareAndIdle(ctx context.Context, t *trial) (figures, error) {
	began := time.Now()
	if err := t.grow(ctx, t.scaled(2000), 20); err != nil {
		return nil, err
	}
	rate := float64(t.crowd) / time.Since(began).Seconds()
	measured, err := t.idle(ctx)
	if err != nil {
		return nil, err
	}
	measured["declares_per_s"] = rate
	return measured, nil
}

// growLarge uses many clients, only to be quick.
func (t *trial) growLarge(ctx context.Context) error { return t.grow(ctx, t.scaled(largeCrowd), 300) }

func idleLargeCrowd(ctx context.Context, t *trial) (figures, error) {
	if err := t.growLarge(ctx); err != nil {
		return nil, err
	}
	measured, err := t.idle(ctx)
	if err != nil {
		return nil, err
	}
	failover, err := killed.pause(ctx, t)
	maps.Copy(measured, failover)
	return measured, err
}
