package definitions

import (
	"maps"
	"strings"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// RabbitMQVersion is the release of RabbitMQ whose format an export follows.
// RabbitMQ reads it on import to tell how passwords were hashed.
const RabbitMQVersion = "4.2.5"

// Exported is a definitions file, ready for encoding/json.
type Exported struct {
	RabbitVersion   string `json:"rabbit_version"`
	RabbitMQVersion string `json:"rabbitmq_version"`
	ProductName     string `json:"product_name"`
	ProductVersion  string `json:"product_version"`
	Format          string `json:"rabbitmq_definition_format"`
	OriginalVhost   string `json:"original_vhost_name,omitempty"`
	Sections
}

// Export returns the definitions of one vhost, or of the whole cluster if vhost
// is empty. version is Roost's. Exclusive and server-named queues are left out,
// with their bindings. JSON cannot hold a name that is not UTF-8: encoding one
// replaces its invalid bytes.
func Export(v *catalog.View, vhost, version string) *Exported {
	e := &Exported{
		RabbitVersion: RabbitMQVersion, RabbitMQVersion: RabbitMQVersion, ProductName: "Roost", ProductVersion: version,
		Format: "single_virtual_host", OriginalVhost: vhost,
		Sections: Sections{Parameters: []Parameter{}, Policies: []Policy{}, Queues: []Queue{}, Exchanges: []Exchange{}, Bindings: []Binding{}},
	}
	if vhost != "" {
		e.exportVhost(v, vhost, "")
		return e
	}
	e.Format = "cluster"
	e.exportGlobals(v)
	for vhost := range v.Vhosts() {
		e.exportVhost(v, vhost.Name, vhost.Name)
	}
	return e
}

func (s *Sections) exportGlobals(v *catalog.View) {
	s.Users, s.Vhosts, s.GlobalParameters = []User{}, []Vhost{}, []GlobalParameter{}
	s.Permissions, s.TopicPermissions = []Permission{}, []TopicPermission{}
	for u := range v.Users() {
		s.Users = append(s.Users, User{Name: u.Name, PasswordHash: u.PasswordHash, HashingAlgorithm: u.HashingAlgorithm, Tags: u.Tags})
	}
	for vhost := range v.Vhosts() {
		s.Vhosts = append(s.Vhosts, Vhost{
			Name:     vhost.Name,
			Metadata: Metadata{Description: vhost.Description, Tags: vhost.Tags},
			Nested:   Metadata{vhost.Description, vhost.Tags, vhost.DefaultQueueType},
		})
	}
	for p := range v.Permissions() {
		s.Permissions = append(s.Permissions, Permission{User: p.User, Vhost: p.Vhost, Configure: p.Configure, Write: p.Write, Read: p.Read})
	}
	for p := range v.TopicPermissions() {
		s.TopicPermissions = append(s.TopicPermissions, TopicPermission{User: p.User, Vhost: p.Vhost, Exchange: p.Exchange, Write: p.Write, Read: p.Read})
	}
	for p := range v.Parameters() {
		s.GlobalParameters = append(s.GlobalParameters, GlobalParameter{Name: p.Name, Value: p.Value})
	}
}

// exportVhost adds what is in a vhost, with label as each item's "vhost".
func (s *Sections) exportVhost(v *catalog.View, vhost, label string) {
	for p := range v.PoliciesIn(vhost) {
		s.Policies = append(s.Policies, Policy{
			Vhost: label, Name: p.Name, Pattern: new(p.Pattern), ApplyTo: p.ApplyTo, Definition: Arguments(p.Definition), Priority: p.Priority,
		})
	}
	for q := range v.QueuesIn(vhost) {
		if exportable(q) {
			args := Arguments{catalog.QueueTypeArgument: q.Type}
			maps.Copy(args, decode(q.Args))
			s.Queues = append(s.Queues, Queue{Name: q.Name, Vhost: label, Durable: q.Durable, AutoDelete: q.AutoDelete, Arguments: args})
		}
	}
	for x := range v.ExchangesIn(vhost) {
		if !x.Predeclared() {
			s.Exchanges = append(s.Exchanges, Exchange{
				Name: x.Name, Vhost: label, Type: x.Type, Durable: x.Durable, AutoDelete: x.AutoDelete, Internal: x.Internal, Arguments: decode(x.Args),
			})
		}
	}
	for b := range v.BindingsIn(vhost) {
		kind := queueKind
		if b.ToExchange {
			kind = exchangeKind
		} else if !exportable(v.Queue(vhost, b.Destination)) {
			continue
		}
		s.Bindings = append(s.Bindings, Binding{
			Source: b.Source, Vhost: label, Destination: b.Destination, DestinationType: kind, RoutingKey: b.Key, Arguments: Arguments(b.Args),
		})
	}
}

func exportable(q *catalog.Queue) bool {
	return !q.Exclusive() && !strings.HasPrefix(q.Name, reservedPrefix)
}

func decode(raw field.Raw) Arguments {
	table, _ := raw.Decode() // the catalog stores only valid tables
	return Arguments(table)
}
