package catalog

import (
	"bytes"
	"encoding/json"
)

// Parameter is a named value for the whole cluster, such as cluster_name.
type Parameter struct {
	Name  string
	Value json.RawMessage
}

// ClusterNameParameter is the parameter that holds the cluster's name.
const ClusterNameParameter = "cluster_name"

// ClusterName returns the name that clients and operators see.
func (v *View) ClusterName() string {
	name := "roost"
	if p := v.Parameter(ClusterNameParameter); p != nil {
		_ = json.Unmarshal(p.Value, &name) // A value that is no string leaves the default.
	}
	return name
}

// PutParameter sets a global parameter to a JSON value.
type PutParameter Parameter

func (c PutParameter) apply(t *transaction) *Error {
	if err := firstError(checkName("parameter", c.Name), checkSize("parameter value", len(c.Value), MaxTableBytes)); err != nil {
		return err
	}
	var value bytes.Buffer
	if json.Compact(&value, c.Value) != nil {
		return Errorf(PreconditionFailed, "the value of parameter '%s' is not JSON", c.Name)
	}
	p, old := &Parameter{c.Name, value.Bytes()}, t.Parameter(c.Name)
	if old == nil || !sameRecord(old, p) {
		t.parameters = t.parameters.With(p.Name, p)
		t.store(parameterRecord, p.Name, p)
	}
	t.result.Created = old == nil
	return nil
}

// DeleteParameter deletes a global parameter, if it exists.
type DeleteParameter struct{ Name string }

func (c DeleteParameter) apply(t *transaction) *Error {
	if t.Parameter(c.Name) != nil {
		t.parameters = t.parameters.Without(c.Name)
		t.erase(parameterRecord, c.Name)
	}
	return nil
}
