package amqp

import (
	"cmp"
	"context"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/cluster/catalog"
)

func (ch *channel) exchangeMethod(ctx context.Context, m wire.Method) (err error) {
	var answer wire.Method
	var noWait bool
	switch m := m.(type) {
	case *wire.ExchangeDeclare:
		answer, noWait, err = &wire.ExchangeDeclareOK{}, m.NoWait, ch.declareExchange(ctx, m)
	case *wire.ExchangeDelete:
		answer, noWait, err = &wire.ExchangeDeleteOK{}, m.NoWait, ch.deleteExchange(ctx, m)
	case *wire.ExchangeBind:
		b := catalog.Binding{Source: m.Source, Destination: m.Destination, ToExchange: true, Key: m.Key, Args: m.Args}
		answer, noWait, err = &wire.ExchangeBindOK{}, m.NoWait, ch.bind(ctx, b, true)
	case *wire.ExchangeUnbind:
		b := catalog.Binding{Source: m.Source, Destination: m.Destination, ToExchange: true, Key: m.Key, Args: m.Args}
		answer, noWait, err = &wire.ExchangeUnbindOK{}, m.NoWait, ch.bind(ctx, b, false)
	default:
		err = unexpected(m)
	}
	if err != nil {
		return err
	}
	return ch.reply(noWait, answer)
}

func (ch *channel) write(ctx context.Context, c catalog.Command) error {
	_, err := ch.conn.server.broker.Write(ctx, c)
	return err
}

// permitDeclare checks a declare. outlet is the argument that names an exchange for what the queue or exchange passes on.
func (ch *channel) permitDeclare(kind, name string, outlet any) error {
	c := ch.conn.client
	err := c.Permit(catalog.Configure, kind, name)
	if exchange, set := outlet.(string); set {
		err = cmp.Or(err, c.Permit(catalog.Read, kind, name), c.Permit(catalog.Write, "exchange", exchange))
	}
	return err
}

func (ch *channel) declareExchange(ctx context.Context, m *wire.ExchangeDeclare) error {
	vhost := ch.conn.client.Vhost
	if m.Passive {
		if ch.conn.server.broker.View().Exchange(vhost, m.Exchange) == nil {
			return catalog.NoExchange(vhost, m.Exchange)
		}
		return nil
	}
	if err := ch.permitDeclare("exchange", m.Exchange, m.Args["alternate-exchange"]); err != nil {
		return err
	}
	return ch.write(ctx, catalog.DeclareExchange{
		Vhost: vhost, Name: m.Exchange, Type: m.Type, Durable: m.Durable, AutoDelete: m.AutoDelete, Internal: m.Internal, Args: m.Args,
	})
}

func (ch *channel) deleteExchange(ctx context.Context, m *wire.ExchangeDelete) error {
	c := ch.conn.client
	if err := c.Permit(catalog.Configure, "exchange", m.Exchange); err != nil {
		return err
	}
	return ch.write(ctx, catalog.DeleteExchange{Vhost: c.Vhost, Name: m.Exchange, IfUnused: m.IfUnused})
}

// bind adds a binding, or removes it.
func (ch *channel) bind(ctx context.Context, b catalog.Binding, add bool) (err error) {
	c, kind := ch.conn.client, "exchange"
	if b.Vhost = c.Vhost; !b.ToExchange {
		if kind = "queue"; b.Destination == "" && b.Key == "" {
			b.Key = ch.lastQueue
		}
		if b.Destination, err = ch.queueName(b.Destination); err != nil {
			return err
		}
	}
	err = cmp.Or(c.Permit(catalog.Write, kind, b.Destination), c.Permit(catalog.Read, "exchange", b.Source), c.PermitTopic(catalog.Read, b.Source, b.Key))
	switch {
	case err != nil:
		return err
	case add:
		return ch.write(ctx, catalog.Bind{Binding: b, Owner: c.Owner()})
	}
	return ch.write(ctx, catalog.Unbind{Binding: b, Owner: c.Owner()})
}
