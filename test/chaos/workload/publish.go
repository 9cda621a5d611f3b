package workload

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/chaos/history"
)

const maxUnconfirmed = 50

// publish sends bursts along each route in turn, until feeding ends and all are confirmed.
func (w *Workload) publish(s *session) error {
	ch, stream := s.channel, w.number()
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	confirms := ch.NotifyPublish(make(chan amqp.Confirmation, 2*maxUnconfirmed))
	returns := ch.NotifyReturn(make(chan amqp.Return, 2*maxUnconfirmed))
	if err := ch.Confirm(false); err != nil {
		return err
	}
	sent, confirmed, due := 0, 0, time.After(0)
	for turn := 0; w.feeding.Err() == nil || confirmed < sent; {
		select {
		case c, open := <-confirms:
			m := history.Message{Stream: stream, Seq: int(c.DeliveryTag)}
			switch {
			case !open:
				return closure(closed)
			case !c.Ack || len(returns) > 0:
				return fmt.Errorf("%v was nacked or returned", m)
			}
			s.record(history.Event{Kind: history.Confirm, Message: m})
			confirmed++
		case <-due:
			if due = time.After(w.upTo(160 * time.Millisecond)); w.feeding.Err() != nil || sent-confirmed >= maxUnconfirmed {
				continue
			}
			turn++
			route := routes[turn%len(routes)]
			for range 1 + w.intN(route.burst) {
				sent++
				m := history.Message{Stream: stream, Seq: sent}
				for _, queue := range route.queues {
					s.record(history.Event{Kind: history.Publish, Queue: queue, Message: m})
				}
				if err := ch.Publish(exchange, route.key, true, false, amqp.Publishing{Body: body(m)}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
