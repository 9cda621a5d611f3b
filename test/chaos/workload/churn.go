package workload

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/roostmq/roost/test/chaos/history"
)

// churn declares a new queue and, mostly, deletes it. After each answer it asks any node what it sees.
func (w *Workload) churn(s *session) error {
	queue := fmt.Sprintf("churn-%d", w.number())
	s.record(history.Event{Kind: history.Declare, Queue: queue})
	if err := declare(s.channel, queue); err != nil {
		return err
	}
	s.record(history.Event{Kind: history.Declared, Queue: queue})
	if w.probeAnyNode(queue); w.intN(5) == 0 {
		return nil
	}
	s.record(history.Event{Kind: history.Delete, Queue: queue})
	if _, err := s.channel.QueueDelete(queue, false, false, false); err != nil {
		return err
	}
	s.record(history.Event{Kind: history.Deleted, Queue: queue})
	w.probeAnyNode(queue)
	return nil
}

func (w *Workload) probeAnyNode(queue string) {
	if nodes := w.nodes(); len(nodes) > 0 {
		_ = w.visit(nodes[w.intN(len(nodes))], func(s *session) error { return s.probe(history.Probe, queue) })
	}
}

// audit has every node probe every queue that churn tried to declare.
func (w *Workload) audit(patience time.Duration) error {
	var audits errgroup.Group
	audits.SetLimit(8)
	for _, e := range w.log.Events() {
		if e.Kind != history.Declare {
			continue
		}
		// Each queue has its own patience, since there may be hundreds.
		audits.Go(func() error {
			if err := w.within(patience, func() {
				for _, node := range w.nodes() {
					_ = w.visit(node, func(s *session) error { return s.probe(history.Audit, e.Queue) })
				}
			}); err != nil {
				return fmt.Errorf("audit %s: %w", e.Queue, err)
			}
			return nil
		})
	}
	return audits.Wait()
}

func (s *session) probe(kind history.Kind, queue string) error {
	state, err := s.inspect(queue, kind == history.Audit)
	if err == nil {
		s.record(history.Event{Kind: kind, Queue: queue, Text: state})
	}
	return err
}

// inspect finds a queue absent if it is not found and takes no message, and whole if it is found and takes one.
// With get, it must also give a message back. That is only for the end, when no other client can be holding it.
func (s *session) inspect(queue string, get bool) (state string, err error) {
	ch := s.channel
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	if err := ch.Confirm(false); err != nil {
		return "", err
	}
	confirm, err := ch.PublishWithDeferredConfirm("", queue, true, false, amqp.Publishing{})
	if err != nil {
		return "", err
	}
	takes := confirm.Wait() && len(returns) == 0
	_, err = ch.QueueDeclarePassive(queue, true, false, false, false, nil)
	var refusal *amqp.Error
	switch found := err == nil; {
	case !found && (!errors.As(err, &refusal) || refusal.Code != amqp.NotFound):
		return "", err
	case found != takes:
		return fmt.Sprintf("found is %t, but taking messages is %t", found, takes), nil
	case !found:
		return history.Absent, nil
	case !get:
		return history.Whole, nil
	}
	if _, gives, err := ch.Get(queue, true); !gives {
		return "it took a message and gives none back", err
	}
	return history.Whole, nil
}
