package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/console"
)

const (
	sharedPrefetch = 6
	backlog        = 50
	shortestJob    = 40 * time.Millisecond
)

var jobQueues = [...]string{"mail", "reports", "thumbnails"}

// worker is one channel that consumes from several queues.
type worker struct {
	ch *amqp.Channel

	mu         sync.Mutex
	held, done [len(jobQueues)]int
	all, peak  int
}

func (t *tour) showSharedPrefetch(ctx context.Context) error {
	fmt.Printf(`
2. Three queues share one prefetch
A worker reads three full queues, each led by a different node, on one channel
with basic.qos(%d, global). It never holds more, and no queue is starved.

`, sharedPrefetch)
	for i, queue := range jobQueues {
		if err := fill(t.conns[i], queue); err != nil {
			return err
		}
	}
	ch, err := t.conns[0].Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	if err := ch.Qos(sharedPrefetch, 0, true); err != nil {
		return err
	}
	w := &worker{ch: ch}
	for i, queue := range jobQueues {
		deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		go func() {
			for d := range deliveries {
				go w.work(i, d)
			}
		}()
	}
	return watch(ctx, t.step, w.frame)
}

// fill declares a queue through the node that is to lead it.
func fill(conn *amqp.Connection, queue string) error {
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	_, err = ch.QueueDeclare(queue, true, false, false, false, nil)
	for i := 0; i < backlog && err == nil; i++ {
		err = ch.Publish("", queue, false, false, amqp.Publishing{Body: []byte("job")})
	}
	return err
}

func (w *worker) work(queue int, d amqp.Delivery) {
	w.mu.Lock()
	w.held[queue]++
	w.all++
	w.peak = max(w.peak, w.all)
	w.mu.Unlock()
	time.Sleep(shortestJob + rand.N(4*shortestJob))
	w.mu.Lock()
	w.held[queue]--
	w.all--
	w.done[queue]++
	w.mu.Unlock()
	// Another job keeps the queue full. Both calls fail once this part is over.
	_ = w.ch.Publish("", jobQueues[queue], false, false, amqp.Publishing{Body: d.Body})
	_ = d.Ack(false)
}

func (w *worker) frame() (string, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	table := console.NewTable("QUEUE", ">DONE", "HELD NOW")
	for i, queue := range jobQueues {
		table.Row(queue, w.done[i], strings.Repeat("●", w.held[i]))
	}
	return fmt.Sprintf("%sMost held at once: %d of %d\n", table, w.peak, sharedPrefetch),
		w.peak <= sharedPrefetch && !slices.Contains(w.done[:], 0)
}
