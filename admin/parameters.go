package admin

import (
	"encoding/json"
	"slices"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
)

func (a *api) listParameters(r *request) (any, error) {
	return list(r, slices.Collect(r.view.Parameters()), func(p *catalog.Parameter) string { return p.Name }, definitions.GlobalParameterOf)
}

func (a *api) getParameter(r *request) (any, error) {
	return show(r.view.Parameter(r.name("name")), definitions.GlobalParameterOf)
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

func (a *api) getClusterName(r *request) (any, error) {
	return map[string]string{"name": r.view.ClusterName()}, nil
}

func (a *api) putClusterName(r *request) (any, error) {
	var body struct{ Name string }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.Name == "" {
		return nil, badRequest(`"name" is missing`)
	}
	value, _ := json.Marshal(body.Name)
	_, err := a.write(r, catalog.PutParameter{Name: catalog.ClusterNameParameter, Value: value})
	return noContent, err
}
