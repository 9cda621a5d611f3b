package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/load/client"
)

// workers is how many take jobs from a queue: two on each node.
const workers = 6

// jobMix gives the length of a job.
type jobMix func(*rand.Rand) time.Duration

var (
	slowJobs jobMix = func(*rand.Rand) time.Duration { return 50 * time.Millisecond }
	// unevenJobs are short, but for one in twenty.
	unevenJobs jobMix = func(random *rand.Rand) time.Duration {
		if random.IntN(20) == 0 {
			return 60 * time.Millisecond
		}
		return 2 * time.Millisecond
	}
)

// batch is the same on every run: enough jobs to keep the workers busy for length.
func (m jobMix) batch(length time.Duration) (jobs []time.Duration) {
	random := rand.New(rand.NewPCG(1, 2))
	for total := time.Duration(0); total < length*workers; total += jobs[len(jobs)-1] {
		jobs = append(jobs, m(random))
	}
	return jobs
}

func (m jobMix) rate(ctx context.Context, t *trial, prefetch int) (float64, error) {
	jobs := m.batch(t.length)
	took, _, err := t.work(ctx, jobs, prefetch)
	return float64(len(jobs)) / took.Seconds(), err
}

func slowJobsAgainstPerfect(ctx context.Context, t *trial) (figures, error) {
	measured := figures{}
	for name, prefetch := range map[string]int{"prefetch_1": 1, "unlimited": 0} {
		took, perfect, err := t.work(ctx, slowJobs.batch(t.length), prefetch)
		if err != nil {
			return nil, err
		}
		measured[name+"_over_perfect_pct"] = percentOver(took.Seconds(), perfect.Seconds())
	}
	return measured, nil
}

// finishedJob is a worker's report.
type finishedJob struct {
	index int
	busy  time.Duration
	err   error
}

// work publishes jobs to waiting workers, who sleep for each. It returns the time
// until the last was done, and the time of a perfect schedule: the workers' real
// sleeps, shared out evenly.
func (t *trial) work(ctx context.Context, jobs []time.Duration, prefetch int) (took, perfect time.Duration, err error) {
	config := t.load()
	if err := config.Declare(ctx); err != nil {
		return 0, 0, err
	}
	shift, endShift := context.WithCancel(ctx)
	var staff sync.WaitGroup
	defer staff.Wait()
	defer endShift()
	finished := make(chan finishedJob)
	for i := range workers {
		deliveries, err := t.hire(shift, i, config.Queue(0), prefetch)
		if err != nil {
			return 0, 0, err
		}
		staff.Go(func() { doJobs(shift, jobs, deliveries, finished) })
	}
	publisher, err := t.channel(shift, 0)
	if err != nil {
		return 0, 0, err
	}
	began := time.Now()
	staff.Go(func() {
		if err := publishJobs(shift, publisher, config.Queue(0), len(jobs)); err != nil {
			tell(shift, finished, finishedJob{err: err})
		}
	})
	done := make([]bool, len(jobs))
	for n := range jobs {
		select {
		case job := <-finished:
			if job.err != nil {
				return 0, 0, job.err
			}
			if done[job.index] {
				return 0, 0, fmt.Errorf("job %d was delivered twice", job.index)
			}
			done[job.index], perfect = true, perfect+job.busy/workers
		case <-ctx.Done():
			return 0, 0, fmt.Errorf("%d of %d jobs were done", n, len(jobs))
		}
	}
	took = time.Since(began)
	endShift()
	return took, perfect, config.Delete(ctx)
}

func (t *trial) hire(ctx context.Context, node int, queue string, prefetch int) (<-chan amqp.Delivery, error) {
	ch, err := t.channel(ctx, node)
	if err != nil {
		return nil, err
	}
	args := amqp.Table{}
	if prefetch == autoPrefetch {
		args["x-prefetch"] = "auto"
	} else if err := ch.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return ch.Consume(queue, "", false, false, false, false, args)
}

func publishJobs(ctx context.Context, ch *client.Channel, queue string, n int) error {
	for i := range n {
		job := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(strconv.Itoa(i))}
		if err := ch.PublishWithContext(ctx, "", queue, false, false, job); err != nil {
			return err
		}
	}
	return nil
}

func doJobs(ctx context.Context, jobs []time.Duration, deliveries <-chan amqp.Delivery, finished chan<- finishedJob) {
	for delivery := range deliveries {
		index, err := strconv.Atoi(string(delivery.Body))
		if err != nil || index < 0 || index >= len(jobs) {
			tell(ctx, finished, finishedJob{err: fmt.Errorf("%q is not a job that was published", delivery.Body)})
			return
		}
		began := time.Now()
		if pause(ctx, jobs[index]) != nil {
			return
		}
		busy := time.Since(began)
		tell(ctx, finished, finishedJob{index, busy, delivery.Ack(false)})
	}
	tell(ctx, finished, finishedJob{err: errors.New("a worker was closed or cancelled")})
}

func tell(ctx context.Context, finished chan<- finishedJob, job finishedJob) {
	select {
	case finished <- job:
	case <-ctx.Done():
	}
}
