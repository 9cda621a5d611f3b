package admin

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
)

// maxCompanions bounds the list of the queues that move together.
const maxCompanions = 1000

// answered looks past the state of a node that is leaving, which is the same dead or alive.
func answered(n cluster.NodeStatus) bool {
	return n.State != cluster.StateDown && (n.State != cluster.StateLeaving || n.Version != "")
}

func (a *api) status(r *request) cluster.Status {
	status := a.Node.Status(r.Context())
	for _, n := range status.Nodes {
		if !answered(n) {
			r.lacks(survey.Missing{n.Name})
		}
	}
	return status
}

func (a *api) getCluster(r *request) (any, error) { return a.status(r), nil }

type nodeInfo struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	Running       bool     `json:"running"`
	Drained       bool     `json:"being_drained"`
	Uptime        int64    `json:"uptime"`
	Partitions    []string `json:"partitions"` // Always empty: a minority never serves.
	MemoryUsed    int64    `json:"mem_used"`
	MemoryLimit   int64    `json:"mem_limit"`
	MemoryAlarm   bool     `json:"mem_alarm"`
	DiskFree      int64    `json:"disk_free"`
	DiskFreeLimit int64    `json:"disk_free_limit"`
	DiskAlarm     bool     `json:"disk_free_alarm"`
	State         string   `json:"state"`
	Zone          string   `json:"zone"`
	Version       string   `json:"version"`
	DiskUsed      int64    `json:"disk_used"`
}

func describeNode(n cluster.NodeStatus) nodeInfo {
	return nodeInfo{
		Name: n.Name, Type: "disc", Running: answered(n), Drained: n.State == cluster.StateDraining || n.State == cluster.StateDrained,
		Uptime: n.UptimeSeconds * 1000, Partitions: []string{},
		MemoryUsed: n.MemoryUsed, MemoryLimit: n.MemoryLimit, MemoryAlarm: slices.Contains(n.Alarms, cluster.ResourceMemory),
		DiskFree: n.DiskFree, DiskFreeLimit: n.DiskFreeLimit, DiskAlarm: slices.Contains(n.Alarms, cluster.ResourceDisk),
		State: n.State, Zone: n.Zone, Version: n.Version, DiskUsed: n.DiskUsed,
	}
}

func (a *api) listNodes(r *request) (any, error) {
	return list(r, a.status(r).Nodes, func(n cluster.NodeStatus) string { return n.Name }, describeNode)
}

func (a *api) getNode(r *request) (any, error) {
	for _, n := range a.Node.Status(r.Context()).Nodes {
		if n.Name == r.name("node") {
			return describeNode(n), nil
		}
	}
	return nil, errNotFound
}

// begun answers for work that goes on in the background, with its progress so far.
func (a *api) begun(r *request, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return reply{http.StatusAccepted, a.status(r)}, nil
}

func (a *api) onNode(operation func(context.Context, string) error) func(*request) (any, error) {
	return func(r *request) (any, error) { return a.begun(r, operation(r.Context(), r.name("node"))) }
}

func (a *api) rebalance(r *request) (any, error) { return a.begun(r, a.Node.Rebalance(r.Context())) }

func (a *api) moveLeader(r *request, group catalog.GroupID) error {
	var body struct{ Node string }
	if err := r.decode(&body); err != nil {
		return err
	}
	if body.Node == "" {
		return badRequest(`"node" is missing`)
	}
	return a.Node.MoveLeader(r.Context(), group, body.Node)
}

func (a *api) moveGroup(r *request) (any, error) {
	id, err := strconv.ParseUint(r.name("group"), 10, 32)
	if err != nil {
		return nil, errNotFound
	}
	return a.begun(r, a.moveLeader(r, catalog.GroupID(id)))
}

type groupInfo struct {
	Group      catalog.GroupID `json:"group"`
	Leader     string          `json:"leader"`
	Members    []string        `json:"members"`
	QueueCount int             `json:"queue_count"`
	Queues     []queueName     `json:"queues"`
}

func (a *api) getQueueGroup(r *request) (any, error) {
	q := r.queue()
	if q == nil {
		return nil, errNotFound
	}
	if q.Exclusive() {
		return nil, badRequest("An exclusive queue stays on its connection's node")
	}
	group, live := q.ID.Group(), a.survey.Queues(r.Context(), []catalog.QueueID{q.ID}, survey.Detail{})
	r.lacks(live.Missing)
	info := groupInfo{Group: group, Leader: live.Leaders[group], Members: a.placementOf(r.view, q).Members, QueueCount: r.view.QueueCount(group)}
	for companion := range r.view.QueuesOf(group) {
		if info.Queues = append(info.Queues, queueName{companion.Name, companion.Vhost}); len(info.Queues) == maxCompanions {
			break
		}
	}
	return info, nil
}

func (a *api) moveQueue(r *request) (any, error) {
	info, err := a.getQueueGroup(r)
	if err != nil {
		return nil, err
	}
	return reply{http.StatusAccepted, info}, a.moveLeader(r, r.queue().ID.Group())
}
