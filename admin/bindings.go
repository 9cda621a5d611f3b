package admin

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

type bindingInfo struct {
	definitions.Binding
	PropertiesKey string `json:"properties_key"`
}

func describeBinding(b *catalog.Binding) bindingInfo {
	return bindingInfo{definitions.BindingOf(b), propertiesKey(b)}
}

// propertiesKey tells apart the bindings between two ends. As in RabbitMQ, it is
// the escaped routing key, then "~" and a digest if there are arguments.
func propertiesKey(b *catalog.Binding) string {
	key := strings.ReplaceAll(url.QueryEscape(b.Key), "~", "%7E")
	if len(b.Args) == 0 {
		return cmp.Or(key, "~")
	}
	// JSON sorts the names and hides the widths of numbers, which do not tell bindings apart.
	encoded, _ := json.Marshal(definitions.Arguments(b.Args))
	sum := sha256.Sum256(encoded)
	return key + "~" + base64.RawURLEncoding.EncodeToString(sum[:9])
}

func listOfBindings(r *request, bindings []*catalog.Binding) (any, error) {
	return list(r, bindings, func(b *catalog.Binding) string { return b.Destination }, describeBinding)
}

func implicitBinding(q *catalog.Queue) *catalog.Binding {
	return &catalog.Binding{Vhost: q.Vhost, Destination: q.Name, Key: q.Name}
}

func implicitBindings(view *catalog.View, vhost string) (bindings []*catalog.Binding) {
	for q := range view.QueuesIn(vhost) {
		bindings = append(bindings, implicitBinding(q))
	}
	return bindings
}

func (a *api) listBindings(r *request) (any, error) {
	return listOfBindings(r, inVhosts(r, func(vhost string) iter.Seq[*catalog.Binding] {
		return slices.Values(slices.AppendSeq(implicitBindings(r.view, vhost), r.view.BindingsIn(vhost)))
	}))
}

func bindingsToQueue(view *catalog.View, q *catalog.Queue) []*catalog.Binding {
	return slices.AppendSeq([]*catalog.Binding{implicitBinding(q)}, view.BindingsTo(q.Vhost, q.Name, false))
}

func (a *api) listQueueBindings(r *request) (any, error) {
	q := r.queue()
	if q == nil {
		return nil, errNotFound
	}
	return listOfBindings(r, bindingsToQueue(r.view, q))
}

func (a *api) listBindingsFrom(r *request) (any, error) {
	switch x := r.exchange(); {
	case x == nil:
		return nil, errNotFound
	case x.Name == "":
		return listOfBindings(r, implicitBindings(r.view, x.Vhost))
	default:
		return listOfBindings(r, slices.Collect(r.view.BindingsFrom(x.Vhost, x.Name)))
	}
}

func (a *api) listBindingsTo(r *request) (any, error) {
	x := r.exchange()
	if x == nil {
		return nil, errNotFound
	}
	return listOfBindings(r, slices.Collect(r.view.BindingsTo(x.Vhost, x.Name, true)))
}

// ends returns a binding that has the path's two ends.
func (r *request) ends() (catalog.Binding, error) {
	ends := catalog.Binding{Vhost: r.name("vhost"), Source: r.exchangeName("exchange")}
	switch r.name("kind") {
	case "q":
		ends.Destination = r.name("destination")
	case "e":
		ends.ToExchange, ends.Destination = true, r.exchangeName("destination")
	default:
		return ends, errNotFound
	}
	return ends, nil
}

// between returns the bindings that exist between the path's two ends.
func (r *request) between() (found []*catalog.Binding, err error) {
	ends, err := r.ends()
	if err != nil {
		return nil, err
	}
	if ends.ToExchange {
		found = slices.Collect(r.view.BindingsTo(ends.Vhost, ends.Destination, true))
	} else if q := r.view.Queue(ends.Vhost, ends.Destination); q != nil {
		found = bindingsToQueue(r.view, q)
	}
	return slices.DeleteFunc(found, func(b *catalog.Binding) bool { return b.Source != ends.Source }), nil
}

func (a *api) listBindingsBetween(r *request) (any, error) {
	between, err := r.between()
	if err != nil {
		return nil, err
	}
	return listOfBindings(r, between)
}

// binding returns the one that the path names, or nil.
func (r *request) binding() *catalog.Binding {
	between, _ := r.between()
	key := r.name("key")
	if i := slices.IndexFunc(between, func(b *catalog.Binding) bool { return propertiesKey(b) == key }); i >= 0 {
		return between[i]
	}
	// Tools that never list bindings give the routing key itself.
	if i := slices.IndexFunc(between, func(b *catalog.Binding) bool { return b.Key == key && len(b.Args) == 0 }); i >= 0 {
		return between[i]
	}
	return nil
}

func (a *api) getBinding(r *request) (any, error) { return show(r.binding(), describeBinding) }

func (r *request) mayBind(b *catalog.Binding) error {
	kind := definitions.BindingOf(b).DestinationType
	if err := errors.Join(r.may(catalog.Write, kind, b.Destination), r.may(catalog.Read, "exchange", b.Source)); err != nil {
		return err
	}
	if !r.view.PermitsTopic(r.user.Name, b.Vhost, b.Source, catalog.Read, b.Key) {
		return notAuthorised(fmt.Sprintf("read access to topic '%s' in exchange '%s' in vhost '%s' refused for user '%s'", b.Key, b.Source, b.Vhost, r.user.Name))
	}
	return nil
}

func (a *api) bind(r *request) (any, error) {
	var body struct {
		RoutingKey string `json:"routing_key"`
		Arguments  definitions.Arguments
	}
	b, err := r.ends()
	if err := errors.Join(err, r.decode(&body)); err != nil {
		return nil, err
	}
	b.Key, b.Args = body.RoutingKey, field.Table(body.Arguments)
	if err := r.mayBind(&b); err != nil {
		return nil, err
	}
	if _, err := a.write(r, catalog.Bind{Binding: b}); err != nil {
		return nil, err
	}
	// It is relative, as RabbitMQ's is. Terraform reads the key from its last part.
	r.header.Set("Location", strings.ReplaceAll(url.PathEscape(b.Destination), ":", "%3A")+"/"+url.PathEscape(propertiesKey(&b)))
	return stored(true), nil
}

func (a *api) unbind(r *request) (any, error) {
	b := r.binding()
	if b == nil {
		return nil, errNotFound
	}
	if err := r.mayBind(b); err != nil {
		return nil, err
	}
	return a.write(r, catalog.Unbind{Binding: *b})
}
