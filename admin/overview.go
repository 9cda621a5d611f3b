package admin

import (
	"iter"
	"maps"
	"slices"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
)

type overviewInfo struct {
	Product           string         `json:"product_name"`
	Version           string         `json:"product_version"`
	RabbitMQVersion   string         `json:"rabbitmq_version"`
	ManagementVersion string         `json:"management_version"`
	Cluster           string         `json:"cluster_name"`
	Node              string         `json:"node"`
	ExchangeTypes     []exchangeType `json:"exchange_types"`
	Objects           objectTotals   `json:"object_totals"`
	Queues            depth          `json:"queue_totals"`
	Stats             clusterStats   `json:"message_stats"`
	Listeners         []listenerInfo `json:"listeners"`
	MissingNodes      []string       `json:"missing_nodes"`
}

type objectTotals struct {
	Queues      int `json:"queues"`
	Exchanges   int `json:"exchanges"`
	Connections int `json:"connections"`
	Channels    int `json:"channels"`
	Consumers   int `json:"consumers"`
}

type listenerInfo struct {
	Node     string `json:"node"`
	Protocol string `json:"protocol"`
	Address  string `json:"ip_address"`
	Port     int    `json:"port"`
}

type exchangeType struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Enabled     bool   `json:"enabled"`
}

var exchangeTypes = []exchangeType{
	{catalog.Direct, "Routes by the whole routing key", true},
	{catalog.Fanout, "Routes to every binding", true},
	{catalog.Headers, "Routes by headers", true},
	{catalog.Topic, "Routes by patterns of the routing key's words", true},
	{catalog.ConsistentHash, "Routes to one binding, chosen by a hash", true},
}

func (a *api) overview(r *request) (any, error) {
	age, err := r.history()
	if err != nil {
		return nil, err
	}
	scope := survey.Scope{History: age}
	if !r.is(monitoring) {
		scope = survey.Scope{Vhosts: true, User: r.user.Name}
	}
	totals := a.survey.Totals(r.Context(), scope)
	r.lacks(totals.Missing)
	info := overviewInfo{
		Product: "Roost", Version: a.Version, Cluster: r.view.ClusterName(), Node: a.Name, ExchangeTypes: exchangeTypes,
		RabbitMQVersion: definitions.RabbitMQVersion, ManagementVersion: definitions.RabbitMQVersion,
		Objects:   objectTotals{r.view.NumQueues(), r.view.NumExchanges(), totals.Connections, totals.Channels, totals.Consumers},
		Listeners: []listenerInfo{}, MissingNodes: append([]string{}, r.missing...),
	}
	if scope.Vhosts {
		totals.Reading, totals.Listeners, info.Objects.Queues, info.Objects.Exchanges = survey.Reading{}, nil, 0, 0
		for _, vhost := range r.vhosts() {
			totals.Add(totals.Vhost(vhost))
			info.Objects.Queues += count(r.view.QueuesIn(vhost))
			info.Objects.Exchanges += count(r.view.ExchangesIn(vhost))
		}
	}
	info.Queues = depthOf(&totals.Reading)
	info.Stats = clusterStats{queueStatsOf(&totals.Reading), publisherStatsOf(&totals.Reading)}
	for _, node := range slices.Sorted(maps.Keys(totals.Listeners)) {
		for _, l := range totals.Listeners[node] {
			host, port := hostAndPort(l.Addr)
			info.Listeners = append(info.Listeners, listenerInfo{node, l.Protocol, host, port})
		}
	}
	return info, nil
}

func count[T any](items iter.Seq[T]) (n int) {
	for range items {
		n++
	}
	return n
}
