package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// What a policy may apply to.
const (
	ApplyToAll           = "all"
	ApplyToExchanges     = "exchanges"
	ApplyToQueues        = "queues"
	ApplyToClassicQueues = "classic_queues"
	ApplyToQuorumQueues  = "quorum_queues"
	ApplyToStreams       = "streams" // accepted, and applies to nothing
)

var applyToNames = []string{ApplyToAll, ApplyToExchanges, ApplyToQueues, ApplyToClassicQueues, ApplyToQuorumQueues, ApplyToStreams}

// Policy gives settings to the queues and exchanges whose names match a pattern.
// Only one policy applies to each: of those that match, the one with the highest
// priority, and then the first by name.
type Policy struct {
	Vhost, Name, Pattern, ApplyTo string
	Priority                      int
	Definition                    field.Table

	pattern *pattern
}

func (p *Policy) compile() (err *Error) {
	p.pattern, err = compilePattern("policy pattern", p.Pattern)
	return err
}

// covers takes as kind ApplyToExchanges or the ApplyTo of one type of queue.
func (p *Policy) covers(name, kind string) bool {
	applies := p.ApplyTo == kind || p.ApplyTo == ApplyToAll || (p.ApplyTo == ApplyToQueues && kind != ApplyToExchanges)
	return applies && p.pattern.matches(name)
}

func (v *View) policyFor(vhost, name, kind string) *Policy {
	var best *Policy
	for p := range v.PoliciesIn(vhost) {
		if (best == nil || p.Priority > best.Priority) && p.covers(name, kind) {
			best = p
		}
	}
	return best
}

// KnownPolicyKey reports whether a policy's definition may hold key.
func KnownPolicyKey(key string) bool { return policySetter(key) != nil }

func policySetter(key string) setter {
	if key == alternateExchange {
		return named(ignore)
	}
	for _, option := range queueOptions {
		if option.policy && option.policyKey() == key {
			return option.set
		}
	}
	return nil
}

// PutPolicy adds or replaces a Policy, and applies it to what exists. An empty
// ApplyTo means ApplyToAll. An empty Definition only keeps other policies off.
type PutPolicy struct {
	Vhost, Name, Pattern, ApplyTo string
	Priority                      int
	Definition                    field.Table
}

func (c PutPolicy) apply(t *transaction) *Error {
	definition, _, err := checkTable("policy definition", c.Definition)
	p := &Policy{
		Vhost: c.Vhost, Name: c.Name, Pattern: c.Pattern,
		ApplyTo: cmp.Or(c.ApplyTo, ApplyToAll), Priority: c.Priority, Definition: definition,
	}
	if err := firstError(t.checkVhost(c.Vhost), checkName("policy", c.Name), err, p.check(), p.compile()); err != nil {
		return err
	}
	old := t.Policy(c.Vhost, c.Name)
	if old != nil && sameRecord(old, p) {
		return nil
	}
	key := keyOf(c.Vhost, c.Name)
	t.policies = t.policies.With(key, p)
	t.store(policyRecord, key, p)
	t.reapply(p)
	t.result.Created = old == nil
	return nil
}

func (p *Policy) check() *Error {
	subject := resource{"policy", p.Name, p.Vhost}
	if !slices.Contains(applyToNames, p.ApplyTo) {
		return Errorf(PreconditionFailed, "invalid apply-to '%s' for %s: expected one of %s", p.ApplyTo, subject, strings.Join(applyToNames, ", "))
	}
	s := DefaultSettings()
	for _, key := range slices.Sorted(maps.Keys(p.Definition)) {
		set := policySetter(key)
		if set == nil {
			return Errorf(PreconditionFailed, "unsupported key '%s' in %s", key, subject)
		}
		if err := set(&s, p.Definition[key]); err != nil {
			return Errorf(PreconditionFailed, "invalid key '%s' in %s: %v", key, subject, err)
		}
	}
	return nil
}

// DeletePolicy deletes a policy, if it exists. What it applied to falls to the next policy, or none.
type DeletePolicy struct{ Vhost, Name string }

func (c DeletePolicy) apply(t *transaction) *Error {
	if p := t.Policy(c.Vhost, c.Name); p != nil {
		t.deletePolicy(p)
		t.reapply(p)
	}
	return nil
}

func (t *transaction) deletePolicy(p *Policy) {
	key := keyOf(p.Vhost, p.Name)
	t.policies = t.policies.Without(key)
	t.erase(policyRecord, key)
}

// reapply resolves again all that p, which has changed, applied to or may apply to now.
func (t *transaction) reapply(p *Policy) {
	for old := range t.QueuesIn(p.Vhost) {
		if old.Policy == p.Name || p.covers(old.Name, old.Type+"_queues") {
			q := *old
			if t.resolveQueue(&q); q.Policy != old.Policy || q.Settings != old.Settings {
				t.putQueue(&q)
			}
		}
	}
	for old := range t.ExchangesIn(p.Vhost) {
		if old.Policy == p.Name || p.covers(old.Name, ApplyToExchanges) {
			x := *old
			if t.resolveExchange(&x); !sameRecord(old, &x) {
				t.putExchange(&x)
			}
		}
	}
}
