package operate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

const (
	pollInterval = 200 * time.Millisecond
	// pollPatience lets the node that is asked miss a few polls while leaders move.
	pollPatience = 10 * time.Second
	movesShown   = 10
	queuesShown  = 20
)

// Cluster holds the commands that change a running cluster's shape.
type Cluster struct {
	Drain      drain      `cmd:"" help:"Move a node's leaders away and make it fail /readyz, before maintenance."`
	Undrain    undrain    `cmd:"" help:"Put a drained node back to work."`
	Remove     remove     `cmd:"" help:"Move a node's replicas to the others and forget it. It may be dead."`
	MoveLeader moveLeader `cmd:"" help:"Move the leader of a queue, and of the others in its group."`
	Rebalance  rebalance  `cmd:"" help:"Spread leaders and replicas evenly."`
}

// Change holds the flags of a command whose work goes on in the cluster.
type Change struct {
	Session
	NoWait bool `help:"Return once the change is decided."`
}

// follow shows the cluster's moves until finished holds, and then reports the outcome.
func (c *Change) follow(finished func(cluster.Status) bool, outcome string, a ...any) error {
	if c.NoWait {
		return c.done("The change is decided. Follow it with `roost status`.")
	}
	c.api.Quiet = true
	live, answered := console.NewLive(os.Stderr), time.Now()
	for ; ; time.Sleep(pollInterval) {
		var status cluster.Status
		switch err := c.api.Get(remote.Path("cluster"), &status); {
		case err != nil && time.Since(answered) > pollPatience:
			return fmt.Errorf("the change is decided and goes on, but cannot be followed from this node: %w", err)
		case err != nil:
		case finished(status):
			live.Clear()
			return c.done(outcome, a...)
		default:
			answered = time.Now()
			live.Show(fmt.Sprintf("%s left. Ctrl-C stops the waiting, not the work.\n%s",
				console.Count(len(status.Moves), "step"), moveTable(status.Moves[:min(len(status.Moves), movesShown)])))
		}
	}
}

func settled(s cluster.Status) bool { return len(s.Moves) == 0 }

// OneNode holds the argument that names a node.
type OneNode struct {
	Node string `arg:"" help:"The node's name."`
}

// state is empty if the node is not a member.
func (n OneNode) state(s cluster.Status) string {
	for _, node := range s.Nodes {
		if node.Name == n.Node {
			return node.State
		}
	}
	return ""
}

func (n OneNode) orNoNode(err error) error {
	return remote.OrMissing(err, "the cluster has no node %q; see `roost status`", n.Node)
}

type drain struct {
	Change
	OneNode
}

func (c *drain) Run(s *Session) error {
	if err := s.api.Do(http.MethodPost, remote.Path("cluster", "nodes", c.Node, "drain"), nil); err != nil {
		return c.orNoNode(err)
	}
	return c.follow(func(s cluster.Status) bool {
		// Between two leaders a group has none, so the node's own state is not enough.
		return c.state(s) != cluster.StateDraining && c.state(s) != cluster.StateRunning &&
			!slices.ContainsFunc(s.Moves, func(m cluster.Move) bool { return m.Kind == cluster.MoveLeadership })
	}, "Drained %s. It leads nothing until `roost cluster undrain`.", c.Node)
}

type undrain struct {
	Change
	OneNode
}

func (c *undrain) Run(s *Session) error {
	if err := s.api.Do(http.MethodPost, remote.Path("cluster", "nodes", c.Node, "undrain"), nil); err != nil {
		return c.orNoNode(err)
	}
	return c.follow(func(s cluster.Status) bool {
		return c.state(s) == cluster.StateDown ||
			c.state(s) == cluster.StateRunning && !slices.ContainsFunc(s.Moves, func(m cluster.Move) bool { return m.Node == c.Node })
	}, "Undrained %s.", c.Node)
}

type remove struct {
	Change
	OneNode
	Consent
}

func (c *remove) Run(s *Session) error {
	var asked overview
	if err := s.api.Get(remote.Path("overview"), &asked); err != nil {
		return err
	}
	if asked.Node == c.Node && !c.NoWait {
		return fmt.Errorf("%s cannot report the end of its own removal: ask another node with --url, or add --no-wait", c.Node)
	}
	if err := c.ask("remove node %q for good", c.Node); err != nil {
		return err
	}
	if err := s.api.Do(http.MethodDelete, remote.Path("cluster", "nodes", c.Node), nil); err != nil {
		return c.orNoNode(err)
	}
	return c.follow(func(s cluster.Status) bool { return c.state(s) == "" },
		"Removed %s. It can join again only with an empty data directory.", c.Node)
}

type rebalance struct{ Change }

func (c *rebalance) Run(s *Session) error {
	if err := s.api.Do(http.MethodPost, remote.Path("cluster", "rebalance"), nil); err != nil {
		return err
	}
	return c.follow(settled, "The cluster is balanced.")
}

type moveLeader struct {
	Change
	OneQueue
	OneNode
	DryRun bool `help:"Only say which queues would move."`
}

type queueGroup struct {
	Group  cluster.GroupID
	Count  int `json:"queue_count"`
	Queues []cluster.QueueName
}

func (c *moveLeader) Run(s *Session) error {
	var raw json.RawMessage
	var group queueGroup
	if err := s.api.Get(c.route("leader"), &raw, &group); err != nil {
		return c.orMissing(err)
	}
	switch {
	case c.DryRun && s.JSON:
		return printJSON(raw)
	case c.DryRun:
		_, err := fmt.Print(c.companions(group))
		return err
	}
	if err := s.api.Do(http.MethodPut, c.route("leader"), map[string]string{"node": c.Node}); err != nil {
		return c.orNoNode(err)
	}
	report := os.Stdout
	if s.JSON {
		report = os.Stderr
	}
	fmt.Fprint(report, c.companions(group))
	return c.follow(func(s cluster.Status) bool {
		return slices.ContainsFunc(s.Groups, func(g cluster.GroupStatus) bool { return g.ID == group.Group && g.Leader == c.Node })
	}, "%s now leads queue %q.", c.Node, c.Queue)
}

// companions lists the other queues of the group.
func (c *moveLeader) companions(group queueGroup) string {
	if group.Count <= 1 {
		return fmt.Sprintf("No other queue is in group %d.\n", group.Group)
	}
	others := slices.DeleteFunc(group.Queues, func(q cluster.QueueName) bool { return q.Name == c.Queue && q.Vhost == c.vhost() })
	others = others[:min(len(others), queuesShown)]
	text := fmt.Sprintf("Group %d moves as one, with %s:\n", group.Group, console.Count(group.Count-1, "other queue"))
	for _, q := range others {
		text += fmt.Sprintf("  %q in vhost %q\n", q.Name, q.Vhost)
	}
	if more := group.Count - 1 - len(others); more > 0 {
		text += fmt.Sprintf("  and %d more\n", more)
	}
	return text
}
