package admin

import (
	"encoding/json"
	"slices"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

func describePolicy(p *catalog.Policy) definitions.Policy {
	return definitions.Policy{
		Vhost: p.Vhost, Name: p.Name, Pattern: &p.Pattern, ApplyTo: p.ApplyTo, Definition: definitions.Arguments(p.Definition), Priority: p.Priority,
	}
}

func (r *request) policy() *catalog.Policy { return r.view.Policy(r.name("vhost"), r.name("policy")) }

func (a *api) listPolicies(r *request) (any, error) {
	return list(r, inVhosts(r, r.view.PoliciesIn), func(p *catalog.Policy) string { return p.Name }, describePolicy)
}

func (a *api) getPolicy(r *request) (any, error) { return show(r.policy(), describePolicy) }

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

func describeParameter(p *catalog.Parameter) definitions.GlobalParameter {
	return definitions.GlobalParameter{Name: p.Name, Value: p.Value}
}

func (a *api) listParameters(r *request) (any, error) {
	return list(r, slices.Collect(r.view.Parameters()), func(p *catalog.Parameter) string { return p.Name }, describeParameter)
}

func (a *api) getParameter(r *request) (any, error) {
	return show(r.view.Parameter(r.name("name")), describeParameter)
}

func (a *api) putParameter(r *request) (any, error) {
	var body struct{ Value json.RawMessage }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	return a.write(r, catalog.PutParameter{Name: r.name("name"), Value: body.Value})
}

func (a *api) deleteParameter(r *request) (any, error) {
	return remove(a, r, r.view.Parameter(r.name("name")), catalog.DeleteParameter{Name: r.name("name")})
}
