package operate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Health checks one node, for a container's health check.
type Health struct {
	remote.Endpoint
	Timeout time.Duration `default:"3s" help:"How long to wait for the answer."`
}

func (h *Health) Run() error {
	api, err := (&remote.Login{Endpoint: h.Endpoint}).Client()
	if err != nil {
		return err
	}
	api.Timeout = h.Timeout
	if err := api.Ready(); err != nil {
		return err
	}
	return console.Say("ready")
}

// Status shows the cluster.
type Status struct {
	Session
	Groups bool `help:"List the Raft groups too."`
}

type overview struct {
	Node    string
	Name    string                                       `json:"cluster_name"`
	Objects struct{ Queues, Connections, Consumers int } `json:"object_totals"`
	Queues  counts                                       `json:"queue_totals"`
	Stats   rates                                        `json:"message_stats"`
}

func (c *Status) Run(s *Session) error {
	var raw struct {
		Cluster  json.RawMessage `json:"cluster"`
		Overview json.RawMessage `json:"overview"`
	}
	var status cluster.Status
	var totals overview
	if err := s.api.Get(remote.Path("cluster"), &raw.Cluster, &status); err != nil {
		return err
	}
	// A node that is cut off knows the members but no totals. That is when this command is needed most.
	noTotals := s.api.Get(remote.Path("overview"), &raw.Overview, &totals)
	if noTotals != nil {
		console.Note("warning: there are no totals: %v", noTotals)
	}
	if s.JSON {
		return printJSON(raw)
	}
	var out strings.Builder
	if noTotals == nil {
		fmt.Fprintf(&out, "Cluster %s, as %s sees it\n%s, %s, %s\n%v ready, %v unacked; %.0f/s in, %.0f/s out\n\n",
			console.Escape(totals.Name), console.Escape(totals.Node), console.Count(totals.Objects.Queues, "queue"),
			console.Count(totals.Objects.Connections, "connection"), console.Count(totals.Objects.Consumers, "consumer"),
			optional(totals.Queues.Ready), optional(totals.Queues.Unacked), totals.Stats.In.Rate, totals.Stats.Out.Rate)
	}
	fmt.Fprint(&out, nodeTable(status.Nodes), "\n", groupSummary(status.Groups), "\n")
	if c.Groups {
		fmt.Fprint(&out, "\n", groupTable(status.Groups))
	}
	if len(status.Moves) > 0 {
		fmt.Fprint(&out, "\n", moveTable(status.Moves))
	}
	_, err := fmt.Print(out.String())
	return err
}

func nodeTable(nodes []cluster.NodeStatus) *console.Table {
	table := console.NewTable("NODE", "STATE", "ZONE", "VERSION", ">UPTIME", ">LEADS", ">REPLICAS", ">MEMORY", ">DATA", ">DISK FREE", "ALARMS")
	for _, n := range nodes {
		if n.MemoryUsed == 0 {
			table.Row(n.Name, n.State, n.Zone, "", "", n.Leads, n.Replicas, "", "", "", "")
			continue
		}
		table.Row(n.Name, n.State, n.Zone, n.Version, age(time.Duration(n.UptimeSeconds)*time.Second), n.Leads, n.Replicas,
			console.Size(n.MemoryUsed)+" of "+console.Size(n.MemoryLimit), console.Size(n.DiskUsed), console.Size(n.DiskFree),
			strings.Join(n.Alarms, ","))
	}
	return table
}

func groupSummary(groups []cluster.GroupStatus) string {
	var leaderless, short int
	for _, g := range groups {
		if g.Leader == "" {
			leaderless++
		}
		if slices.ContainsFunc(g.Replicas, func(r cluster.ReplicaStatus) bool { return !r.Online }) {
			short++
		}
	}
	if leaderless+short == 0 {
		return "Every group has a leader and all its replicas."
	}
	return fmt.Sprintf("Of %s, %d have no leader and %d have a replica offline.", console.Count(len(groups), "group"), leaderless, short)
}

func groupTable(groups []cluster.GroupStatus) *console.Table {
	table := console.NewTable(">GROUP", "LEADER", "HOME", ">QUEUES", "REPLICAS")
	for _, g := range groups {
		var replicas []string
		for _, r := range g.Replicas {
			switch {
			case !r.Online:
				r.Node += " (offline)"
			case !r.Voter:
				r.Node += " (joining)"
			case r.Lag > 0:
				r.Node += fmt.Sprintf(" (%d behind)", r.Lag)
			}
			replicas = append(replicas, r.Node)
		}
		table.Row(g.ID, g.Leader, g.Home, g.Queues, strings.Join(replicas, ", "))
	}
	return table
}

func moveTable(moves []cluster.Move) *console.Table {
	table := console.NewTable("UNDER WAY", ">GROUP", "NODE", "PROGRESS")
	for _, m := range moves {
		group, progress := fmt.Sprint(m.Group), ""
		switch {
		case m.Kind == cluster.MoveRemoveNode:
			group = ""
		case m.BytesTotal > 0:
			progress = fmt.Sprintf("%s %s of %s", console.Bar(float64(m.BytesDone)/float64(m.BytesTotal)), console.Size(m.BytesDone), console.Size(m.BytesTotal))
		case m.Lag > 0:
			progress = fmt.Sprintf("%d entries behind", m.Lag)
		}
		table.Row(m.Kind, group, m.Node, progress)
	}
	return table
}
