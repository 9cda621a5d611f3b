package admin

import (
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// queueInfo describes a queue. Nodes appear by name.
type queueInfo struct {
	Name       string   `json:"name"`
	Vhost      string   `json:"vhost"`
	Type       string   `json:"type"`
	Durable    bool     `json:"durable"`
	AutoDelete bool     `json:"auto_delete"`
	Exclusive  bool     `json:"exclusive"`
	Arguments  any      `json:"arguments"`
	Leader     string   `json:"leader"` // Empty during an election.
	Members    []string `json:"members"`
}

func (a *api) getQueue(r request) (any, *apiError) {
	vhost, refusal := r.vhost()
	if refusal != nil {
		return nil, refusal
	}
	q := r.view.Queue(vhost, pathName(r.Request, "name"))
	if q == nil {
		return nil, errNotFound
	}
	return a.describeQueue(r.view, q), nil
}

func (a *api) describeQueue(view *catalog.View, q *catalog.Queue) queueInfo {
	arguments, _ := q.Args.Decode() // The catalog holds only valid tables.
	info := queueInfo{
		Name: q.Name, Vhost: q.Vhost, Type: q.Type,
		Durable: q.Durable, AutoDelete: q.AutoDelete, Exclusive: q.Owner != catalog.Owner{},
		Arguments: field.ToJSON(arguments), Members: []string{},
	}
	// An exclusive queue has no replicas: it lives on its connection's node.
	leader := q.Owner.Session.Node
	members := []catalog.NodeID{leader}
	if group := view.Group(q.ID.Group()); group != nil && !info.Exclusive {
		leader, members = a.Broker.Leader(group.ID), group.Members
	}
	if node := view.Node(leader); node != nil {
		info.Leader = node.Name
	}
	for _, id := range members {
		if node := view.Node(id); node != nil {
			info.Members = append(info.Members, node.Name)
		}
	}
	slices.Sort(info.Members)
	return info
}
