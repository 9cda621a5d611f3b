package operate

import (
	"fmt"
	"net/http"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Vhosts lists and changes virtual hosts.
type Vhosts struct {
	Session
	List   listVhosts  `cmd:"" default:"withargs" help:"List vhosts. This is the default."`
	Add    addVhost    `cmd:"" help:"Add a vhost, in which you get full permissions."`
	Delete deleteVhost `cmd:"" help:"Delete a vhost and all that is in it."`
}

type listVhosts struct{}

type vhost struct {
	counts
	Name, Description string
	QueueType         string `json:"default_queue_type"`
}

func (listVhosts) Run(s *Session) error {
	return list(s, remote.Path("vhosts"), console.NewTable("NAME", ">READY", ">UNACKED", "QUEUE TYPE", "DESCRIPTION"), func(v vhost) []any {
		return []any{v.Name, optional(v.Ready), optional(v.Unacked), v.QueueType, v.Description}
	})
}

type addVhost struct {
	Name             string `arg:"" help:"The vhost's name."`
	Description      string `placeholder:"TEXT" help:"What it is for."`
	DefaultQueueType string `default:"classic" enum:"classic,quorum" help:"The type of queues that are declared with none: ${enum}."`
}

func (c *addVhost) Run(s *Session) error {
	route := remote.Path("vhosts", c.Name)
	if err := s.api.Get(route); err == nil {
		return fmt.Errorf("vhost %q exists", c.Name)
	} else if !remote.IsNotFound(err) {
		return err
	}
	if err := s.api.Do(http.MethodPut, route, map[string]string{"description": c.Description, "default_queue_type": c.DefaultQueueType}); err != nil {
		return err
	}
	return s.done("Added vhost %q.", c.Name)
}

type deleteVhost struct {
	Name string `arg:"" help:"The vhost's name."`
	Consent
}

func (c *deleteVhost) Run(s *Session) error {
	if err := c.ask("delete vhost %q, with its queues and their messages", c.Name); err != nil {
		return err
	}
	if err := s.api.Do(http.MethodDelete, remote.Path("vhosts", c.Name), nil); err != nil {
		return orNoVhost(err, c.Name)
	}
	return s.done("Deleted vhost %q.", c.Name)
}
