package operate

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Queues lists and changes queues.
type Queues struct {
	Session
	List    listQueues   `cmd:"" default:"withargs" help:"List queues. This is the default."`
	Show    showQueue    `cmd:"" help:"Show one queue, and what holds each of its consumers back."`
	Declare declareQueue `cmd:"" help:"Declare a durable queue."`
	Purge   purgeQueue   `cmd:"" help:"Remove a queue's ready messages."`
	Delete  deleteQueue  `cmd:"" help:"Delete a queue and its messages."`
}

// counts are absent while a queue has no leader.
type counts struct {
	Ready   *int64 `json:"messages_ready"`
	Unacked *int64 `json:"messages_unacknowledged"`
}

type rates struct {
	In  struct{ Rate float64 } `json:"publish_details"`
	Out struct{ Rate float64 } `json:"deliver_get_details"`
}

type queue struct {
	counts
	Name, Vhost, Type, State, Leader, Policy string
	Members, Online                          []string
	Group                                    int
	Arguments, Settings                      object
	Consumers                                *int
	Bytes                                    int64      `json:"message_bytes"`
	Stats                                    rates      `json:"message_stats"`
	OldestMillis                             *int64     `json:"oldest_message_age_ms"`
	LocalShare                               *float64   `json:"local_share"`
	HeldDeadLetters                          *int64     `json:"dead_letters_held"`
	ConsumerDetails                          []consumer `json:"consumer_details"`
}

func (q queue) oldest() string {
	if q.OldestMillis == nil {
		return ""
	}
	return age(time.Duration(*q.OldestMillis) * time.Millisecond)
}

func (q queue) local() string {
	if q.LocalShare == nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100**q.LocalShare)
}

type listQueues struct {
	Scope
	Match string `short:"m" placeholder:"REGEX" help:"Keep the names that match, ignoring case."`
	Sort  string `default:"name" enum:"name,ready,unacked,consumers,in,out,oldest" help:"One of ${enum}. Figures sort largest first."`
}

var queueSortFields = map[string]string{
	"ready": "messages_ready", "unacked": "messages_unacknowledged", "consumers": "consumers", "oldest": "oldest_message_age_ms",
	"in": "message_stats.publish_details.rate", "out": "message_stats.deliver_get_details.rate",
}

func (c *listQueues) Run(s *Session) error {
	route := c.all("queues")
	if c.Match != "" {
		route.Query.Set("name", c.Match)
		route.Query.Set("use_regex", "true")
	}
	if field := queueSortFields[c.Sort]; field != "" {
		route.Query.Set("sort", field)
		route.Query.Set("sort_reverse", "true")
	}
	table := console.NewTable("VHOST", "NAME", "STATE", "LEADER", ">READY", ">UNACKED", ">CONSUMERS", ">IN/S", ">OUT/S", ">OLDEST", ">LOCAL")
	return c.orNoVhost(list(s, route, table, func(q queue) []any {
		return []any{q.Vhost, q.Name, q.State, q.Leader, optional(q.Ready), optional(q.Unacked), optional(q.Consumers),
			fmt.Sprintf("%.1f", q.Stats.In.Rate), fmt.Sprintf("%.1f", q.Stats.Out.Rate), q.oldest(), q.local()}
	}))
}

// OneQueue holds the arguments that name a queue.
type OneQueue struct {
	Scope
	Queue string `arg:"" help:"The queue's name."`
}

func (q OneQueue) route(more ...string) remote.Route {
	return remote.Path(append([]string{"queues", q.vhost(), q.Queue}, more...)...)
}

func (q OneQueue) orMissing(err error) error { return q.orNoQueue(err, q.Queue) }

type showQueue struct{ OneQueue }

func (c *showQueue) Run(s *Session) error {
	return c.orMissing(show(s, c.route(), func(q queue) error {
		table := console.NewPairs()
		table.Row("QUEUE", q.Name+" in vhost "+q.Vhost)
		table.Row("State", q.State)
		table.Row("Type", q.Type)
		table.Row("Group", q.Group)
		table.Row("Leader", q.Leader)
		table.Row("Replicas", strings.Join(q.Members, ", "))
		table.Row("Online", strings.Join(q.Online, ", "))
		table.Row("Ready", optional(q.Ready))
		table.Row("Unacked", optional(q.Unacked))
		table.Row("Size", console.Size(q.Bytes))
		table.Row("Oldest", q.oldest())
		table.Row("Rates", fmt.Sprintf("%.1f/s in, %.1f/s out", q.Stats.In.Rate, q.Stats.Out.Rate))
		table.Row("Local share", q.local())
		table.Row("Dead letters held", optional(q.HeldDeadLetters))
		table.Row("Arguments", q.Arguments)
		table.Row("Policy", q.Policy)
		table.Row("In force", q.Settings)
		if len(q.ConsumerDetails) == 0 {
			table.Row("Consumers", optional(q.Consumers))
			return table.Print()
		}
		_, err := fmt.Print(table, "\n", consumerTable(q.ConsumerDetails))
		return err
	}))
}

type declareQueue struct {
	OneQueue
	Arguments []string `arg:"" optional:"" help:"KEY=VALUE, such as x-max-length=1000."`
}

func (c *declareQueue) Run(s *Session) error {
	arguments, err := settings(c.Arguments)
	if err != nil {
		return err
	}
	if err := s.api.Do(http.MethodPut, c.route(), map[string]any{"durable": true, "arguments": arguments}); err != nil {
		return c.orNoVhost(err)
	}
	return s.done("Declared queue %q.", c.Queue)
}

type purgeQueue struct {
	OneQueue
	Consent
}

func (c *purgeQueue) Run(s *Session) error {
	if err := c.ask("remove every ready message from queue %q in vhost %q", c.Queue, c.vhost()); err != nil {
		return err
	}
	if err := s.api.Do(http.MethodDelete, c.route("contents"), nil); err != nil {
		return c.orMissing(err)
	}
	return s.done("Purged queue %q.", c.Queue)
}

type deleteQueue struct {
	OneQueue
	Consent
	IfEmpty  bool `help:"Only if it has no messages."`
	IfUnused bool `help:"Only if it has no consumers."`
}

func (c *deleteQueue) Run(s *Session) error {
	if err := c.ask("delete queue %q in vhost %q, with its messages", c.Queue, c.vhost()); err != nil {
		return err
	}
	route := c.route()
	route.Query.Set("if-empty", fmt.Sprint(c.IfEmpty))
	route.Query.Set("if-unused", fmt.Sprint(c.IfUnused))
	if err := s.api.Do(http.MethodDelete, route, nil); err != nil {
		return c.orMissing(err)
	}
	return s.done("Deleted queue %q.", c.Queue)
}
