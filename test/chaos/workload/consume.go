package workload

import (
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/chaos/history"
)

// consume keeps one channel after another on each set of queues, and at the end on the backlog too.
func (w *Workload) consume(s *session) error {
	closed := s.conn.NotifyClose(make(chan *amqp.Error, 1))
	var workers sync.WaitGroup
	work := func(queues []string) {
		for w.running.Err() == nil {
			if err := w.subscribe(s, queues); err != nil {
				s.fail(err)
				return
			}
		}
	}
	for _, queues := range channels {
		workers.Go(func() { work(queues) })
	}
	select {
	case <-w.feeding.Done():
		work([]string{backlog})
	case err := <-closed:
		s.fail(fmt.Errorf("the connection closed: %v", err))
	}
	workers.Wait()
	return nil
}

// subscription is one channel's consumers. Each has its queue's name for a tag.
type subscription struct {
	*Workload
	session  *session
	channel  *amqp.Channel
	number   int
	queues   []string
	limits   history.Limits
	held     []amqp.Delivery
	received map[string]int
}

// subscribe consumes under random limits for a few seconds, and closes the channel on whatever it then holds.
func (w *Workload) subscribe(s *session, queues []string) error {
	ch, err := s.conn.Channel()
	if err != nil {
		return err
	}
	sub := &subscription{Workload: w, session: s, channel: ch, number: w.number(), queues: queues, received: map[string]int{}}
	// Once publishing ends, channels start again with no limits, to drain quickly.
	until := w.running
	if w.feeding.Err() == nil {
		sub.limits, until = history.Limits{Prefetch: w.limit(), Shared: w.limit(), Window: w.limit()}, w.feeding
	}
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	arrivals, done := make(chan *amqp.Delivery), make(chan struct{})
	defer close(done)
	if err := sub.start(arrivals, done); err != nil {
		return err
	}
	var due <-chan time.Time
	for end := time.After(time.Second + w.upTo(15*time.Second)); ; {
		select {
		case d := <-arrivals:
			if d == nil {
				return closure(closed)
			}
			m, flaw := identify(d.Body)
			sub.record(history.Event{Kind: history.Deliver, Queue: d.ConsumerTag, Message: m, Tag: d.DeliveryTag, Marked: d.Redelivered, Text: flaw})
			sub.held = append(sub.held, *d)
			if sub.received[d.ConsumerTag]++; due == nil {
				due = time.After(sub.holdTime())
			}
			continue
		case <-due:
			if due, err = nil, sub.settle(); err != nil {
				return err
			}
			continue
		case <-end:
		case <-until.Done():
		}
		sub.record(history.Event{Kind: history.Close})
		return ch.Close()
	}
}

// limit picks a limit that is often reached, or none.
func (w *Workload) limit() int { return []int{0, 0, 0, 0, 1, 2, 4, 16}[w.intN(8)] }

func (s *subscription) record(e history.Event) {
	e.Channel = s.number
	s.session.record(e)
}

// start sends each delivery to arrivals, and nil when a consumer ends.
func (s *subscription) start(arrivals chan<- *amqp.Delivery, done <-chan struct{}) error {
	if err := s.channel.Qos(s.limits.Prefetch, 0, false); err != nil {
		return err
	}
	if err := s.channel.Qos(s.limits.Shared, 0, true); err != nil {
		return err
	}
	args := amqp.Table{}
	if s.limits.Window > 0 {
		args["x-window"] = s.limits.Window
	}
	for _, queue := range s.queues {
		s.record(history.Event{Kind: history.Consume, Queue: queue, Limits: s.limits})
		deliveries, err := s.channel.Consume(queue, queue, false, false, false, false, args)
		if err != nil {
			return err
		}
		pass := func(d *amqp.Delivery) {
			select {
			case arrivals <- d:
			case <-done:
			}
		}
		go func() {
			for d := range deliveries {
				pass(&d)
			}
			pass(nil)
		}()
	}
	return nil
}

// holdTime is mostly short, so that consumers keep up. Now and then it spans a failover.
func (s *subscription) holdTime() time.Duration {
	switch {
	case s.feeding.Err() != nil:
		return 0
	case len(s.queues) > 1 && s.intN(40) == 0:
		return s.upTo(3 * time.Second)
	case s.limits.Prefetch == 1 || s.limits.Shared == 1 || s.limits.Window == 1:
		return s.upTo(4 * time.Millisecond)
	}
	return s.upTo(30 * time.Millisecond)
}

// settle passes a verdict on all that is held, and reopens the windows.
func (s *subscription) settle() error {
	// One ack for many needs the deliveries in the order of their tags, which the library keeps only for each consumer.
	together, windows := len(s.queues) == 1 && s.intN(2) == 0, map[string]int{}
	var acked uint64
	for _, d := range s.held {
		verdict := s.verdict(Queues[d.ConsumerTag])
		s.record(history.Event{Kind: verdict, Tag: d.DeliveryTag})
		var err error
		switch windows[d.ConsumerTag] = s.received[d.ConsumerTag]; {
		case verdict != history.Ack:
			err = d.Nack(false, verdict == history.Requeue)
		case together:
			acked = d.DeliveryTag
		default:
			err = d.Ack(false)
		}
		if err != nil {
			return err
		}
	}
	if s.held = s.held[:0]; acked != 0 {
		if err := s.channel.Ack(acked, true); err != nil {
			return err
		}
	}
	if s.limits.Window == 0 {
		return nil
	}
	for queue, received := range windows {
		s.record(history.Event{Kind: history.Window, Queue: queue, Count: received + s.limits.Window})
		update := amqp.Publishing{Headers: amqp.Table{"received": received, "window": s.limits.Window}}
		if err := s.channel.Publish("amq.flow", queue, false, false, update); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscription) verdict(q history.Queue) history.Kind {
	switch chance := s.intN(100); {
	case s.feeding.Err() != nil:
	case chance < 5 && (!q.Ordered || s.limits.Prefetch == 1):
		return history.Requeue
	case chance < 50 && q.DeadLetters != "":
		return history.Reject
	}
	return history.Ack
}
