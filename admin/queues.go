package admin

import (
	"errors"
	"strings"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

func (r *request) queue() *catalog.Queue { return r.view.Queue(r.name("vhost"), r.name("queue")) }

// usableQueue returns the path's queue, if a channel of the user's could use it that way.
func (r *request) usableQueue(access catalog.Access) (*catalog.Queue, error) {
	q := r.queue()
	if q == nil {
		return nil, errNotFound
	}
	if err := r.may(access, "queue", q.Name); err != nil {
		return nil, err
	}
	if err := q.CheckOwner(catalog.Owner{}); err != nil {
		return nil, err
	}
	return q, nil
}

func (a *api) getQueue(r *request) (any, error) {
	q := r.queue()
	if q == nil {
		return nil, errNotFound
	}
	age, err := r.history()
	if err != nil {
		return nil, err
	}
	live := a.survey.Queues(r.Context(), []catalog.QueueID{q.ID}, survey.Detail{History: age, Seats: true})
	r.lacks(live.Missing)
	consumers := []consumerInfo{}
	if figures := live.Of(q.ID); figures == nil || figures.Status.Consumers > 0 {
		found := consumersOf(r, a.connections(r, survey.Filter{Queue: q.ID}))
		seats := seatsOf(live, []catalog.QueueID{q.ID})
		for _, c := range found {
			if c.queue.ID == q.ID {
				consumers = append(consumers, seats.describe(c))
			}
		}
	}
	return struct {
		queueInfo
		Settings  map[string]any `json:"settings"`
		Consumers []consumerInfo `json:"consumer_details"`
	}{a.queueDescriber(r, live, true)(q), describeSettings(q.Settings), consumers}, nil
}

func (a *api) putQueue(r *request) (any, error) {
	body := struct {
		Durable    loose[bool]
		AutoDelete loose[bool] `json:"auto_delete"`
		Exclusive  loose[bool]
		Arguments  definitions.Arguments
	}{Durable: loose[bool]{true}}
	name := r.name("queue")
	if err := errors.Join(r.may(catalog.Configure, "queue", name), r.decode(&body)); err != nil {
		return nil, err
	}
	switch {
	case body.Exclusive.value:
		return nil, badRequest("Only an AMQP connection can own an exclusive queue")
	case strings.HasPrefix(name, "amq.") && r.queue() == nil:
		return nil, catalog.Errorf(catalog.AccessRefused, "queue name '%s' contains reserved prefix 'amq.*'", name)
	}
	if err := r.mayForward("queue", name, body.Arguments["x-dead-letter-exchange"]); err != nil {
		return nil, err
	}
	_, created, err := a.Broker.DeclareQueue(r.Context(), catalog.DeclareQueue{
		Vhost: r.name("vhost"), Name: name, Durable: body.Durable.value, AutoDelete: body.AutoDelete.value, Args: field.Table(body.Arguments),
	})
	return stored(created), err
}

// mayForward keeps a dead-letter or alternate exchange from being a way round the write permission.
func (r *request) mayForward(kind, name string, target any) error {
	exchange, ok := target.(string)
	if !ok {
		return nil
	}
	return errors.Join(r.may(catalog.Read, kind, name), r.may(catalog.Write, "exchange", exchange))
}

func (a *api) deleteQueue(r *request) (any, error) {
	q, err := r.usableQueue(catalog.Configure)
	ifUnused, unusedErr := r.flag("if-unused")
	ifEmpty, emptyErr := r.flag("if-empty")
	if err := errors.Join(err, unusedErr, emptyErr); err != nil {
		return nil, err
	}
	_, err = a.Broker.DeleteQueue(r.Context(), q, ifUnused, ifEmpty)
	return noContent, err
}

func (a *api) purgeQueue(r *request) (any, error) {
	q, err := r.usableQueue(catalog.Read)
	if err != nil {
		return nil, err
	}
	_, err = a.Broker.PurgeQueue(r.Context(), q)
	return noContent, err
}
