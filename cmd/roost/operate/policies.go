package operate

import (
	"net/http"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Policies lists and changes policies.
type Policies struct {
	Session
	List   listPolicies `cmd:"" default:"withargs" help:"List policies. This is the default."`
	Set    setPolicy    `cmd:"" help:"Add or replace a policy. It applies at once."`
	Delete deletePolicy `cmd:"" help:"Delete a policy."`
}

type listPolicies struct{ Scope }

type policy struct {
	Vhost, Name, Pattern string
	ApplyTo              string `json:"apply-to"`
	Priority             int
	Definition           object
}

func (c *listPolicies) Run(s *Session) error {
	table := console.NewTable("VHOST", "NAME", "PATTERN", "APPLY TO", ">PRIORITY", "DEFINITION")
	return c.orNoVhost(list(s, c.all("policies"), table, func(p policy) []any {
		return []any{p.Vhost, p.Name, p.Pattern, p.ApplyTo, p.Priority, p.Definition}
	}))
}

type setPolicy struct {
	Scope
	Name       string   `arg:"" help:"The policy's name."`
	Pattern    string   `arg:"" help:"Regular expression of the names that it applies to."`
	Definition []string `arg:"" help:"KEY=VALUE, such as max-length=1000."`
	ApplyTo    string   `default:"all" enum:"all,queues,classic_queues,quorum_queues,exchanges" help:"One of ${enum}."`
	Priority   int      `help:"Of the policies that match, the highest applies."`
}

func (c *setPolicy) Run(s *Session) error {
	definition, err := settings(c.Definition)
	if err != nil {
		return err
	}
	body := map[string]any{"pattern": c.Pattern, "apply-to": c.ApplyTo, "priority": c.Priority, "definition": definition}
	if err := s.api.Do(http.MethodPut, remote.Path("policies", c.vhost(), c.Name), body); err != nil {
		return c.orNoVhost(err)
	}
	return s.done("Set policy %q.", c.Name)
}

type deletePolicy struct {
	Scope
	Name string `arg:"" help:"The policy's name."`
}

func (c *deletePolicy) Run(s *Session) error {
	if err := s.api.Do(http.MethodDelete, remote.Path("policies", c.vhost(), c.Name), nil); err != nil {
		return remote.OrMissing(err, "there is no policy %q in vhost %q; see `roost policies`", c.Name, c.vhost())
	}
	return s.done("Deleted policy %q.", c.Name)
}
