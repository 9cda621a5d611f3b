package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roostmq/roost/test/load/generator"
)

func adminCases() []*benchCase {
	return []*benchCase{
		{name: "queue-page", shape: crowded, peer: never, deadline: 6 * time.Minute, run: pageThroughQueues, goals: []goal{
			{"slowest_page_ms", atMost, 200}, show("median_page_ms"),
		}},
		{name: "import", shape: crowded, alone: true, peer: ifLong, run: importDefinitions, goals: []goal{
			{"import_ms", atMost, 10000},
		}},
		{name: "polling", shape: threeNodes, run: pollingCost, goals: []goal{
			show("quiet_per_s"), show("polled_per_s"), {"cost_pct", atMost, 5},
		}},
	}
}

// pageThroughQueues reads ten pages of 100, from the start of the list to its end.
func pageThroughQueues(ctx context.Context, t *trial) (figures, error) {
	if err := errors.Join(t.growLarge(ctx), pause(ctx, t.rest)); err != nil {
		return nil, err
	}
	size := min(100, t.crowd)
	var times []float64
	for i := range 10 {
		skipped := (t.crowd/size - 1) * i / 9
		var page queuePage
		began := time.Now()
		if err := t.api(ctx, fmt.Sprintf("/queues?page=%d&page_size=%d", skipped+1, size), &page); err != nil {
			return nil, err
		}
		times = append(times, milliseconds(time.Since(began)))
		if page.Total != t.crowd || len(page.Items) != size || page.Items[0].Name != idleQueue(skipped*size) {
			return nil, fmt.Errorf("page %d is wrong: it has %d of %d queues", skipped+1, len(page.Items), page.Total)
		}
	}
	return figures{"slowest_page_ms": slices.Max(times), "median_page_ms": median(times)}, nil
}

// importDefinitions imports 10,000 queues with a binding each.
func importDefinitions(ctx context.Context, t *trial) (figures, error) {
	type object = map[string]any
	count := t.scaled(10000)
	var queues, bindings []object
	for i := range count {
		queues = append(queues, object{
			"vhost": "/", "name": idleQueue(i), "durable": true, "auto_delete": false, "arguments": object{"x-queue-type": t.queueType()},
		})
		bindings = append(bindings, object{
			"vhost": "/", "source": "amq.direct", "destination": idleQueue(i), "destination_type": "queue",
			"routing_key": idleQueue(i), "arguments": object{},
		})
	}
	definitions, err := json.Marshal(object{"queues": queues, "bindings": bindings})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if _, err := fetch(ctx, http.MethodPost, t.members[0].httpAddr+"/api/definitions", definitions); err != nil {
		return nil, err
	}
	took := time.Since(began)
	var bound []struct{}
	if err := t.api(ctx, "/exchanges/%2F/amq.direct/bindings/source", &bound); err != nil {
		return nil, err
	}
	if len(bound) != count {
		return nil, fmt.Errorf("the import made %d bindings, want %d", len(bound), count)
	}
	return figures{"import_ms": milliseconds(took)}, t.awaitQueues(ctx, count)
}

// pollingCost measures one load with and without polling, in an order that cancels a steady drift.
func pollingCost(ctx context.Context, t *trial) (figures, error) {
	config := t.load()
	config.Queues, config.Size, config.Confirm, config.Lead = len(t.members), 256, 2000, 10000
	load, err := generator.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	defer load.Stop()
	if err := load.WarmUp(); err != nil {
		return nil, err
	}
	rates := map[bool]float64{}
	order := []bool{false, true, true, false, true, false, false, true}
	for _, polled := range order {
		var poller errgroup.Group
		if polled {
			poller.Go(func() error { return t.poll(ctx, t.length) })
		}
		measured, err := load.Window(load.For(t.length))
		if err := errors.Join(err, poller.Wait()); err != nil {
			return nil, err
		}
		rates[polled] += measured["msgs_per_s"] / float64(len(order)/2)
	}
	measured := figures{"quiet_per_s": rates[false], "polled_per_s": rates[true], "cost_pct": -percentOver(rates[true], rates[false])}
	return measured, load.Finish(ctx)
}

// poll asks, each second, what a dashboard and Prometheus would.
func (t *trial) poll(ctx context.Context, length time.Duration) error {
	api := t.members[0].httpAddr + "/api"
	addresses := []string{api + "/overview", api + "/nodes", api + "/queues"}
	for _, m := range t.members {
		addresses = append(addresses, m.metricsAddr+"/metrics")
	}
	for began, at := time.Now(), time.Duration(0); at < length; at += time.Second {
		if err := pause(ctx, time.Until(began.Add(at))); err != nil {
			return err
		}
		for _, address := range addresses {
			if _, err := fetch(ctx, http.MethodGet, address, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
