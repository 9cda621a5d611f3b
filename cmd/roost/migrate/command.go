package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Command is roost migrate.
type Command struct {
	remote.Login
	remote.AMQP
	Queues           []string `arg:"" optional:"" help:"The queues to move. Each must exist on both sides."`
	From             string   `required:"" env:"ROOST_FROM" placeholder:"URL" help:"The source, as amqp://USER@HOST:PORT/VHOST or amqps://..."`
	FromPasswordFile string   `placeholder:"FILE" predictor:"file" help:"File that holds the source's password. Without it, ROOST_FROM_PASSWORD is used, or you are asked."`
	Vhost            string   `short:"p" placeholder:"NAME" help:"The vhost in Roost. Default: the same as at the source."`
	All              bool     `help:"Move every queue that Roost has in the vhost."`
	Batch            int      `default:"100" help:"How many messages are on their way at once."`
	DryRun           bool     `help:"Only count the waiting messages."`
	JSON             bool     `help:"Print JSON."`
}

// Validate is kong's hook.
func (c *Command) Validate() error {
	switch {
	case c.All == (len(c.Queues) > 0):
		return errors.New("name the queues to move, or give --all")
	case c.Batch < 1 || c.Batch > remote.MaxBatch:
		return fmt.Errorf("--batch: want 1 to %d", remote.MaxBatch)
	}
	return nil
}

// queue is one line of the report.
type queue struct {
	Name  string `json:"name"`
	Moved int    `json:"moved"`
	// Left is how many messages wait at the source, when last counted.
	Left int    `json:"left"`
	Note string `json:"note,omitempty"`

	absent bool
}

func (c *Command) Run() error {
	from, sourceVhost, err := remote.ParseAMQP("--from", c.From)
	if err != nil {
		return err
	}
	c.Vhost = cmp.Or(c.Vhost, sourceVhost, "/")
	api, err := c.Client()
	if err != nil {
		return err
	}
	queues, err := c.choose(api)
	if err != nil {
		return err
	}
	target, err := api.Dial(c.AMQP, c.Vhost, "migrate")
	if err != nil {
		return err
	}
	defer target.Close()
	secret := remote.Secret{File: c.FromPasswordFile, Flag: "--from-password-file", Variable: "ROOST_FROM_PASSWORD"}
	if from.User, err = secret.Complete(from.User); err != nil {
		return err
	}
	source, err := amqp.DialConfig(from.String(), amqp.Config{
		Vhost: cmp.Or(sourceVhost, c.Vhost), Properties: amqp.Table{"connection_name": "roost migrate"},
	})
	if err != nil {
		return fmt.Errorf("connect to the source %s as %q: %w; check --from and its password", from.Host, from.User.Username(), remote.Plain(err))
	}
	defer source.Close()

	if err := c.survey(source, queues); err != nil {
		return err
	}
	if !c.DryRun {
		ctx, stop := console.UntilInterrupt()
		defer stop()
		err = c.moveAll(ctx, source, target, queues)
	}
	return errors.Join(c.report(queues), err)
}

// choose finds the queues in Roost.
func (c *Command) choose(api *remote.Client) ([]*queue, error) {
	var listed []struct {
		Name      string
		Exclusive bool
	}
	route := remote.Path("queues", c.Vhost)
	route.Query.Set("disable_stats", "true")
	if err := api.Get(route, &listed); err != nil {
		return nil, remote.OrMissing(err, "Roost has no vhost %q for this user; import the definitions first", c.Vhost)
	}
	var all, named []*queue
	byName := map[string]*queue{}
	for _, q := range listed {
		if !q.Exclusive {
			byName[q.Name] = &queue{Name: q.Name}
			all = append(all, byName[q.Name])
		}
	}
	for _, name := range c.Queues {
		if byName[name] == nil {
			return nil, fmt.Errorf("there is no queue %q in Roost's vhost %q; import the definitions first, or declare it", name, c.Vhost)
		}
		if !slices.Contains(named, byName[name]) {
			named = append(named, byName[name])
		}
	}
	if !c.All {
		return named, nil
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("there is no queue in Roost's vhost %q; import the definitions first", c.Vhost)
	}
	return all, nil
}

// survey counts at the source, so that a mistyped name is found before anything moves.
func (c *Command) survey(source *amqp.Connection, queues []*queue) error {
	for _, q := range queues {
		switch err := q.count(source); {
		case remote.IsNotFound(err) && c.All:
			q.absent, q.Note = true, "not at the source"
		case err != nil:
			return atSource(err)
		}
	}
	return nil
}

func (q *queue) count(source *amqp.Connection) error {
	ch, err := remote.OpenChannel(source)
	if err != nil {
		return err
	}
	defer ch.Close()
	state, err := ch.QueueDeclarePassive(q.Name, false, false, false, false, nil)
	if err != nil {
		return remote.Plain(err)
	}
	if q.Left, q.Note = state.Messages, ""; state.Consumers > 0 {
		q.Note = console.Count(state.Consumers, "consumer") + " at the source may hold more"
	}
	return nil
}

func (c *Command) moveAll(ctx context.Context, source, target *amqp.Connection, queues []*queue) error {
	progress := console.NewLive(os.Stderr)
	defer progress.Clear()
	for i, q := range queues {
		if q.absent {
			continue
		}
		m := &move{queue: q, batch: c.Batch, progress: func(done, total int) {
			progress.Show(fmt.Sprintf("%s %d of %d from %q (queue %d of %d)", console.Bar(float64(done)/float64(total)), done, total, q.Name, i+1, len(queues)))
		}}
		err := m.run(ctx, source, target)
		if err = cmp.Or(err, m.recount(source)); err != nil {
			q.Note = "stopped"
			return fmt.Errorf("queue %q: %w; what was not moved is still at the source, so you can run this again", q.Name, err)
		}
	}
	return nil
}

func (c *Command) report(queues []*queue) error {
	if c.JSON {
		return console.JSON(os.Stdout, queues, "  ")
	}
	table := console.NewTable("QUEUE", ">MOVED", ">LEFT", "NOTE")
	for _, q := range queues {
		table.Row(q.Name, q.Moved, q.Left, q.Note)
	}
	return table.Print()
}
