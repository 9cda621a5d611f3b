package catalog

import (
	"cmp"
	"slices"
)

// Vhost is a namespace of exchanges, queues and policies.
type Vhost struct {
	Name, Description string
	Tags              []string
	DefaultQueueType  string // Classic or Quorum
	Created           uint64 // the index that made it, which tells it from an earlier one of its name
}

// PutVhost adds a vhost with its predeclared exchanges, or replaces its
// description, tags and default queue type. An empty type means Classic.
type PutVhost struct {
	Name, Description string
	Tags              []string
	DefaultQueueType  string
}

func (c PutVhost) apply(t *transaction) *Error {
	v := &Vhost{c.Name, c.Description, cloneList(c.Tags), cmp.Or(c.DefaultQueueType, Classic), t.index}
	if err := firstError(checkName("vhost", c.Name), checkSize("description", len(c.Description), MaxTextBytes), checkTags(c.Tags)); err != nil {
		return err
	}
	if err := checkQueueType(v.DefaultQueueType); err != nil {
		return Errorf(PreconditionFailed, "invalid default queue type for vhost '%s': %v", c.Name, err)
	}
	old := t.Vhost(c.Name)
	if old == nil {
		for _, x := range predeclared {
			t.putExchange(newExchange(Exchange{Vhost: c.Name, Name: x.name, Type: x.kind, Durable: true}))
		}
	} else if v.Created = old.Created; sameRecord(old, v) {
		return nil
	}
	t.vhosts = t.vhosts.With(v.Name, v)
	t.storeAccess(vhostRecord, v.Name, v)
	t.result.Created = old == nil
	return nil
}

// DeleteVhost deletes a vhost, if it exists, with all that is in it and all permissions on it.
type DeleteVhost struct{ Name string }

func (c DeleteVhost) apply(t *transaction) *Error {
	if t.Vhost(c.Name) == nil {
		return nil
	}
	for q := range t.QueuesIn(c.Name) {
		t.deleteQueue(q)
	}
	for x := range t.ExchangesIn(c.Name) {
		t.deleteExchange(x.Vhost, x.Name)
	}
	for p := range t.PoliciesIn(c.Name) {
		t.deletePolicy(p)
	}
	t.revokeVhost(c.Name)
	t.vhosts = t.vhosts.Without(c.Name)
	t.storeAccess(vhostRecord, c.Name, nil)
	return nil
}

func (v *View) checkVhost(name string) *Error {
	if v.Vhost(name) == nil {
		return Errorf(NotFound, "no vhost '%s'", name)
	}
	return nil
}

// cloneList gives nil for an empty list, as decoding does.
func cloneList(list []string) []string {
	if len(list) == 0 {
		return nil
	}
	return slices.Clone(list)
}
