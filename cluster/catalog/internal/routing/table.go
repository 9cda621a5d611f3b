package routing

import (
	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/cluster/catalog/internal/immutable"
)

// Target is where a binding leads: a queue if Queue is not 0, else an exchange.
type Target struct {
	Queue uint64
	Name  string
}

// Binding is one entry of a Table.
type Binding struct {
	ID     string // unique within the table
	Key    string
	Args   field.Table
	Target Target
}

// Table holds the bindings of one exchange.
type Table interface {
	// With returns the table with b, or an error if b means nothing to this type of exchange.
	With(b Binding) (Table, error)
	// Without returns the table without b, which must be in it.
	Without(b Binding) Table
	// Match appends to m.Targets, perhaps naming a target more than once.
	Match(m *Matcher)
}

// Matcher holds one message, its matches, and scratch space that is reused.
type Matcher struct {
	Keys    []string // the routing key, then the CC and BCC keys
	Headers field.Raw

	Targets     []Target
	UsedHeaders bool // set by a table whose answer depends on Headers

	active, next []*topicNode
	hashes       Set[*topicNode]
}

// targets maps binding ids to where they lead.
type targets = immutable.Map[string, Target]

func (m *Matcher) addAll(all targets) {
	all.Scan(func(_ string, t Target) bool {
		m.Targets = append(m.Targets, t)
		return true
	})
}

// Fanout matches every binding.
type Fanout struct{ all targets }

// With implements Table.
func (f Fanout) With(b Binding) (Table, error) { return Fanout{f.all.With(b.ID, b.Target)}, nil }

// Without implements Table.
func (f Fanout) Without(b Binding) Table { return Fanout{f.all.Without(b.ID)} }

// Match implements Table.
func (f Fanout) Match(m *Matcher) { m.addAll(f.all) }

// Direct matches the bindings whose key is one of the message's.
type Direct struct {
	byKey immutable.Map[string, targets]
}

// With implements Table.
func (d Direct) With(b Binding) (Table, error) {
	return Direct{d.byKey.With(b.Key, d.byKey.Get(b.Key).With(b.ID, b.Target))}, nil
}

// Without implements Table.
func (d Direct) Without(b Binding) Table {
	if rest := d.byKey.Get(b.Key).Without(b.ID); rest.Len() > 0 {
		return Direct{d.byKey.With(b.Key, rest)}
	}
	return Direct{d.byKey.Without(b.Key)}
}

// Match implements Table.
func (d Direct) Match(m *Matcher) {
	for _, key := range m.Keys {
		m.addAll(d.byKey.Get(key))
	}
}
