package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// A fixture is a catalog with the vhost "/", the user "u", and a serving node with one group.
type fixture struct {
	*State
	t     testing.TB
	owner Owner
}

const testGroup GroupID = 2 // the node's local group takes the first id

func newFixture(t testing.TB) *fixture {
	f := &fixture{State: NewState(), t: t}
	f.do(PutVhost{Name: "/"}, PutUser{Name: "u"}, PutNode{ID: 1, Name: "a"}, AddGroup{Home: 1, Members: []NodeID{1}}, BeginSession{1})
	f.owner = Owner{f.View().Node(1).Session(), 7}
	return f
}

// apply sends c through its encoding, as the cluster does.
func (f *fixture) apply(c Command) Result {
	f.t.Helper()
	decoded, err := Decode(Encode(c))
	if err != nil {
		f.t.Fatalf("%+v: %v", c, err)
	}
	return f.Apply(f.View().Index()+1, decoded)
}

func (f *fixture) do(commands ...Command) (last Result) {
	f.t.Helper()
	for _, c := range commands {
		if last = f.apply(c); last.Err != nil {
			f.t.Fatalf("%T%+v: %v", c, c, last.Err)
		}
	}
	return last
}

func (f *fixture) refused(c Command, code uint16, text string) {
	f.t.Helper()
	before := *f.View()
	err := f.apply(c).Err
	if err == nil || err.Code != code || !strings.Contains(err.Text, text) {
		f.t.Errorf("%.200v: got %#v, want %d with %q", c, err, code, text)
	}
	if before.index++; before != *f.View() {
		f.t.Errorf("%.200v changed the catalog", c)
	}
}

func queue(name string, args field.Table) DeclareQueue {
	return DeclareQueue{Vhost: "/", Name: name, Durable: true, Args: args, Group: testGroup}
}

func exchange(name, kind string, args field.Table) DeclareExchange {
	return DeclareExchange{Vhost: "/", Name: name, Type: kind, Durable: true, Args: args}
}

func bind(source, queue, key string, args field.Table) Bind {
	return Bind{Binding: Binding{Vhost: "/", Source: source, Destination: queue, Key: key, Args: args}}
}

func link(source, destination, key string) Bind {
	return Bind{Binding: Binding{Vhost: "/", Source: source, Destination: destination, ToExchange: true, Key: key}}
}

func policy(name, pattern string, priority int, definition field.Table) PutPolicy {
	return PutPolicy{Vhost: "/", Name: name, Pattern: pattern, Priority: priority, Definition: definition}
}

func (f *fixture) queues(names ...string) {
	for _, name := range names {
		f.do(queue(name, nil))
	}
}

// route returns the names of the queues that a message reaches, sorted and joined by spaces.
func route(v *View, from, key string, headers field.Table, extraKeys ...string) string {
	queues, _ := new(Router).Route(v, v.Exchange("/", from), []byte(key), extraKeys, headers.Encode())
	var names []string
	for _, q := range queues {
		names = append(names, q.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func want[T comparable](t testing.TB, what string, got, expected T) {
	t.Helper()
	if got != expected {
		t.Errorf("%s: got %+v, want %+v", what, got, expected)
	}
}
