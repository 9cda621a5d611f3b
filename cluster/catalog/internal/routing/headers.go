package routing

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/cluster/catalog/internal/immutable"
)

// Headers matches a message's headers against the arguments of each binding in turn.
type Headers struct {
	rules immutable.Map[string, *headerRule]
}

type headerRule struct {
	target     Target
	matchAny   bool
	conditions []condition
}

type condition struct {
	name    string
	value   any // nil asks only that the header be present
	encoded field.Value
}

// With implements Table.
func (h Headers) With(b Binding) (Table, error) {
	mode, stated := b.Args["x-match"]
	if !stated {
		mode = "all"
	}
	name, _ := mode.(string)
	name, withX := strings.CutSuffix(name, "-with-x")
	if name != "all" && name != "any" {
		return nil, fmt.Errorf("invalid x-match value '%v'; expected all, any, all-with-x or any-with-x", mode)
	}
	rule := &headerRule{target: b.Target, matchAny: name == "any"}
	for header, value := range b.Args.Encode().All() {
		if header := string(header); header != "x-match" && (withX || !strings.HasPrefix(header, "x-")) {
			rule.conditions = append(rule.conditions, condition{header, value.Decode(), value})
		}
	}
	return Headers{h.rules.With(b.ID, rule)}, nil
}

// Without implements Table.
func (h Headers) Without(b Binding) Table { return Headers{h.rules.Without(b.ID)} }

// Match implements Table.
func (h Headers) Match(m *Matcher) {
	m.UsedHeaders = true
	h.rules.Scan(func(_ string, rule *headerRule) bool {
		if rule.matches(m.Headers) {
			m.Targets = append(m.Targets, rule.target)
		}
		return true
	})
}

func (r *headerRule) matches(headers field.Raw) bool {
	for i := range r.conditions {
		if r.conditions[i].holds(headers) == r.matchAny {
			return r.matchAny
		}
	}
	return !r.matchAny
}

func (c *condition) holds(headers field.Raw) bool {
	got, found := headers.Find(c.name)
	if !found {
		return false
	}
	if c.value == nil || bytes.Equal(got, c.encoded) {
		return true
	}
	if want, ok := field.Int(c.value); ok {
		n, ok := got.Int()
		return ok && n == want
	}
	switch c.value.(type) {
	case string, []byte:
		// Clients differ in which of the two they send, and only the type's letter tells them apart.
		return (got[0] == 'S' || got[0] == 'x') && bytes.Equal(got[1:], c.encoded[1:])
	case float32, float64, []any, field.Table:
		// Only these can be equal with different bytes, and only they cost an allocation.
		return field.Equal(got.Decode(), c.value)
	}
	return false
}
