package operate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cmd/roost/console"
)

// Recover makes a stopped node a cluster of one. It is the only command here that works on files.
type Recover struct {
	DataDir        string `env:"ROOST_DATA_DIR" placeholder:"DIR" type:"path" predictor:"dir" default:"${state}/data" help:"The stopped node's data. Default: ${default}."`
	DryRun         bool   `help:"Only say what may be lost."`
	AcceptDataLoss bool   `help:"Do not ask."`
	JSON           bool   `help:"Print JSON."`
}

func (c *Recover) Run() error {
	config := cluster.Config{DataDir: c.DataDir}
	plan, err := cluster.Recover(config, false)
	if err != nil {
		return fmt.Errorf("%w; stop the surviving node, and name its data with --data-dir or --config", err)
	}
	if c.JSON {
		err = printJSON(plan)
	} else {
		_, err = fmt.Print(describeLoss(plan))
	}
	switch {
	case err != nil || c.DryRun:
		return err
	case c.AcceptDataLoss:
	case !console.Interactive():
		return errors.New("nothing was changed; add --accept-data-loss to go ahead")
	case console.Ask(fmt.Sprintf("This cannot be undone. To go ahead, type the node's name (%s):", plan.Node)) != plan.Node:
		return errors.New("nothing was changed")
	}
	if _, err := cluster.Recover(config, true); err != nil {
		return fmt.Errorf("%w; run the command again before you start the node", err)
	}
	console.Note("Recovered. Start %s as before. Give every other node an empty data directory before it starts.", plan.Node)
	return nil
}

func describeLoss(plan cluster.Recovery) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%q becomes a cluster of one, and refuses the old members %q for good.\n", plan.Node, plan.Dropped)
	b.WriteString(`Do this only if a majority cannot be brought back, and copy the data directory first.

What this node had not received is lost: confirmed messages, and changes to users, queues and
other definitions. Messages that were acked may come again, and unconfirmed ones may appear.

`)
	table, emptied := console.NewTable("VHOST", "QUEUE", ">GROUP", ">LAST ENTRY", "FATE"), 0
	for _, g := range plan.Groups {
		fate := "keeps this node's copy; may lose its newest messages"
		if !g.Held {
			fate, emptied = "LOSES EVERY MESSAGE: this node has no copy", emptied+len(g.Queues)
		}
		for _, q := range g.Queues {
			table.Row(q.Vhost, q.Name, g.ID, g.LastIndex, fate)
		}
	}
	fmt.Fprintf(&b, "%s\n%s will come back empty.\n", table, console.Count(emptied, "queue"))
	return b.String()
}
