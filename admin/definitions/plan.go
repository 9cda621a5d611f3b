package definitions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// Plan is an import that has been checked and is ready to be written to the catalog.
type Plan struct {
	Batch       catalog.Batch
	Unsupported []string // a sentence for each thing that is left out or has no effect

	places []place // of each command
}

// Explain returns nil if the result of the plan's Batch is a success. Otherwise
// it returns the refusal, a *catalog.Error, wrapped with the item at fault.
func (p *Plan) Explain(result catalog.Result) error {
	switch {
	case result.Err == nil:
		return nil
	case result.Item < len(p.places):
		return fmt.Errorf("%s: %w", p.places[result.Item], result.Err)
	}
	return result.Err
}

// Plan turns the document into one Batch and tries it on v. If vhost is not
// empty, the policies, exchanges, queues and bindings all go into that vhost,
// whichever they name, and nothing else is imported. pick is called once for
// each queue that v lacks, and chooses its group.
func (d *Document) Plan(v *catalog.View, vhost string, pick func() catalog.GroupID) (*Plan, error) {
	if vhost != "" && v.Vhost(vhost) == nil {
		return nil, catalog.Errorf(catalog.NotFound, "no vhost '%s'", vhost)
	}
	p := &planner{view: v, vhost: vhost, pick: pick, skipped: map[resource]bool{}}
	for _, key := range d.unknown {
		p.unsupported("%q is left out: Roost has no such section", key)
	}
	if vhost == "" {
		each(d.Vhosts, p.addVhost)
		each(d.Users, p.addUser)
		each(d.Permissions, p.addPermission)
		each(d.TopicPermissions, p.addTopicPermission)
		each(d.GlobalParameters, p.addGlobalParameter)
	} else if len(d.Vhosts)+len(d.Users)+len(d.Permissions)+len(d.TopicPermissions)+len(d.GlobalParameters) > 0 {
		p.unsupported("users, vhosts, permissions and global parameters are left out of an import into one vhost")
	}
	each(d.Parameters, p.addParameter)
	each(d.Policies, p.addPolicy) // before queues, so that each queue is resolved once
	each(d.Exchanges, p.addExchange)
	each(d.Queues, p.addQueue)
	each(d.Bindings, p.addBinding)
	if p.err != nil {
		return nil, p.err
	}
	if err := p.Explain(v.Try(p.Batch)); err != nil {
		return nil, err
	}
	plan := p.Plan
	return &plan, nil
}

func each[T any](items []T, add func(T)) {
	for _, item := range items {
		add(item)
	}
}

type planner struct {
	Plan
	view    *catalog.View
	vhost   string
	pick    func() catalog.GroupID
	skipped map[resource]bool // queues and exchanges whose bindings must be left out too
	err     error             // the first
}

type resource struct{ kind, name, vhost string }

func (r resource) String() string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", r.kind, r.name, r.vhost)
}

func (p *planner) add(at place, c catalog.Command) {
	p.Batch.Commands = append(p.Batch.Commands, c)
	p.places = append(p.places, at)
}

func (p *planner) fail(at place, reason string) {
	if p.err == nil {
		p.err = fmt.Errorf("%s: %s", at, reason)
	}
}

func (p *planner) unsupported(format string, a ...any) {
	p.Unsupported = append(p.Unsupported, fmt.Sprintf(format, a...))
}

func (p *planner) skip(r resource, reason string) {
	p.skipped[r] = true
	p.unsupported("%s is left out: %s", r, reason)
}

func (p *planner) vhostOf(at place, stated string) string {
	vhost := cmp.Or(p.vhost, stated)
	if vhost == "" {
		p.fail(at, `"vhost" is missing; to import one vhost's definitions, name the vhost to import into`)
	}
	return vhost
}

func (p *planner) addVhost(v Vhost) {
	c := catalog.PutVhost{
		Name: v.Name, Description: cmp.Or(v.Nested.Description, v.Description), Tags: v.Nested.Tags,
		DefaultQueueType: cmp.Or(v.Nested.DefaultQueueType, v.DefaultQueueType),
	}
	if len(c.Tags) == 0 {
		c.Tags = v.Tags
	}
	switch c.DefaultQueueType {
	case "undefined": // how RabbitMQ 3.13 and 4.0 export none
		c.DefaultQueueType = ""
	case streamType:
		c.DefaultQueueType = ""
		p.unsupported("vhost '%s' gets the default queue type classic: Roost has no streams", v.Name)
	}
	if !isEmpty(v.Limits) {
		p.unsupported("the limits of vhost '%s' are left out: Roost has no limits by vhost", v.Name)
	}
	p.add(v.place, c)
}

// md5HashLength is the length in base64 of the hashes made before RabbitMQ 3.6,
// whose exports name no algorithm.
const md5HashLength = 28

func (p *planner) addUser(u User) {
	c := catalog.PutUser{Name: u.Name, PasswordHash: u.PasswordHash, HashingAlgorithm: u.HashingAlgorithm, Tags: u.Tags}
	keepPassword := false
	switch {
	case u.Password != "" && u.PasswordHash != "":
		p.fail(u.place, `give "password" or "password_hash", not both`)
	case u.Password != "":
		c.PasswordHash, c.HashingAlgorithm = catalog.HashPassword(u.Password), catalog.SHA256
		// A new salt would make each repeat of the import a change.
		keepPassword = p.view.Authenticate(u.Name, u.Password) != nil
	case u.HashingAlgorithm == "rabbit_password_hashing_md5", u.HashingAlgorithm == "" && len(u.PasswordHash) == md5HashLength:
		c.PasswordHash, c.HashingAlgorithm, keepPassword = "", "", true
		p.unsupported("the password of user '%s' is left out: it is hashed with MD5, so set a new one", u.Name)
	}
	if old := p.view.User(u.Name); old != nil && keepPassword {
		c.PasswordHash, c.HashingAlgorithm = old.PasswordHash, old.HashingAlgorithm
	}
	if len(u.Limits) > 0 {
		p.unsupported("the limits of user '%s' are left out: Roost has no limits by user", u.Name)
	}
	p.add(u.place, c)
}

func (p *planner) addPermission(g Permission) {
	p.add(g.place, catalog.PutPermission{User: g.User, Vhost: g.Vhost, Configure: g.Configure, Write: g.Write, Read: g.Read})
}

func (p *planner) addTopicPermission(g TopicPermission) {
	p.add(g.place, catalog.PutTopicPermission{User: g.User, Vhost: g.Vhost, Exchange: g.Exchange, Write: g.Write, Read: g.Read})
}

func (p *planner) addGlobalParameter(g GlobalParameter) {
	// These two record the state of the cluster that made the export.
	if g.Name != "internal_cluster_id" && g.Name != "imported_definition_hash" {
		p.add(g.place, catalog.PutParameter{Name: g.Name, Value: g.Value})
	}
}

func (p *planner) addParameter(r Parameter) {
	p.unsupported("%s is left out: Roost has no %s", resource{"parameter", r.Name, cmp.Or(p.vhost, r.Vhost)}, r.Component)
}

func (p *planner) addPolicy(policy Policy) {
	if policy.Pattern == nil || policy.Definition == nil {
		p.fail(policy.place, `a policy needs a "pattern" and a "definition"`)
		return
	}
	c := catalog.PutPolicy{
		Vhost: p.vhostOf(policy.place, policy.Vhost), Name: policy.Name, Pattern: *policy.Pattern,
		ApplyTo: policy.ApplyTo, Priority: policy.Priority, Definition: field.Table{},
	}
	for _, key := range slices.Sorted(maps.Keys(policy.Definition)) {
		if catalog.KnownPolicyKey(key) {
			c.Definition[key] = policy.Definition[key]
		} else {
			p.unsupported("key '%s' of %s is left out: Roost has no such setting", key, resource{"policy", c.Name, c.Vhost})
		}
	}
	// Even with no key left, the policy keeps those of lower priority off what it matches.
	p.add(policy.place, c)
}

const (
	reservedPrefix = "amq."
	streamType     = "stream"
)

func (p *planner) addExchange(x Exchange) {
	r := resource{exchangeKind, x.Name, p.vhostOf(x.place, x.Vhost)}
	_, hashesProperty := x.Arguments["hash-property"]
	switch {
	case x.Type == "":
		p.fail(x.place, `"type" is missing`)
	case x.Name == "" || strings.HasPrefix(x.Name, reservedPrefix):
		// Every vhost has these already.
	case !catalog.KnownExchangeType(x.Type):
		p.skip(r, fmt.Sprintf("Roost has no exchange type '%s'", x.Type))
	case x.Type == catalog.ConsistentHash && hashesProperty:
		p.skip(r, "Roost hashes the routing key or a header, and has no hash-property")
	default:
		p.add(x.place, catalog.DeclareExchange{
			Vhost: r.vhost, Name: x.Name, Type: x.Type,
			Durable: x.Durable, AutoDelete: x.AutoDelete, Internal: x.Internal, Args: field.Table(x.Arguments),
		})
	}
}

func (p *planner) addQueue(q Queue) {
	r := resource{queueKind, q.Name, p.vhostOf(q.place, q.Vhost)}
	args := field.Table{}
	if q.Type != "" {
		args[catalog.QueueTypeArgument] = q.Type
	}
	maps.Copy(args, q.Arguments)
	switch kind := args[catalog.QueueTypeArgument]; {
	case kind == streamType, kind == "rabbit_mqtt_qos0_queue":
		p.skip(r, fmt.Sprintf("Roost has no queue type '%s'", kind))
		return
	case strings.HasPrefix(q.Name, reservedPrefix):
		p.skip(r, "only the broker gives names that start with amq.")
		return
	case kind == "undefined":
		delete(args, catalog.QueueTypeArgument)
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if strings.HasPrefix(name, "x-") && !catalog.KnownQueueArgument(name) {
			p.unsupported("argument '%s' of %s is kept, but has no effect", name, r)
		}
	}
	c := catalog.DeclareQueue{Vhost: r.vhost, Name: q.Name, Durable: q.Durable, AutoDelete: q.AutoDelete, Args: args}
	if old := p.view.Queue(r.vhost, q.Name); old != nil {
		c.Group = old.ID.Group() // in case it is deleted before the batch is written
	} else {
		c.Group = p.pick()
	}
	p.add(q.place, c)
}

func (p *planner) addBinding(b Binding) {
	vhost := p.vhostOf(b.place, b.Vhost)
	source, destination := resource{exchangeKind, b.Source, vhost}, resource{b.DestinationType, b.Destination, vhost}
	switch {
	case b.DestinationType != queueKind && b.DestinationType != exchangeKind:
		p.fail(b.place, `"destination_type" must be "queue" or "exchange"`)
	case b.Source == "" && b.DestinationType == queueKind && b.RoutingKey == b.Destination:
		// The default exchange has this binding already.
	case p.skipped[source], p.skipped[destination], strings.HasPrefix(b.Source, "amq.rabbitmq."):
		p.unsupported("the binding from exchange '%s' to %s is left out: Roost does not have both ends", b.Source, destination)
	default:
		p.add(b.place, catalog.Bind{Binding: catalog.Binding{
			Vhost: vhost, Source: b.Source, Destination: b.Destination, ToExchange: b.DestinationType == exchangeKind,
			Key: b.RoutingKey, Args: field.Table(b.Arguments),
		}})
	}
}
