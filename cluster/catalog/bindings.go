package catalog

import (
	"crypto/sha256"

	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/cluster/catalog/internal/routing"
)

// Binding leads from an exchange to a queue or to another exchange. All its
// fields together identify it, whatever widths the numbers in Args have.
type Binding struct {
	Vhost, Source, Destination string
	ToExchange                 bool
	Key                        string
	Args                       field.Table
}

func destinationKind(toExchange bool) string {
	if toExchange {
		return "e"
	}
	return "q"
}

func (b *Binding) sourceKey() string {
	return keyOf(b.Vhost, b.Source, destinationKind(b.ToExchange), b.Destination, b.Key, b.digest())
}

func (b *Binding) destinationKey() string {
	return keyOf(b.Vhost, destinationKind(b.ToExchange), b.Destination, b.Source, b.Key, b.digest())
}

// digest stands for the arguments in keys, which it keeps short.
func (b *Binding) digest() string {
	if len(b.Args) == 0 {
		return ""
	}
	sum := sha256.Sum256(widenTable(b.Args).Encode())
	return string(sum[:])
}

func widenTable(t field.Table) field.Table {
	wide := make(field.Table, len(t))
	for name, value := range t {
		wide[name] = widen(value)
	}
	return wide
}

func widen(value any) any {
	switch value := value.(type) {
	case field.Table:
		return widenTable(value)
	case []any:
		wide := make([]any, len(value))
		for i, item := range value {
			wide[i] = widen(item)
		}
		return wide
	case float32:
		return float64(value)
	}
	if n, ok := field.Int(value); ok {
		return n
	}
	return value
}

// checkEnds refuses the ends that no binding may have, and others' exclusive queues.
func (v *View) checkEnds(b *Binding, asker Owner) *Error {
	switch {
	case b.Source == "", b.ToExchange && b.Destination == "":
		return defaultExchangeRefused()
	case b.Source == FlowExchange, b.ToExchange && b.Destination == FlowExchange:
		return Errorf(AccessRefused, "exchange '%s' is reserved for window updates and cannot be bound", FlowExchange)
	}
	if q := v.Queue(b.Vhost, b.Destination); q != nil && !b.ToExchange && !asker.IsZero() {
		return q.CheckOwner(asker)
	}
	return nil
}

// Bind adds a binding, unless it exists.
type Bind struct {
	Binding
	// Owner is the connection that asks, which may not bind another's exclusive
	// queue. An operator's request leaves it zero, and may.
	Owner Owner
}

func (c Bind) apply(t *transaction) *Error {
	b := c.Binding
	var err *Error
	b.Args, _, err = checkTable("argument table", b.Args)
	if err := firstError(t.checkEnds(&b, c.Owner), checkSize("binding key", len(b.Key), MaxNameBytes), err); err != nil {
		return err
	}
	key := b.sourceKey()
	if t.bySource.Get(key) != nil {
		return nil
	}
	if err := t.indexBinding(key, &b); err != nil {
		return err
	}
	t.store(bindingRecord, key, &b)
	t.result.Created = true
	return nil
}

// indexBinding adds b, whose sourceKey is key, to both indexes and to its source's routes.
func (v *View) indexBinding(key string, b *Binding) *Error {
	source := v.Exchange(b.Vhost, b.Source)
	if source == nil {
		return NoExchange(b.Vhost, b.Source)
	}
	target := routing.Target{Name: b.Destination}
	if b.ToExchange {
		if v.Exchange(b.Vhost, b.Destination) == nil {
			return NoExchange(b.Vhost, b.Destination)
		}
	} else if q := v.Queue(b.Vhost, b.Destination); q != nil {
		target.Queue = uint64(q.ID)
	} else {
		return NoQueue(b.Vhost, b.Destination)
	}
	routes, err := source.routes.With(routing.Binding{ID: key, Key: b.Key, Args: b.Args, Target: target})
	if err != nil {
		return Errorf(PreconditionFailed, "invalid binding to %s: %v", resource{"exchange", b.Source, b.Vhost}, err)
	}
	v.setRoutes(*source, routes, source.bindings+1)
	v.bySource = v.bySource.With(key, b)
	v.byDestination = v.byDestination.With(b.destinationKey(), b)
	return nil
}

// setRoutes leaves the exchange's record alone, since Load rebuilds routes from the bindings.
func (v *View) setRoutes(x Exchange, routes routing.Table, bindings int) {
	x.routes, x.bindings = routes, bindings
	v.exchanges = v.exchanges.With(keyOf(x.Vhost, x.Name), &x)
}

// Unbind removes a binding, if it exists, and with an auto-delete exchange's last one that exchange.
type Unbind struct {
	Binding
	Owner Owner // as in Bind
}

func (c Unbind) apply(t *transaction) *Error {
	if err := t.checkEnds(&c.Binding, c.Owner); err != nil {
		return err
	}
	if b := t.bySource.Get(c.sourceKey()); b != nil {
		t.unbind(b)
	}
	return nil
}

func (t *transaction) unbind(b *Binding) {
	if t.removeBinding(b) {
		t.deleteExchange(b.Vhost, b.Source)
	}
}

// removeBinding reports whether the source is now due to be auto-deleted.
func (t *transaction) removeBinding(b *Binding) (sourceDone bool) {
	key := b.sourceKey()
	t.bySource = t.bySource.Without(key)
	t.byDestination = t.byDestination.Without(b.destinationKey())
	t.erase(bindingRecord, key)
	source := t.Exchange(b.Vhost, b.Source)
	if source == nil { // it is being deleted
		return false
	}
	t.setRoutes(*source, source.routes.Without(routing.Binding{ID: key, Key: b.Key}), source.bindings-1)
	return source.AutoDelete && source.bindings == 1
}
