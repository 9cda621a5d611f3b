package admin

import (
	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

func (r *request) policy() *catalog.Policy { return r.view.Policy(r.name("vhost"), r.name("policy")) }

func (a *api) listPolicies(r *request) (any, error) {
	return list(r, inVhosts(r, r.view.PoliciesIn), func(p *catalog.Policy) string { return p.Name }, definitions.PolicyOf)
}

func (a *api) getPolicy(r *request) (any, error) { return show(r.policy(), definitions.PolicyOf) }

// mayMakePolicy keeps a policymaker who also monitors, and so sees every vhost, to their own.
func (r *request) mayMakePolicy() bool {
	return r.is(administrator) || r.view.MayOpen(r.user.Name, r.name("vhost"))
}

func (a *api) putPolicy(r *request) (any, error) {
	if !r.mayMakePolicy() {
		return nil, errVhostAccess
	}
	var body struct {
		Pattern    *string
		ApplyTo    string `json:"apply-to"`
		Priority   loose[int]
		Definition definitions.Arguments
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.Pattern == nil || body.Definition == nil {
		return nil, badRequest(`A policy needs a "pattern" and a "definition"`)
	}
	return a.write(r, catalog.PutPolicy{
		Vhost: r.name("vhost"), Name: r.name("policy"), Pattern: *body.Pattern,
		ApplyTo: body.ApplyTo, Priority: body.Priority.value, Definition: field.Table(body.Definition),
	})
}

func (a *api) deletePolicy(r *request) (any, error) {
	if !r.mayMakePolicy() {
		return nil, errVhostAccess
	}
	return remove(a, r, r.policy(), catalog.DeletePolicy{Vhost: r.name("vhost"), Name: r.name("policy")})
}
