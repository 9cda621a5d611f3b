package operate

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Consumers lists consumers.
type Consumers struct {
	Session
	Scope
	Queue string `arg:"" optional:"" help:"Only those of this queue."`
}

type consumer struct {
	Tag      string `json:"consumer_tag"`
	Queue    struct{ Name, Vhost string }
	Channel  struct{ Node, User string } `json:"channel_details"`
	Prefetch int                         `json:"prefetch_count"`
	Auto     bool                        `json:"prefetch_auto"`
	Unacked  int64                       `json:"messages_unacknowledged"`
	Priority int64                       `json:"effective_priority"`
	HeldBy   string                      `json:"held_by"`
	Window   *int64
	Local    bool
}

func consumerTable(consumers []consumer) *console.Table {
	table := console.NewTable("VHOST", "QUEUE", "TAG", "USER", "NODE", "LOCAL", ">PRIORITY", ">PREFETCH", ">WINDOW", ">UNACKED", "HELD BY")
	for _, c := range consumers {
		prefetch := ""
		if c.Prefetch > 0 {
			prefetch = fmt.Sprint(c.Prefetch)
		}
		if c.Auto {
			prefetch = "auto:" + prefetch
		}
		table.Row(c.Queue.Vhost, c.Queue.Name, c.Tag, c.Channel.User, c.Channel.Node, yesNo(c.Local), c.Priority, prefetch, optional(c.Window), c.Unacked, c.HeldBy)
	}
	return table
}

func (c *Consumers) Run(s *Session) error {
	if c.Queue == "" {
		return c.orNoVhost(show(s, c.all("consumers"), func(all []consumer) error { return consumerTable(all).Print() }))
	}
	var q queue
	raw := struct {
		Details []json.RawMessage `json:"consumer_details"`
	}{[]json.RawMessage{}}
	if err := s.api.Get(remote.Path("queues", c.vhost(), c.Queue), &raw, &q); err != nil {
		return c.orNoQueue(err, c.Queue)
	}
	if s.JSON {
		return printJSON(raw.Details)
	}
	return consumerTable(q.ConsumerDetails).Print()
}

// Connections lists and closes client connections.
type Connections struct {
	Session
	List  listConnections `cmd:"" default:"withargs" help:"List connections. This is the default."`
	Close closeConnection `cmd:"" help:"Close a connection. Its unacked messages go back to their queues."`
}

type listConnections struct{ Scope }

type connection struct {
	Name, Node, User, Vhost, State string
	Channels                       int
	SSL                            bool
	Label                          string `json:"user_provided_name"`
	ConnectedAt                    int64  `json:"connected_at"`
}

func (c *listConnections) Run(s *Session) error {
	route := remote.Path("connections")
	if c.Vhost != "" {
		route = remote.Path("vhosts", c.Vhost, "connections")
	}
	table := console.NewTable("NAME", "NODE", "USER", "VHOST", "STATE", "TLS", ">CHANNELS", ">AGE", "CLIENT")
	return c.orNoVhost(list(s, route, table, func(c connection) []any {
		return []any{c.Name, c.Node, c.User, c.Vhost, c.State, yesNo(c.SSL), c.Channels, since(c.ConnectedAt), c.Label}
	}))
}

type closeConnection struct {
	Name string `arg:"" help:"The name that the list shows, in quotes."`
}

func (c *closeConnection) Run(s *Session) error {
	if err := s.api.Do(http.MethodDelete, remote.Path("connections", c.Name), nil); err != nil {
		return remote.OrMissing(err, "there is no connection %q; see `roost connections`", c.Name)
	}
	return s.done("Closed connection %q.", c.Name)
}
