package catalog

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
)

// A recordKind is the first byte of a stored record's key. The rest of the key
// only makes it unique: the value holds every field. The numbers are part of
// the disk format, and put each kind after those that it refers to.
type recordKind byte

const (
	metaRecord            recordKind = 10
	nodeRecord            recordKind = 20
	groupRecord           recordKind = 30
	serialRecord          recordKind = 40
	parameterRecord       recordKind = 50
	vhostRecord           recordKind = 60
	userRecord            recordKind = 70
	permissionRecord      recordKind = 80
	topicPermissionRecord recordKind = 90
	policyRecord          recordKind = 100
	exchangeRecord        recordKind = 110
	queueRecord           recordKind = 120
	bindingRecord         recordKind = 130
)

// meta is the record of the catalog's counters.
type meta struct {
	lastGroup                GroupID
	seeded                   bool
	queuesIndex, accessIndex uint64
}

// serial is the record of the last queue serial that a group gave out.
type serial struct {
	group GroupID
	last  uint64
}

// Flush reports, in key order, the records that were set or deleted since the
// last Flush. The callbacks may keep their arguments.
func (s *State) Flush(set func(k, v []byte), del func(k []byte)) {
	for _, key := range slices.Sorted(maps.Keys(s.dirty)) {
		if record := s.dirty[key]; record != nil {
			set([]byte(key), appendMessage(nil, record))
		} else {
			del([]byte(key))
		}
	}
	s.dirty = map[string]message{}
}

// Load rebuilds the catalog at index from all its flushed records, which must
// come in key order. It keeps neither keys nor values.
func Load(index uint64, records iter.Seq2[[]byte, []byte]) (*State, error) {
	s := NewState()
	s.view.index = index
	for key, value := range records {
		if len(key) == 0 {
			return nil, errors.New("load catalog: a record has an empty key")
		}
		if err := s.load(recordKind(key[0]), value); err != nil {
			return nil, fmt.Errorf("load catalog record %q: %w", key, err)
		}
	}
	return s, nil
}

// load changes the view in place, which is safe because no one has seen it yet.
func (s *State) load(kind recordKind, value []byte) error {
	v := s.view
	switch kind {
	case metaRecord:
		return parseMessage(value, &v.meta)
	case nodeRecord:
		return restore(value, func(n *Node) *Error {
			v.nodes = v.nodes.With(n.ID, n)
			return nil
		})
	case groupRecord:
		return restore(value, func(g *Group) *Error {
			v.groups = v.groups.With(g.ID, g)
			return nil
		})
	case serialRecord:
		return restore(value, func(r *serial) *Error {
			v.serials = v.serials.With(r.group, r.last)
			return nil
		})
	case parameterRecord:
		return restore(value, func(p *Parameter) *Error {
			v.parameters = v.parameters.With(p.Name, p)
			return nil
		})
	case vhostRecord:
		return restore(value, func(vhost *Vhost) *Error {
			v.vhosts = v.vhosts.With(vhost.Name, vhost)
			return nil
		})
	case userRecord:
		return restore(value, func(u *User) *Error {
			v.users = v.users.With(u.Name, u)
			return u.checkHash()
		})
	case permissionRecord:
		return restore(value, func(p *Permission) *Error {
			v.permissions = v.permissions.With(keyOf(p.User, p.Vhost), p)
			return p.compile()
		})
	case topicPermissionRecord:
		return restore(value, func(p *TopicPermission) *Error {
			v.topicPermissions = v.topicPermissions.With(keyOf(p.User, p.Vhost, p.Exchange), p)
			return p.compile()
		})
	case policyRecord:
		return restore(value, func(p *Policy) *Error {
			v.policies = v.policies.With(keyOf(p.Vhost, p.Name), p)
			return p.compile()
		})
	case exchangeRecord:
		return restore(value, func(x *Exchange) *Error {
			if !KnownExchangeType(x.Type) {
				return Errorf(InternalError, "unknown exchange type '%s'", x.Type)
			}
			v.exchanges = v.exchanges.With(keyOf(x.Vhost, x.Name), newExchange(*x))
			return nil
		})
	case queueRecord:
		return restore(value, s.loadQueue)
	case bindingRecord:
		return restore(value, func(b *Binding) *Error { return v.indexBinding(b.sourceKey(), b) })
	}
	return errors.New("unknown kind of record: a newer version of Roost may have written it")
}

func (s *State) loadQueue(q *Queue) *Error {
	v := s.view
	vhost := v.Vhost(q.Vhost)
	if vhost == nil || q.Settings == nil {
		return Errorf(InternalError, "queue '%s' lacks its vhost or its settings", q.Name)
	}
	q.Vhost, q.Settings = vhost.Name, s.settings.share(*q.Settings)
	v.indexQueue(q)
	v.counts = v.counts.With(q.ID.Group(), v.QueueCount(q.ID.Group())+1)
	return nil
}

func restore[T any, P messageOf[T]](value []byte, index func(*T) *Error) error {
	record := new(T)
	if err := parseMessage(value, P(record)); err != nil {
		return err
	}
	if err := index(record); err != nil {
		return err
	}
	return nil
}
