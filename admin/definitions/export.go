package definitions

import (
	"iter"
	"maps"
	"strings"

	"github.com/roostmq/roost/cluster/catalog"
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
	s.Users = describeAll(v.Users(), UserOf)
	s.Vhosts = describeAll(v.Vhosts(), func(vhost *catalog.Vhost) Vhost {
		return Vhost{Name: vhost.Name, Metadata: Metadata{Description: vhost.Description, Tags: vhost.Tags}, Nested: MetadataOf(vhost)}
	})
	s.Permissions = describeAll(v.Permissions(), PermissionOf)
	s.TopicPermissions = describeAll(v.TopicPermissions(), TopicPermissionOf)
	s.GlobalParameters = describeAll(v.Parameters(), GlobalParameterOf)
}

// describeAll never returns nil, which would leave the section out.
func describeAll[Record, Item any](records iter.Seq[Record], describe func(Record) Item) []Item {
	items := []Item{}
	for record := range records {
		items = append(items, describe(record))
	}
	return items
}

// exportVhost adds what is in a vhost, with label as each item's "vhost".
func (s *Sections) exportVhost(v *catalog.View, vhost, label string) {
	for p := range v.PoliciesIn(vhost) {
		item := PolicyOf(p)
		item.Vhost = label
		s.Policies = append(s.Policies, item)
	}
	for q := range v.QueuesIn(vhost) {
		if exportable(q) {
			args := Arguments{catalog.QueueTypeArgument: q.Type}
			maps.Copy(args, ArgumentsOf(q.Args))
			s.Queues = append(s.Queues, Queue{Name: q.Name, Vhost: label, Durable: q.Durable, AutoDelete: q.AutoDelete, Arguments: args})
		}
	}
	for x := range v.ExchangesIn(vhost) {
		if !x.Predeclared() {
			item := ExchangeOf(x)
			item.Vhost = label
			s.Exchanges = append(s.Exchanges, item)
		}
	}
	for b := range v.BindingsIn(vhost) {
		if b.ToExchange || exportable(v.Queue(vhost, b.Destination)) {
			item := BindingOf(b)
			item.Vhost = label
			s.Bindings = append(s.Bindings, item)
		}
	}
}

func exportable(q *catalog.Queue) bool {
	return !q.Exclusive() && !strings.HasPrefix(q.Name, reservedPrefix)
}
