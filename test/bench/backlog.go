package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roostmq/roost/test/load/client"
	"github.com/roostmq/roost/test/load/generator"
)

// Each of these cases has a cluster to itself, so that it inherits no memory or disk.
func backlogCases() []*benchCase {
	deep := shape{nodes: 3, purpose: "backlog"}
	limited := shape{nodes: 3, env: "ROOST_MEMORY_LIMIT=512MiB"}
	return []*benchCase{
		{name: "waiting-5m", shape: deep, alone: true, peer: ifLong, run: waitingAndRestart, goals: []goal{
			{"waiting_mib", atMost, 96}, show("filling_mib"), {"first_delivery_ms", atMost, 5000},
		}},
		{name: "waiting-50m", shape: deep, alone: true, peer: never, deadline: 10 * time.Minute, run: waitingTenfold, goals: []goal{
			show("waiting_mib"), show("filling_mib"), {"growth_pct", atMost, 10},
		}},
		{name: "waiting-mixed", shape: deep, alone: true, peer: ifLong, run: waitingMixed, goals: []goal{
			{"waiting_mib", atMost, 96}, show("filling_mib"),
		}},
		{name: "never-ack", shape: limited, alone: true, peer: never, run: neverAck, goals: []goal{
			{"node_peak_mib", atMost, 512}, show("handed_out_ms"),
		}},
		{name: "mass-expiry", shape: deep, alone: true, peer: ifLong, run: massExpiry, goals: []goal{
			{"p99_us", atMost, 50000}, show("expiry_ms"),
		}},
		{name: "disk-reclaim", shape: deep, alone: true, peer: ifLong, deadline: 6 * time.Minute, run: diskReclaim, goals: []goal{
			{"disk_mb", atMost, diskGoalMB},
		}},
	}
}

// filling is a load that only publishes.
func (t *trial) filling(count, size int) generator.Config {
	config := t.load()
	config.Mode, config.Count, config.Size = generator.Fill, int64(count), size
	config.Confirm = min(config.Confirm, int64(16<<20/size))
	return config
}

// fill runs a filling load, checks that its queue then holds want messages, and
// measures memory meanwhile and after a rest.
func (t *trial) fill(ctx context.Context, config generator.Config, want int) (figures, error) {
	var filled figures
	peak, err := t.peakMiB(func() (err error) {
		filled, err = generator.Measure(ctx, config)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(t.awaitDepth(ctx, config.Queue(0), want), pause(ctx, t.rest)); err != nil {
		return nil, err
	}
	waiting, err := t.memoryMiB()
	return figures{"fill_per_s": filled["msgs_per_s"], "filling_mib": peak, "waiting_mib": waiting}, err
}

func waitingAndRestart(ctx context.Context, t *trial) (figures, error) {
	count := t.scaled(5_000_000)
	config := t.filling(count, 64)
	measured, err := t.fill(ctx, config, count)
	if err != nil {
		return nil, err
	}
	if err := t.kill(ctx, 0, 1, 2); err != nil {
		return nil, err
	}
	began := time.Now()
	restart, trying := errgroup.WithContext(ctx)
	restart.Go(func() error { return t.revive(ctx) })
	restart.Go(func() error {
		var body []byte
		err := retry(trying, 20*time.Millisecond, func() (err error) {
			body, err = t.firstDelivery(trying, config.Queue(0))
			measured["first_delivery_ms"] = milliseconds(time.Since(began))
			return err
		})
		if err == nil && (len(body) != config.Size || generator.ReadStamp(body).Sequence != 0) {
			err = errors.New("the first delivery after the restart is not the first message")
		}
		return err
	})
	if err := restart.Wait(); err != nil {
		return nil, err
	}
	return measured, t.awaitDepth(ctx, config.Queue(0), count)
}

// firstDelivery consumes one message, and lets it go back.
func (t *trial) firstDelivery(ctx context.Context, queue string) ([]byte, error) {
	ch, err := t.channel(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer ch.Hangup()
	if err := ch.Qos(1, 0, false); err != nil {
		return nil, err
	}
	deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	if delivery, ok := <-deliveries; ok {
		return delivery.Body, nil
	}
	return nil, errors.New("the consumer was closed or cancelled")
}

func waitingTenfold(ctx context.Context, t *trial) (figures, error) {
	count := t.scaled(5_000_000)
	first, err := t.fill(ctx, t.filling(count, 64), count)
	if err != nil {
		return nil, err
	}
	measured, err := t.fill(ctx, t.filling(9*count, 64), 10*count)
	if err != nil {
		return nil, err
	}
	measured["waiting_5m_mib"] = first["waiting_mib"]
	measured["growth_pct"] = percentOver(measured["waiting_mib"], first["waiting_mib"])
	return measured, nil
}

// waitingMixed has many publishers that each wait for every confirm.
func waitingMixed(ctx context.Context, t *trial) (figures, error) {
	const publishers = 200
	config := t.filling(t.scaled(1_000_000/publishers), 64)
	config.Publishers, config.Confirm, config.TTL, config.Priorities = publishers, 1, time.Hour, 9
	return t.fill(ctx, config, int(config.Count)*publishers)
}

// neverAck opens 10,000 consumers at once on a backlog of 1.6 GB.
func neverAck(ctx context.Context, t *trial) (figures, error) {
	const connections = 10
	config := t.filling(t.scaled(400_000), 4096)
	var took time.Duration
	peak, err := t.peakMiB(func() error {
		if _, err := generator.Measure(ctx, config); err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		conns := make([]*client.Raw, connections)
		var subscribe []byte
		for i := range conns {
			var err error
			if conns[i], subscribe, err = openChannels(ctx, t.urls()[i%len(t.members)], config.Queue(0), t.scaled(1000)); err != nil {
				return err
			}
		}
		began := time.Now()
		err := takeAll(conns, subscribe, int(config.Count), cancel)
		took = time.Since(began)
		return err
	})
	return figures{"node_peak_mib": peak, "handed_out_ms": milliseconds(took)}, err
}

// openChannels also returns the frames that start a consumer on every channel.
func openChannels(ctx context.Context, url, queue string, channels int) (conn *client.Raw, subscribe []byte, err error) {
	const noWait = uint8(1 << 3)
	conn, err = client.Dial(ctx, url, nil, client.FrameMax)
	for channel := uint16(1); int(channel) <= channels && err == nil; channel++ {
		if channel > 1 {
			_, err = conn.Call(channel, client.ChannelOpen, "")
		}
		subscribe = append(subscribe, client.Method(channel, client.BasicConsume, uint16(0), queue, "c", noWait, client.Table{})...)
	}
	return conn, subscribe, err
}

// takeAll reads until each of count one-frame messages has come once. hangUp cuts the connections.
func takeAll(conns []*client.Raw, subscribe []byte, count int, hangUp func()) error {
	seen := make([]atomic.Bool, count)
	var got atomic.Int64
	results := make(chan error, len(conns))
	for _, conn := range conns {
		go func() {
			err := conn.Send(subscribe)
			for err == nil {
				var kind byte
				var body []byte
				if kind, body, err = conn.Next(); err != nil || kind != client.FrameBody {
					continue
				}
				if n := generator.ReadStamp(body).Sequence; n >= int64(count) || seen[n].Swap(true) {
					err = fmt.Errorf("message %d came twice, or was never sent", n)
				} else if got.Add(1) == int64(count) {
					break
				}
			}
			results <- err
		}()
	}
	err := <-results // The others fail only because of the hang-up.
	hangUp()
	for range conns[1:] {
		<-results //nolint:errcheck // See above.
	}
	if err != nil {
		return fmt.Errorf("after %d of %d messages: %w", got.Load(), count, err)
	}
	return nil
}

// massExpiry measures another queue's latency from the moment that a million
// messages expire until all are dead letters.
func massExpiry(ctx context.Context, t *trial) (figures, error) {
	count := t.scaled(1_000_000)
	doomed, graves, probe := t.filling(count, 64), t.load(), t.load()
	graves.Name, probe.Name = t.name+"-dead", t.name+"-probe"
	// Queue i is declared on node i, so the probes meet every leader.
	probe.Queues, probe.Size, probe.Rate, probe.AckEvery = len(t.members), 256, 300, 1
	doomed.QueueArgs = generator.DeadLetterArguments(graves.Queue(0))
	if err := graves.Declare(ctx); err != nil {
		return nil, err
	}
	slowestFill := map[string]int{roost: 125_000, rabbitMQ: 4000}[t.broker] // Messages a second.
	doomed.ExpireAt = time.Now().Add(3*time.Second + time.Duration(count)*time.Second/time.Duration(slowestFill))
	if _, err := generator.Measure(ctx, doomed); err != nil {
		return nil, err
	}
	ch, err := t.channel(ctx, 0)
	if err != nil {
		return nil, err
	}
	load, err := generator.Start(ctx, probe)
	if err != nil {
		return nil, err
	}
	defer load.Stop()
	if err := pause(ctx, time.Until(doomed.ExpireAt)); err != nil {
		return nil, err
	}
	var dead int
	var counting error
	moved := load.For(0)
	measured, err := load.Window(func() bool {
		dead, counting = depth(ch, graves.Queue(0))
		return counting != nil || dead >= count && moved()
	})
	if err := errors.Join(err, counting); err != nil {
		return nil, fmt.Errorf("with %d of %d dead letters: %w", dead, count, err)
	}
	measured["expiry_ms"] = milliseconds(time.Since(doomed.ExpireAt))
	return measured, errors.Join(load.Finish(ctx), t.awaitDepth(ctx, graves.Queue(0), count), t.awaitDepth(ctx, doomed.Queue(0), 0))
}

const diskGoalMB = 500

// diskReclaim passes 5 GB through a queue whose first message stays unacked.
// The nodes then have 30 s to get under the goal.
func diskReclaim(ctx context.Context, t *trial) (figures, error) {
	const size = 16 << 10
	if _, err := generator.Measure(ctx, t.filling(1, 64)); err != nil {
		return nil, err
	}
	config := t.load()
	config.Keep, config.Size, config.Count = true, size, int64(t.scaled(5_000_000_000/size))
	config.Confirm, config.Prefetch, config.AckEvery, config.Lead = 500, 500, 50, 2000
	holder, err := t.channel(ctx, 0)
	if err != nil {
		return nil, err
	}
	old, ok, err := holder.Get(config.Queue(0), false)
	if !ok {
		return nil, errors.Join(errors.New("could not take the old message"), err)
	}
	measured, err := generator.Measure(ctx, config)
	if err != nil {
		return nil, err
	}
	for end := time.Now().Add(30 * time.Second); ; {
		if err := pause(ctx, max(t.rest, 100*time.Millisecond)); err != nil {
			return nil, err
		}
		if measured["disk_mb"] = t.diskMB(); measured["disk_mb"] <= diskGoalMB || time.Now().After(end) {
			break
		}
	}
	if err := errors.Join(old.Nack(false, true), t.awaitDepth(ctx, config.Queue(0), 1)); err != nil {
		return nil, err
	}
	body, err := t.firstDelivery(ctx, config.Queue(0))
	if err == nil && !bytes.Equal(body, old.Body) {
		err = errors.New("the old message came back changed")
	}
	return measured, err
}
