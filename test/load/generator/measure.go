package generator

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/roostmq/roost/test/load/process"
)

// fewest is how many messages a timed window waits for, however slow they are.
const fewest = 10

// Figures are a measurement's results, by name. A name ends in its unit.
type Figures map[string]float64

// Measure runs a load from start to finish.
func Measure(ctx context.Context, config Config) (Figures, error) {
	r, err := Start(ctx, config)
	if err != nil {
		return nil, err
	}
	defer r.Stop()
	var figures Figures
	if config.Count > 0 {
		total := config.Count * int64(config.Queues*config.Publishers)
		if config.Mode != Fill {
			total *= int64(config.copies())
		}
		figures, err = r.window(0, func() bool { return r.Done() >= total })
	} else if err = r.WarmUp(); err == nil {
		figures, err = r.Window(r.For(config.Length))
	}
	if err != nil {
		return nil, err
	}
	return figures, r.Finish(ctx)
}

// WarmUp waits until messages flow and the warm-up time has passed.
func (r *Run) WarmUp() error { return r.Until(r.For(r.config.Warmup)) }

// For returns a condition that holds once length has passed and messages have moved.
func (r *Run) For(length time.Duration) func() bool {
	end, enough := time.Now().Add(length), r.Done()+fewest
	return func() bool { return !time.Now().Before(end) && r.Done() >= enough }
}

// Window measures from now until over holds. It gives msgs_per_s; p50_us, p99_us
// (from publish to delivery) and pause_ms (a consumer's longest wait) where there
// are such; and cpu_us_per_msg and peak_mib for all of the broker's processes.
func (r *Run) Window(over func() bool) (Figures, error) {
	r.takeTimes()
	return r.window(r.Done(), over)
}

func (r *Run) window(before int64, over func() bool) (Figures, error) {
	began := time.Now()
	first, err := process.Read(r.config.PIDs...)
	if err != nil {
		return nil, err
	}
	last, peak := first, first.MemoryBytes
	err = r.Until(func() bool {
		var err error
		if last, err = process.Read(r.config.PIDs...); err != nil {
			r.end(err)
		}
		peak = max(peak, last.MemoryBytes)
		return over()
	})
	if err != nil {
		return nil, err
	}
	n := float64(r.Done() - before)
	figures := Figures{"msgs_per_s": math.Round(n/time.Since(began).Seconds()*10) / 10}
	if len(r.config.PIDs) > 0 && n > 0 {
		figures["cpu_us_per_msg"] = math.Round(float64(last.CPU-first.CPU)/n/10) / 100
		figures["peak_mib"] = float64(peak >> 20)
	}
	latencies, pause := r.takeTimes()
	if len(latencies) > 0 {
		slices.Sort(latencies)
		figures["p50_us"] = float64(latencies[len(latencies)/2].Microseconds())
		figures["p99_us"] = float64(latencies[len(latencies)*99/100].Microseconds())
	}
	if pause > 0 {
		figures["pause_ms"] = float64(pause.Microseconds()) / 1000
	}
	return figures, nil
}

// takeTimes returns, and forgets, the latencies and the longest pause so far.
func (r *Run) takeTimes() (latencies []time.Duration, pause time.Duration) {
	for _, c := range r.consumers {
		c.mu.Lock()
		latencies, pause = append(latencies, c.latencies...), max(pause, c.longestGap)
		c.latencies, c.longestGap = c.latencies[:0], 0
		c.mu.Unlock()
	}
	return latencies, pause
}
