package raftlog

import (
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Usage says what a store takes up on disk.
type Usage struct {
	// DiskBytes counts segment files at their nominal size, the index and the reserves.
	DiskBytes int64
	// LiveBytes counts log entries and pinned blobs. A pinned blob still in the log counts twice.
	LiveBytes int64
	// Full is set from when a write finds the disk full until there is room to spare.
	Full bool
	// Syncing is how long the present write and fsync of the log have taken so far.
	Syncing time.Duration
}

// Usage returns the store's use of the disk, or nothing once it is closed. It never waits for the disk.
func (s *Store) Usage() Usage {
	if s.enter() != nil {
		return Usage{}
	}
	defer s.leave()
	u := Usage{DiskBytes: s.indexBytes.Load(), Full: s.room.short()}
	if !u.Full {
		u.DiskBytes += int64(len(reserveFiles)) * s.reserveBytes()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.syncBegan.IsZero() {
		u.Syncing = time.Since(s.syncBegan)
	}
	u.DiskBytes += int64(len(s.segments)+len(s.spares)) * s.segmentBytes
	for _, seg := range s.segments {
		u.LiveBytes += seg.liveBytes()
	}
	return u
}

// measureIndex runs apart from Usage and the janitor, because Pebble's answer can wait for the disk.
func (s *Store) measureIndex(time.Time) error {
	s.indexBytes.Store(int64(s.db.Metrics().DiskSpaceUsage()))
	return nil
}

var (
	diskBytesDesc = prometheus.NewDesc("roost_storage_disk_bytes", "Disk taken by segments, the index and the reserves.", nil, nil)
	liveBytesDesc = prometheus.NewDesc("roost_storage_live_bytes", "Bytes of log entries and pinned message bodies.", nil, nil)
	fullDesc      = prometheus.NewDesc("roost_storage_full", "1 from when a write finds the disk full until there is room to spare.", nil, nil)
)

type metrics struct {
	store          *Store
	registerer     prometheus.Registerer
	fsyncSeconds   prometheus.Histogram
	rewrittenBytes prometheus.Counter
}

func newMetrics(s *Store, registerer prometheus.Registerer) (*metrics, error) {
	m := &metrics{
		store:      s,
		registerer: registerer,
		fsyncSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "roost_storage_fsync_seconds",
			Help:    "Time that each fsync of the log took.",
			Buckets: prometheus.ExponentialBuckets(50e-6, 2, 18),
		}),
		rewrittenBytes: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "roost_storage_rewritten_bytes_total",
			Help: "Bytes copied out of sparse segments.",
		}),
	}
	if registerer != nil {
		if err := registerer.Register(m); err != nil {
			return nil, fmt.Errorf("raftlog: register metrics: %w", err)
		}
	}
	return m, nil
}

func (m *metrics) unregister() {
	if m.registerer != nil {
		m.registerer.Unregister(m)
	}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	m.fsyncSeconds.Describe(out)
	m.rewrittenBytes.Describe(out)
	out <- diskBytesDesc
	out <- liveBytesDesc
	out <- fullDesc
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.fsyncSeconds.Collect(out)
	m.rewrittenBytes.Collect(out)
	usage, full := m.store.Usage(), 0.0
	if usage.Full {
		full = 1
	}
	out <- prometheus.MustNewConstMetric(diskBytesDesc, prometheus.GaugeValue, float64(usage.DiskBytes))
	out <- prometheus.MustNewConstMetric(liveBytesDesc, prometheus.GaugeValue, float64(usage.LiveBytes))
	out <- prometheus.MustNewConstMetric(fullDesc, prometheus.GaugeValue, full)
}
