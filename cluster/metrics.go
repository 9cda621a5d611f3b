package cluster

import (
	"fmt"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// metrics has a fixed number of series, whatever the number of groups or nodes.
type metrics struct {
	sent, elections, damaged prometheus.Counter
	commitSeconds            prometheus.Histogram

	registerer prometheus.Registerer
	registered []prometheus.Collector
}

func newMetrics(n *Node) *metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &metrics{
		registerer: n.cfg.Registerer,
		sent:       counter("roost_link_sent_bytes_total", "Bytes sent to other nodes."),
		elections:  counter("roost_raft_elections_total", "Elections in which this node stood, handovers included."),
		damaged:    counter("roost_damaged_records_total", "Damaged records that this node found on its disk."),
		commitSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "roost_raft_commit_seconds", Help: "Time from appending an entry to its commit, in groups that this node leads.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 15),
		}),
	}
}

func (m *metrics) register(n *Node) error {
	if m.registerer == nil {
		return nil
	}
	gauge := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	alarm := func(resource string, on *atomic.Bool) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "roost_alarm", Help: "Whether this node is short of a resource.", ConstLabels: prometheus.Labels{"resource": resource},
		}, func() float64 { return float64(bit(on.Load())) })
	}
	for _, c := range []prometheus.Collector{
		m.sent, m.elections, m.damaged, m.commitSeconds,
		alarm(ResourceMemory, &n.alarms.memory), alarm(ResourceDisk, &n.alarms.disk),
		gauge("roost_memory_used_bytes", "Memory in use, as the memory alarm measures it.", func() float64 { return float64(n.alarms.memoryUsed.Load()) }),
		gauge("roost_memory_limit_bytes", "Memory use that raises the alarm.", func() float64 { return float64(n.cfg.MemoryLimit) }),
		gauge("roost_disk_free_bytes", "Free space on the data directory's disk.", func() float64 { return float64(n.alarms.diskFree.Load()) }),
		gauge("roost_disk_free_limit_bytes", "Free space below which the alarm is raised.", func() float64 { return float64(n.cfg.DiskFreeLimit) }),
		gauge("roost_cluster_nodes", "Members of the cluster.", func() float64 { return float64(len(n.View().Nodes())) }),
		gauge("roost_cluster_nodes_reachable", "Members that this node reaches, itself included.", func() float64 {
			return float64(count(members(n.View(), catalogGroup), n.Linked))
		}),
		gauge("roost_cluster_leased", "Whether this node is in touch with the majority and may deliver.", func() float64 { return float64(bit(n.Leased())) }),
		gauge("roost_raft_groups_led", "Groups that this node leads.", func() float64 { return float64(len(n.report().Led)) }),
		gauge("roost_raft_replica_lag_entries", "Entries that the slowest replica lacks, in groups that this node leads.", func() float64 {
			var lag uint64
			for _, g := range n.report().Led {
				for _, s := range g.Seats {
					lag = max(lag, s.Lag)
				}
			}
			return float64(lag)
		}),
	} {
		if err := m.registerer.Register(c); err != nil {
			m.unregister()
			return fmt.Errorf("register the cluster's metrics: %w", err)
		}
		m.registered = append(m.registered, c)
	}
	return nil
}

func (m *metrics) unregister() {
	for _, c := range m.registered {
		m.registerer.Unregister(c)
	}
}
