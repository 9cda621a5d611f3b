package amqp

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch"
)

func (ch *channel) queueMethod(ctx context.Context, m wire.Method) error {
	switch m := m.(type) {
	case *wire.QueueDeclare:
		name, counts, err := ch.declareQueue(ctx, m)
		if err != nil {
			return err
		}
		ch.lastQueue = name
		return ch.reply(m.NoWait, &wire.QueueDeclareOK{Queue: name, Messages: count32(counts.Messages), Consumers: count32(counts.Consumers)})
	case *wire.QueueBind:
		if err := ch.bind(ctx, catalog.Binding{Source: m.Exchange, Destination: m.Queue, Key: m.Key, Args: m.Args}, true); err != nil {
			return err
		}
		return ch.reply(m.NoWait, &wire.QueueBindOK{})
	case *wire.QueueUnbind:
		if err := ch.bind(ctx, catalog.Binding{Source: m.Exchange, Destination: m.Queue, Key: m.Key, Args: m.Args}, false); err != nil {
			return err
		}
		return ch.reply(false, &wire.QueueUnbindOK{})
	case *wire.QueuePurge:
		return ch.purgeQueue(ctx, m)
	case *wire.QueueDelete:
		return ch.deleteQueue(ctx, m)
	}
	return unexpected(m)
}

// queueName reads an empty name as the last queue that the channel declared.
func (ch *channel) queueName(name string) (string, error) {
	switch {
	case name != "":
		return name, nil
	case ch.lastQueue == "":
		return "", catalog.Errorf(catalog.NotFound, "no previously declared queue")
	}
	return ch.lastQueue, nil
}

// findQueue returns a queue, or nil if there is none. It refuses one that is exclusive to another connection.
func (ch *channel) findQueue(name string) (*catalog.Queue, error) {
	c := ch.conn.client
	q := ch.conn.server.broker.View().Queue(c.Vhost, name)
	if q != nil {
		if err := q.CheckOwner(c.Owner()); err != nil {
			return nil, err
		}
	}
	return q, nil
}

// permittedQueue is findQueue for a method that needs access to the queue.
func (ch *channel) permittedQueue(name string, access catalog.Access) (q *catalog.Queue, fullName string, err error) {
	if name, err = ch.queueName(name); err == nil {
		err = ch.conn.client.Permit(access, "queue", name)
	}
	if err == nil {
		q, err = ch.findQueue(name)
	}
	return q, name, err
}

// useQueue is permittedQueue for a queue that must exist.
func (ch *channel) useQueue(name string, access catalog.Access) (*catalog.Queue, error) {
	q, name, err := ch.permittedQueue(name, access)
	if q == nil && err == nil {
		return nil, catalog.NoQueue(ch.conn.client.Vhost, name)
	}
	return q, err
}

func (ch *channel) declareQueue(ctx context.Context, m *wire.QueueDeclare) (name string, counts dispatch.Counts, err error) {
	c := ch.conn.client
	switch name = m.Queue; {
	case name == dispatch.ReplyToQueue || dispatch.IsReplyAddress(name) && c.ReplyConsumerExists(ctx, name):
		return name, dispatch.Counts{Consumers: 1}, nil
	case m.Passive || dispatch.IsReplyAddress(name):
		return ch.inspectQueue(ctx, name)
	case name == "":
		name = "amq.gen-" + rand.Text()
	}
	if err := ch.permitDeclare("queue", name, m.Args["x-dead-letter-exchange"]); err != nil {
		return "", counts, err
	}
	if q, err := ch.findQueue(name); err != nil {
		return "", counts, err
	} else if q == nil && strings.HasPrefix(m.Queue, "amq.") {
		return "", counts, catalog.Errorf(catalog.AccessRefused, "queue name '%s' contains reserved prefix 'amq.*'", name)
	}
	d := catalog.DeclareQueue{Vhost: c.Vhost, Name: name, Durable: m.Durable, AutoDelete: m.AutoDelete, Args: m.Args}
	if m.Exclusive {
		d.Owner = c.Owner()
	}
	counts, err = ch.DeclareQueue(ctx, d)
	return name, counts, err
}

func (ch *channel) inspectQueue(ctx context.Context, name string) (fullName string, counts dispatch.Counts, err error) {
	if name, err = ch.queueName(name); err != nil {
		return "", counts, err
	}
	q, err := ch.findQueue(name)
	if err != nil {
		return "", counts, err
	} else if q == nil {
		return "", counts, catalog.NoQueue(ch.conn.client.Vhost, name)
	}
	counts, err = ch.Inspect(ctx, q)
	return name, counts, err
}

func (ch *channel) purgeQueue(ctx context.Context, m *wire.QueuePurge) error {
	q, err := ch.useQueue(m.Queue, catalog.Read)
	if err != nil {
		return err
	}
	n, err := ch.PurgeQueue(ctx, q)
	if err != nil {
		return err
	}
	return ch.reply(m.NoWait, &wire.QueuePurgeOK{Messages: count32(n)})
}

func (ch *channel) deleteQueue(ctx context.Context, m *wire.QueueDelete) error {
	var n int64
	q, _, err := ch.permittedQueue(m.Queue, catalog.Configure)
	if q != nil {
		n, err = ch.DeleteQueue(ctx, q, m.IfUnused, m.IfEmpty)
	}
	if err != nil {
		return err
	}
	return ch.reply(m.NoWait, &wire.QueueDeleteOK{Messages: count32(n)})
}
