package catalog

import (
	"fmt"
	"strings"

	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/cluster/catalog/internal/routing"
)

// The types of exchange.
const (
	Direct         = "direct"
	Fanout         = "fanout"
	Topic          = "topic"
	Headers        = "headers"
	ConsistentHash = "x-consistent-hash"
)

// FlowExchange is the exchange to which consumers publish window updates. The
// broker takes those itself, so it cannot be bound and routes nowhere.
const FlowExchange = "amq.flow"

const (
	reservedPrefix    = "amq."
	alternateExchange = "alternate-exchange"
	hashHeader        = "hash-header"
)

var predeclared = []struct{ name, kind string }{
	{"", Direct}, {"amq.direct", Direct}, {"amq.fanout", Fanout}, {FlowExchange, Direct},
	{"amq.headers", Headers}, {"amq.match", Headers}, {"amq.topic", Topic},
}

// Exchange is an exchange with its bindings as they were in one View.
type Exchange struct {
	Vhost, Name, Type             string
	Durable, AutoDelete, Internal bool
	Args                          field.Raw
	Policy                        string // the name of the policy that applies, or ""
	HasAlternate                  bool
	Alternate                     string // from the arguments, or else the policy

	routes   routing.Table
	bindings int // of which it is the source
}

// Predeclared reports whether the exchange comes with its vhost.
func (x *Exchange) Predeclared() bool {
	return x.Name == "" || strings.HasPrefix(x.Name, reservedPrefix)
}

// KnownExchangeType reports whether an exchange may be declared with this type.
func KnownExchangeType(kind string) bool { return emptyRoutes(kind, nil) != nil }

func emptyRoutes(kind string, args field.Raw) routing.Table {
	switch kind {
	case Direct:
		return routing.Direct{}
	case Fanout:
		return routing.Fanout{}
	case Topic:
		return routing.Topic{}
	case Headers:
		return routing.Headers{}
	case ConsistentHash:
		value, _ := args.Get(hashHeader)
		header, _ := value.(string)
		return routing.Hash{Header: header}
	}
	return nil
}

func newExchange(x Exchange) *Exchange {
	x.routes = emptyRoutes(x.Type, x.Args)
	return &x
}

// DeclareExchange adds an exchange, or checks that the existing one is equivalent.
type DeclareExchange struct {
	Vhost, Name, Type             string
	Durable, AutoDelete, Internal bool
	Args                          field.Table
}

func (c DeclareExchange) apply(t *transaction) *Error {
	if !KnownExchangeType(c.Type) {
		return Errorf(PreconditionFailed, "unknown exchange type '%s'", c.Type)
	}
	if c.Name == "" {
		return defaultExchangeRefused()
	}
	subject := resource{"exchange", c.Name, c.Vhost}
	args, raw, err := checkTable("argument table", c.Args)
	if err := firstError(t.checkVhost(c.Vhost), checkName("exchange", c.Name), err, c.checkArgs(subject, args)); err != nil {
		return err
	}
	if x := t.Exchange(c.Vhost, c.Name); x != nil {
		return firstError(
			sameProperty(subject, "type", c.Type, x.Type),
			sameProperty(subject, "durable", c.Durable, x.Durable),
			sameProperty(subject, "auto_delete", c.AutoDelete, x.AutoDelete),
			sameProperty(subject, "internal", c.Internal, x.Internal),
			sameArgument(subject, alternateExchange, args, x.Args))
	}
	if strings.HasPrefix(c.Name, reservedPrefix) {
		return Errorf(AccessRefused, "exchange name '%s' contains reserved prefix 'amq.*'", c.Name)
	}
	x := newExchange(Exchange{
		Vhost: c.Vhost, Name: c.Name, Type: c.Type,
		Durable: c.Durable, AutoDelete: c.AutoDelete, Internal: c.Internal, Args: raw,
	})
	t.resolveExchange(x)
	t.putExchange(x)
	t.result.Created = true
	return nil
}

func (c DeclareExchange) checkArgs(subject resource, args field.Table) *Error {
	names := []string{alternateExchange}
	if c.Type == ConsistentHash {
		if _, ok := args["hash-property"]; ok {
			return invalidArgument(subject, "hash-property", fmt.Errorf("not supported; use %s or the routing key", hashHeader))
		}
		names = append(names, hashHeader)
	}
	for _, name := range names {
		if value, ok := args[name]; ok {
			if _, err := asName(value); err != nil {
				return invalidArgument(subject, name, err)
			}
		}
	}
	return nil
}

// resolveExchange sets the policy and the alternate of x, which is not yet shared.
func (v *View) resolveExchange(x *Exchange) {
	alternate, stated := x.Args.Get(alternateExchange)
	x.Policy = ""
	if p := v.policyFor(x.Vhost, x.Name, ApplyToExchanges); p != nil && x.Name != "" && x.Name != FlowExchange {
		if x.Policy = p.Name; !stated {
			alternate = p.Definition[alternateExchange]
		}
	}
	// An empty name means none, where for dead letters it means the default exchange.
	x.Alternate, _ = alternate.(string)
	x.HasAlternate = x.Alternate != ""
}

func (t *transaction) putExchange(x *Exchange) {
	key := keyOf(x.Vhost, x.Name)
	t.exchanges = t.exchanges.With(key, x)
	t.store(exchangeRecord, key, x)
}

// DeleteExchange deletes an exchange, if it exists, with the bindings from and to it.
type DeleteExchange struct {
	Vhost, Name string
	IfUnused    bool // refuse if it is the source of a binding
}

func (c DeleteExchange) apply(t *transaction) *Error {
	subject := resource{"exchange", c.Name, c.Vhost}
	x := t.Exchange(c.Vhost, c.Name)
	switch {
	case c.Name == "":
		return defaultExchangeRefused()
	case strings.HasPrefix(c.Name, reservedPrefix):
		return Errorf(AccessRefused, "deletion of system %s not allowed", subject)
	case x != nil && c.IfUnused && x.bindings > 0:
		return Errorf(PreconditionFailed, "%s in use", subject)
	}
	t.deleteExchange(c.Vhost, c.Name)
	return nil
}

// deleteExchange also deletes the auto-delete exchanges that lose their last
// binding by it. Clients decide how long that chain is, so it does not recurse.
func (t *transaction) deleteExchange(vhost, name string) {
	for doomed := []string{name}; len(doomed) > 0; doomed = doomed[1:] {
		name, key := doomed[0], keyOf(vhost, doomed[0])
		if t.exchanges.Get(key) == nil {
			continue
		}
		t.exchanges = t.exchanges.Without(key)
		t.erase(exchangeRecord, key)
		for b := range t.BindingsFrom(vhost, name) {
			t.removeBinding(b)
		}
		for b := range t.BindingsTo(vhost, name, true) {
			if t.removeBinding(b) {
				doomed = append(doomed, b.Source)
			}
		}
	}
}

func defaultExchangeRefused() *Error {
	return Errorf(AccessRefused, "operation not permitted on the default exchange")
}
