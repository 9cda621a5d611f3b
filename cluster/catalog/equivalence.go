package catalog

import (
	"fmt"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// A resource names a queue, exchange or policy in the text of an error.
type resource struct{ kind, name, vhost string }

func (r resource) String() string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", r.kind, r.name, r.vhost)
}

// NoQueue returns the 404 for a queue that does not exist.
func NoQueue(vhost, name string) *Error {
	return Errorf(NotFound, "no %s", resource{"queue", name, vhost})
}

// NoExchange returns the 404 for an exchange that does not exist.
func NoExchange(vhost, name string) *Error {
	return Errorf(NotFound, "no %s", resource{"exchange", name, vhost})
}

func invalidArgument(subject resource, name string, reason error) *Error {
	return Errorf(PreconditionFailed, "invalid arg '%s' for %s: %v", name, subject, reason)
}

func inequivalent(subject resource, name, received, current string) *Error {
	return Errorf(PreconditionFailed, "inequivalent arg '%s' for %s: received %s but current is %s", name, subject, received, current)
}

func sameProperty[T comparable](subject resource, name string, received, current T) *Error {
	if received == current {
		return nil
	}
	return inequivalent(subject, name, fmt.Sprintf("'%v'", received), fmt.Sprintf("'%v'", current))
}

func sameArgument(subject resource, name string, received field.Table, current field.Raw) *Error {
	got, stated := received[name]
	have, stored := current.Get(name)
	switch {
	case stated && !stored:
		return inequivalent(subject, name, describe(got), "none")
	case stored && !stated:
		return inequivalent(subject, name, "none", describe(have))
	case stated && !field.Equal(got, have):
		return inequivalent(subject, name, fmt.Sprintf("'%v'", got), fmt.Sprintf("'%v'", have))
	}
	return nil
}

func describe(value any) string {
	return fmt.Sprintf("the value '%v' of type '%s'", value, typeName(value))
}

// typeName returns RabbitMQ's name for the type of a field.
func typeName(value any) string {
	switch value.(type) {
	case bool:
		return "bool"
	case int8:
		return "byte"
	case uint8:
		return "unsignedbyte"
	case int16:
		return "short"
	case uint16:
		return "unsignedshort"
	case int32:
		return "signedint"
	case uint32:
		return "unsignedint"
	case int64:
		return "long"
	case float32:
		return "float"
	case float64:
		return "double"
	case field.Decimal:
		return "decimal"
	case string:
		return "longstr"
	case []byte:
		return "binary"
	case []any:
		return "array"
	case field.Timestamp:
		return "timestamp"
	case field.Table:
		return "table"
	}
	return "void"
}
