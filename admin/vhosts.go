package admin

import (
	"slices"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
)

type vhostInfo struct {
	Name string `json:"name"`
	definitions.Metadata
	Nested definitions.Metadata `json:"metadata"`
	depth
	Stats queueStats `json:"message_stats"`
}

func (a *api) vhostDescriber(r *request) func(*catalog.Vhost) vhostInfo {
	totals := a.survey.Totals(r.Context(), survey.Scope{Vhosts: true})
	r.lacks(totals.Missing)
	return func(v *catalog.Vhost) vhostInfo {
		metadata, reading := definitions.MetadataOf(v), totals.Vhost(v.Name)
		return vhostInfo{v.Name, metadata, metadata, depthOf(reading), queueStatsOf(reading)}
	}
}

func (a *api) listVhosts(r *request) (any, error) {
	seen := slices.DeleteFunc(slices.Collect(r.view.Vhosts()), func(v *catalog.Vhost) bool { return !r.sees(v.Name) })
	return list(r, seen, func(v *catalog.Vhost) string { return v.Name }, a.vhostDescriber(r))
}

func (a *api) getVhost(r *request) (any, error) {
	return show(r.view.Vhost(r.name("vhost")), a.vhostDescriber(r))
}

func (a *api) putVhost(r *request) (any, error) {
	name := r.name("name")
	old := r.view.Vhost(name)
	var body definitions.Metadata
	if old != nil {
		body = definitions.MetadataOf(old)
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.DefaultQueueType == "undefined" { // What RabbitMQ's tools send for none.
		body.DefaultQueueType = ""
	}
	commands := []catalog.Command{catalog.PutVhost{Name: name, Description: body.Description, Tags: body.Tags, DefaultQueueType: body.DefaultQueueType}}
	if old == nil {
		commands = append(commands, catalog.PutPermission{User: r.user.Name, Vhost: name, Configure: ".*", Write: ".*", Read: ".*"})
	}
	_, err := a.write(r, catalog.Batch{Commands: commands})
	return stored(old == nil), err
}

func (a *api) deleteVhost(r *request) (any, error) {
	return a.write(r, catalog.DeleteVhost{Name: r.name("vhost")})
}
