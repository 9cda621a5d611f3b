package admin

import (
	"errors"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// defaultExchange stands in paths for the exchange whose name is empty.
const defaultExchange = "amq.default"

type exchangeInfo struct {
	definitions.Exchange
	Policy string `json:"policy,omitempty"`
}

func describeExchange(x *catalog.Exchange) exchangeInfo {
	return exchangeInfo{definitions.ExchangeOf(x), x.Policy}
}

func (r *request) exchangeName(wildcard string) string {
	if name := r.name(wildcard); name != defaultExchange {
		return name
	}
	return ""
}

func (r *request) exchange() *catalog.Exchange {
	return r.view.Exchange(r.name("vhost"), r.exchangeName("exchange"))
}

func (a *api) listExchanges(r *request) (any, error) {
	return list(r, inVhosts(r, r.view.ExchangesIn), func(x *catalog.Exchange) string { return x.Name }, describeExchange)
}

func (a *api) getExchange(r *request) (any, error) { return show(r.exchange(), describeExchange) }

func (a *api) putExchange(r *request) (any, error) {
	body := struct {
		Type       string
		Durable    loose[bool]
		AutoDelete loose[bool] `json:"auto_delete"`
		Internal   loose[bool]
		Arguments  definitions.Arguments
	}{Durable: loose[bool]{true}}
	name := r.exchangeName("exchange")
	if err := errors.Join(r.may(catalog.Configure, "exchange", name), r.decode(&body)); err != nil {
		return nil, err
	}
	if body.Type == "" {
		return nil, badRequest(`"type" is missing`)
	}
	if err := r.mayForward("exchange", name, body.Arguments["alternate-exchange"]); err != nil {
		return nil, err
	}
	return a.write(r, catalog.DeclareExchange{
		Vhost: r.name("vhost"), Name: name, Type: body.Type,
		Durable: body.Durable.value, AutoDelete: body.AutoDelete.value, Internal: body.Internal.value, Args: field.Table(body.Arguments),
	})
}

func (a *api) deleteExchange(r *request) (any, error) {
	name := r.exchangeName("exchange")
	ifUnused, err := r.flag("if-unused")
	if err := errors.Join(r.may(catalog.Configure, "exchange", name), err); err != nil {
		return nil, err
	}
	return remove(a, r, r.exchange(), catalog.DeleteExchange{Vhost: r.name("vhost"), Name: name, IfUnused: ifUnused})
}
