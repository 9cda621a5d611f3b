package metrics

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
)

// Node is what the metrics need of a *cluster.Node.
type Node interface {
	View() *catalog.View
	Linked(catalog.NodeID) bool
}

// Config names the node to report on.
type Config struct {
	Node          Node
	Survey        interface{ Load() survey.Load }
	Ready         func() error
	Name, Version string
	// Others holds the metrics that other packages keep. It may be nil.
	Others prometheus.Gatherer
	Logger *slog.Logger
}

// Handler serves the metrics. It checks no login.
func Handler(config Config) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{config}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	all := prometheus.Gatherers{registry}
	if config.Others != nil {
		all = append(all, config.Others)
	}
	return promhttp.HandlerFor(all, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError,
	})
}

// A metric is read from a T.
type metric[T any] struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(T) float64
}

func (m metric[T]) collect(out chan<- prometheus.Metric, from T, labels ...string) {
	out <- prometheus.MustNewConstMetric(m.desc, m.kind, m.value(from), labels...)
}

// scrape is the node at one moment.
type scrape struct {
	Config
	survey.Load
	view     *catalog.View
	unlisted int
}

func nodeMetric(kind prometheus.ValueType, name, help string, value func(*scrape) int64) metric[*scrape] {
	return metric[*scrape]{prometheus.NewDesc(name, help, nil, nil), kind, func(s *scrape) float64 { return float64(value(s)) }}
}

func gauge(name, help string, value func(*scrape) int64) metric[*scrape] {
	return nodeMetric(prometheus.GaugeValue, name, help, value)
}

func total(name, help string, figure survey.Figure) metric[*scrape] {
	return nodeMetric(prometheus.CounterValue, name, help, func(s *scrape) int64 { return s.Total[figure] })
}

var infoDesc = prometheus.NewDesc("roost_info", "The node's name and version.", []string{"node", "version"}, nil)

var nodeMetrics = []metric[*scrape]{
	gauge("roost_ready", "Whether the node can serve clients.", func(s *scrape) int64 {
		if s.Ready() != nil {
			return 0
		}
		return 1
	}),
	gauge("roost_connections", "AMQP connections to this node.", func(s *scrape) int64 { return int64(s.Load.Node.Clients) }),
	gauge("roost_budget_used_bytes", "Bytes of publishes on their way, and of socket buffers.", func(s *scrape) int64 { return s.Load.Node.BudgetUsed }),
	gauge("roost_budget_limit_bytes", "Budget use at which publishers wait.", func(s *scrape) int64 { return s.Load.Node.BudgetLimit }),
	gauge("roost_cluster_queues", "Queues in the whole cluster.", func(s *scrape) int64 { return int64(s.view.NumQueues()) }),
	gauge("roost_cluster_replicas_unreachable", "Replicas of queue groups on nodes that this node does not reach.", (*scrape).unreachableReplicas),
	gauge("roost_messages_ready", "Ready messages in the queues that this node leads.", func(s *scrape) int64 { return s.Total[survey.Ready] }),
	gauge("roost_messages_unacked", "Unacked messages in the queues that this node leads.", func(s *scrape) int64 { return s.Total[survey.Unacked] }),
	gauge("roost_queues_unlisted", "Busy queues that this node leads and that have no series of their own.", func(s *scrape) int64 { return int64(s.unlisted) }),
	total("roost_published_total", "Messages published to this node.", survey.Published),
	total("roost_confirmed_total", "Publishes that this node confirmed.", survey.Confirmed),
	total("roost_unroutable_total", "Publishes that reached no queue.", survey.Unroutable),
	total("roost_delivered_total", "Messages sent to this node's clients, gets included.", survey.Delivered),
	total("roost_redelivered_total", "Deliveries that were marked redelivered.", survey.Redelivered),
	total("roost_acked_total", "Messages that this node's clients acked.", survey.Acked),
	total("roost_local_deliveries_total", "Messages that this node's queues gave to consumers on this node.", survey.Local),
	total("roost_remote_deliveries_total", "Messages that this node's queues gave to consumers on other nodes.", survey.Remote),
	total("roost_dead_lettered_total", "Messages that this node's queues dead-lettered.", survey.DeadLettered),
	nodeMetric(prometheus.CounterValue, "roost_dead_letters_dropped_total", "Dead letters that were routed nowhere, or round a cycle.",
		func(s *scrape) int64 { return s.DeadLettersDropped }),
}

func (s *scrape) unreachableReplicas() (n int64) {
	for _, group := range s.view.Groups() {
		for _, member := range group.Members {
			if !s.Config.Node.Linked(member) {
				n++
			}
		}
	}
	return n
}

type collector struct{ Config }

func (collector) Describe(out chan<- *prometheus.Desc) {
	out <- infoDesc
	for _, m := range nodeMetrics {
		out <- m.desc
	}
	for _, m := range queueMetrics {
		out <- m.desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := &scrape{Config: c.Config, Load: c.Survey.Load(), view: c.Node.View()}
	listed := fullest(s.Queues)
	s.unlisted = len(s.Queues) - len(listed)
	out <- prometheus.MustNewConstMetric(infoDesc, prometheus.GaugeValue, 1, label(c.Name), label(c.Version))
	for _, m := range nodeMetrics {
		m.collect(out, s)
	}
	for _, q := range listed {
		if known := s.view.QueueByID(q.ID); known != nil {
			for _, m := range queueMetrics {
				m.collect(out, q, label(known.Vhost), label(known.Name))
			}
		}
	}
}
