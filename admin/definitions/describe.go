package definitions

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// UserOf describes a user, with their password's hash.
func UserOf(u *catalog.User) User {
	return User{Name: u.Name, PasswordHash: u.PasswordHash, HashingAlgorithm: u.HashingAlgorithm, Tags: u.Tags}
}

// MetadataOf describes a vhost.
func MetadataOf(v *catalog.Vhost) Metadata {
	return Metadata{Description: v.Description, Tags: v.Tags, DefaultQueueType: v.DefaultQueueType}
}

// PermissionOf describes a permission.
func PermissionOf(p *catalog.Permission) Permission {
	return Permission{User: p.User, Vhost: p.Vhost, Configure: p.Configure, Write: p.Write, Read: p.Read}
}

// TopicPermissionOf describes a topic permission.
func TopicPermissionOf(p *catalog.TopicPermission) TopicPermission {
	return TopicPermission{User: p.User, Vhost: p.Vhost, Exchange: p.Exchange, Write: p.Write, Read: p.Read}
}

// GlobalParameterOf describes a global parameter.
func GlobalParameterOf(p *catalog.Parameter) GlobalParameter {
	return GlobalParameter{Name: p.Name, Value: p.Value}
}

// PolicyOf describes a policy.
func PolicyOf(p *catalog.Policy) Policy {
	return Policy{Vhost: p.Vhost, Name: p.Name, Pattern: new(p.Pattern), ApplyTo: p.ApplyTo, Definition: Arguments(p.Definition), Priority: p.Priority}
}

// ExchangeOf describes an exchange.
func ExchangeOf(x *catalog.Exchange) Exchange {
	return Exchange{
		Name: x.Name, Vhost: x.Vhost, Type: x.Type, Durable: x.Durable, AutoDelete: x.AutoDelete, Internal: x.Internal, Arguments: ArgumentsOf(x.Args),
	}
}

// BindingOf describes a binding.
func BindingOf(b *catalog.Binding) Binding {
	kind := queueKind
	if b.ToExchange {
		kind = exchangeKind
	}
	return Binding{Source: b.Source, Vhost: b.Vhost, Destination: b.Destination, DestinationType: kind, RoutingKey: b.Key, Arguments: Arguments(b.Args)}
}

// ArgumentsOf decodes a table that was checked on its way into the broker.
func ArgumentsOf(raw field.Raw) Arguments {
	table, _ := raw.Decode()
	return Arguments(table)
}
