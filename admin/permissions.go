package admin

import (
	"cmp"
	"slices"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
)

// covers reports whether a grant is among those that the path names.
func (r *request) covers(user, vhost string) bool {
	return cmp.Or(r.name("user"), user) == user && cmp.Or(r.name("vhost"), vhost) == vhost
}

func (r *request) namesUnknownUser() bool {
	return r.name("user") != "" && r.view.User(r.name("user")) == nil
}

func (a *api) listPermissions(r *request) (any, error) {
	if r.namesUnknownUser() {
		return nil, errNotFound
	}
	found := slices.DeleteFunc(slices.Collect(r.view.Permissions()), func(p *catalog.Permission) bool { return !r.covers(p.User, p.Vhost) })
	return list(r, found, func(p *catalog.Permission) string { return p.User }, definitions.PermissionOf)
}

func (r *request) permission() *catalog.Permission {
	return r.view.Permission(r.name("user"), r.name("vhost"))
}

func (a *api) getPermission(r *request) (any, error) {
	return show(r.permission(), definitions.PermissionOf)
}

func (a *api) putPermission(r *request) (any, error) {
	var body struct{ Configure, Write, Read *string }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.Configure == nil || body.Write == nil || body.Read == nil {
		return nil, badRequest(`"configure", "write" and "read" are needed`)
	}
	return a.write(r, catalog.PutPermission{User: r.name("user"), Vhost: r.name("vhost"), Configure: *body.Configure, Write: *body.Write, Read: *body.Read})
}

func (a *api) deletePermission(r *request) (any, error) {
	return remove(a, r, r.permission(), catalog.DeletePermission{User: r.name("user"), Vhost: r.name("vhost")})
}

func (r *request) topicPermissions() []*catalog.TopicPermission {
	return slices.DeleteFunc(slices.Collect(r.view.TopicPermissions()), func(p *catalog.TopicPermission) bool {
		return !r.covers(p.User, p.Vhost) || cmp.Or(r.name("exchange"), p.Exchange) != p.Exchange
	})
}

func (a *api) listTopicPermissions(r *request) (any, error) {
	if r.namesUnknownUser() {
		return nil, errNotFound
	}
	return list(r, r.topicPermissions(), func(p *catalog.TopicPermission) string { return p.User }, definitions.TopicPermissionOf)
}

func (a *api) getTopicPermissions(r *request) (any, error) {
	if len(r.topicPermissions()) == 0 {
		return nil, errNotFound
	}
	return a.listTopicPermissions(r)
}

func (a *api) putTopicPermission(r *request) (any, error) {
	var body struct{ Exchange, Write, Read *string }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.Exchange == nil || body.Write == nil || body.Read == nil {
		return nil, badRequest(`"exchange", "write" and "read" are needed`)
	}
	return a.write(r, catalog.PutTopicPermission{User: r.name("user"), Vhost: r.name("vhost"), Exchange: *body.Exchange, Write: *body.Write, Read: *body.Read})
}

func (a *api) deleteTopicPermissions(r *request) (any, error) {
	if len(r.topicPermissions()) == 0 {
		return nil, errNotFound
	}
	return a.write(r, catalog.DeleteTopicPermission{User: r.name("user"), Vhost: r.name("vhost"), Exchange: r.name("exchange")})
}
