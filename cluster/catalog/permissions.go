package catalog

import (
	"cmp"
	"regexp"
	"strings"
)

// Access is a kind of use of a queue or an exchange.
type Access uint8

// The kinds of access.
const (
	Configure Access = iota
	Write
	Read
)

// String returns "configure", "write" or "read".
func (a Access) String() string { return enumName([]string{"configure", "write", "read"}, a) }

// Permission lets a user open a vhost, and use the queues and exchanges whose
// names match a pattern. An empty pattern matches no name. In a pattern,
// {username} and {vhost} stand for those names, taken literally.
type Permission struct {
	User, Vhost            string
	Configure, Write, Read string

	patterns [3]*pattern // by Access
}

// TopicPermission limits the routing keys with which a user may publish to
// (Write) and bind to (Read) one topic exchange. Its patterns are as in Permission.
type TopicPermission struct {
	User, Vhost, Exchange string
	Write, Read           string

	patterns [3]*pattern // by Access
}

func (p *Permission) compile() (err *Error) {
	p.patterns, err = compileAccess(p.User, p.Vhost, [3]string{p.Configure, p.Write, p.Read})
	return err
}

func (p *TopicPermission) compile() (err *Error) {
	p.patterns, err = compileAccess(p.User, p.Vhost, [3]string{Write: p.Write, Read: p.Read})
	return err
}

func compileAccess(user, vhost string, sources [3]string) (patterns [3]*pattern, err *Error) {
	variables := strings.NewReplacer("{username}", regexp.QuoteMeta(user), "{vhost}", regexp.QuoteMeta(vhost))
	for _, access := range []Access{Configure, Write, Read} {
		what := access.String() + " pattern"
		if err = checkSize(what, len(sources[access]), MaxTextBytes); err != nil {
			break
		}
		if patterns[access], err = compilePattern(what, variables.Replace(cmp.Or(sources[access], "^$"))); err != nil {
			break
		}
	}
	return patterns, err
}

// MayOpen reports whether a user may connect to a vhost.
func (v *View) MayOpen(user, vhost string) bool { return v.Permission(user, vhost) != nil }

// Permits reports whether a user may use the queue or exchange called resource.
// Patterns know the default exchange, "", as amq.default.
func (v *View) Permits(user, vhost string, access Access, resource string) bool {
	p := v.Permission(user, vhost)
	return p != nil && p.patterns[access].matches(cmp.Or(resource, "amq.default"))
}

// PermitsTopic reports whether a user may use a routing key with an exchange.
// Only a topic exchange on which the user has a topic permission limits keys.
func (v *View) PermitsTopic(user, vhost, exchange string, access Access, key string) bool {
	p := v.TopicPermission(user, vhost, exchange)
	if p == nil {
		return true
	}
	if x := v.Exchange(vhost, exchange); x != nil && x.Type != Topic {
		return true
	}
	return p.patterns[access].matches(key)
}

// PutPermission sets a user's Permission in a vhost.
type PutPermission struct {
	User, Vhost            string
	Configure, Write, Read string
}

func (c PutPermission) apply(t *transaction) *Error {
	p := &Permission{User: c.User, Vhost: c.Vhost, Configure: c.Configure, Write: c.Write, Read: c.Read}
	old := t.Permission(c.User, c.Vhost)
	if old != nil && sameRecord(old, p) {
		return nil
	}
	if err := t.checkGrantee(c.User, c.Vhost); err != nil {
		return err
	}
	if err := p.compile(); err != nil {
		return err
	}
	key := keyOf(c.User, c.Vhost)
	t.permissions = t.permissions.With(key, p)
	t.storeAccess(permissionRecord, key, p)
	t.result.Created = old == nil
	return nil
}

// DeletePermission deletes a user's Permission in a vhost, if there is one.
type DeletePermission struct{ User, Vhost string }

func (c DeletePermission) apply(t *transaction) *Error {
	if t.Permission(c.User, c.Vhost) != nil {
		t.deletePermission(keyOf(c.User, c.Vhost))
	}
	return nil
}

// PutTopicPermission sets a user's TopicPermission on an exchange, which need not exist.
type PutTopicPermission struct {
	User, Vhost, Exchange string
	Write, Read           string
}

func (c PutTopicPermission) apply(t *transaction) *Error {
	p := &TopicPermission{User: c.User, Vhost: c.Vhost, Exchange: c.Exchange, Write: c.Write, Read: c.Read}
	old := t.TopicPermission(c.User, c.Vhost, c.Exchange)
	if old != nil && sameRecord(old, p) {
		return nil
	}
	if err := firstError(t.checkGrantee(c.User, c.Vhost), checkSize("exchange name", len(c.Exchange), MaxNameBytes)); err != nil {
		return err
	}
	if err := p.compile(); err != nil {
		return err
	}
	key := keyOf(c.User, c.Vhost, c.Exchange)
	t.topicPermissions = t.topicPermissions.With(key, p)
	t.storeAccess(topicPermissionRecord, key, p)
	t.result.Created = old == nil
	return nil
}

// DeleteTopicPermission deletes a user's TopicPermission on an exchange, or,
// if Exchange is empty, all that they have in the vhost.
type DeleteTopicPermission struct{ User, Vhost, Exchange string }

func (c DeleteTopicPermission) apply(t *transaction) *Error {
	for p := range under(t.topicPermissions, c.User, c.Vhost) {
		if c.Exchange == "" || c.Exchange == p.Exchange {
			t.deleteTopicPermission(keyOf(p.User, p.Vhost, p.Exchange))
		}
	}
	return nil
}

func (v *View) checkGrantee(user, vhost string) *Error {
	if v.User(user) == nil {
		return Errorf(NotFound, "no user '%s'", user)
	}
	return v.checkVhost(vhost)
}

func (t *transaction) deletePermission(key string) {
	t.permissions = t.permissions.Without(key)
	t.storeAccess(permissionRecord, key, nil)
}

func (t *transaction) deleteTopicPermission(key string) {
	t.topicPermissions = t.topicPermissions.Without(key)
	t.storeAccess(topicPermissionRecord, key, nil)
}

// revokeUser visits only the user's own permissions, since a batch may delete thousands of users.
func (t *transaction) revokeUser(user string) {
	for p := range under(t.permissions, user) {
		t.deletePermission(keyOf(user, p.Vhost))
	}
	for p := range under(t.topicPermissions, user) {
		t.deleteTopicPermission(keyOf(user, p.Vhost, p.Exchange))
	}
}

func (t *transaction) revokeVhost(vhost string) {
	for key, p := range t.permissions.Scan {
		if p.Vhost == vhost {
			t.deletePermission(key)
		}
	}
	for key, p := range t.topicPermissions.Scan {
		if p.Vhost == vhost {
			t.deleteTopicPermission(key)
		}
	}
}

// storeAccess stores, or erases if it is nil, a record that bears on who may do what.
func (t *transaction) storeAccess(kind recordKind, key string, record message) {
	t.meta.accessIndex = t.index
	t.store(kind, key, record)
}
