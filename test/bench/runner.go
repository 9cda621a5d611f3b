package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// runAll takes the shapes in turn, and runs each one's cases on Roost and then
// on RabbitMQ. Only one cluster runs at a time.
func runAll(ctx context.Context, o options, r *report) error {
	var shapes []shape
	for _, result := range r.Cases {
		if !slices.Contains(shapes, result.shape) {
			shapes = append(shapes, result.shape)
		}
	}
	for _, s := range shapes {
		for _, broker := range []string{roost, rabbitMQ} {
			if o.only == "" || o.only == broker {
				if err := (&runner{options: o, broker: broker}).runShape(ctx, s, r); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// runner runs cases on one broker, and keeps its cluster from one to the next.
type runner struct {
	options
	broker  string
	current *cluster
}

func (r *runner) runShape(ctx context.Context, s shape, results *report) (err error) {
	defer func() { err = errors.Join(err, r.discard()) }()
	for _, result := range results.Cases {
		c := result.benchCase
		if c.shape != s || r.broker == rabbitMQ && (c.peer == never || c.peer == ifLong && !r.long) {
			continue
		}
		began := time.Now()
		measured, err := r.runCase(ctx, c)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		got := &outcome{Figures: measured, Seconds: math.Round(time.Since(began).Seconds())}
		if err != nil {
			got.Error = err.Error()
		}
		fmt.Fprintf(os.Stderr, "%s on %s (%g s): %s\n", c.name, r.broker, got.Seconds, got)
		if err := results.record(result, r.broker, got); err != nil {
			return err
		}
		if got.Error != "" && r.current != nil {
			fmt.Fprint(os.Stderr, r.current.logs())
		}
		if got.Error != "" || c.alone || r.fresh {
			if err := r.discard(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) discard() error {
	if r.current == nil {
		return nil
	}
	defer func() { r.current = nil }()
	return r.current.close()
}

// runCase returns the median of each figure over the runs.
func (r *runner) runCase(ctx context.Context, c *benchCase) (figures, error) {
	samples := map[string][]float64{}
	for n := range r.runs {
		if err := r.prepare(ctx, c); err != nil {
			return nil, err
		}
		measured, err := r.runOnce(ctx, c, n)
		if err != nil {
			return nil, err
		}
		for name, value := range measured {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				return nil, fmt.Errorf("%s came out as %v", name, value)
			}
			samples[name] = append(samples[name], value)
		}
	}
	medians := figures{}
	for name, values := range samples {
		medians[name] = median(values)
	}
	return medians, nil
}

// prepare leaves a cluster with every node running.
func (r *runner) prepare(ctx context.Context, c *benchCase) (err error) {
	if c.alone {
		if err := r.discard(); err != nil {
			return err
		}
	}
	if r.current == nil {
		if r.current, err = newCluster(r.broker, c.shape, r.options); err != nil {
			return err
		}
	}
	return r.current.revive(ctx)
}

func (r *runner) runOnce(ctx context.Context, c *benchCase, n int) (figures, error) {
	deadline := time.Duration(float64(c.deadline)*max(1, r.scale)) + 10*(r.warmup+r.length+r.rest)
	if c.name == soakName {
		deadline += r.soak
	}
	if r.broker == rabbitMQ && c.peer == ifLong {
		deadline *= 10
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel() // Also cuts every connection that the case left open.
	measured, err := c.run(ctx, &trial{r.options, r.current, fmt.Sprintf("%s-%d", c.name, n)})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("not done in %v: %w", deadline, err)
	}
	return measured, errors.Join(err, r.current.crashes())
}
