package cluster

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"
)

// meteredDisk says that it has as much room as the test likes.
type meteredDisk struct {
	vfs.FS
	free, asked atomic.Uint64
}

func (d *meteredDisk) GetDiskUsage(dir string) (vfs.DiskUsage, error) {
	if dir == "/data" {
		d.asked.Add(1)
	}
	return vfs.DiskUsage{AvailBytes: d.free.Load()}, nil
}

func TestAlarmsReachEveryNodeAndClearWithAMargin(t *testing.T) {
	const limit = 100 << 20
	disk, registry := &meteredDisk{FS: vfs.NewMem()}, prometheus.NewRegistry()
	disk.free.Store(limit - 1)
	c := newCluster(t, 2, steady, func(cfg *Config) {
		if cfg.Name == "n1" {
			cfg.FS, cfg.DiskFreeLimit, cfg.Registerer = disk, limit, registry
		} else {
			cfg.MemoryLimit = 1
		}
	})
	a, b := c.nodes[0], c.nodes[1]
	short := Alarm{Node: a.ID(), Resource: ResourceDisk}
	for _, n := range c.nodes {
		c.until("both alarms are known", func() bool {
			return slices.Contains(n.Alarms(), short) && slices.Contains(n.Alarms(), Alarm{Node: b.ID(), Resource: ResourceMemory}) && n.app.events().alarms > 0
		})
	}
	c.declare(a, "q")
	c.store(c.homeOf(a), 100)
	if s := c.settle(); !slices.Equal(s.Nodes[0].Alarms, []string{ResourceDisk}) || s.Nodes[0].DiskFree != limit-1 {
		t.Errorf("got %+v", s.Nodes[0])
	}
	families, err := registry.Gather()
	c.must(err)
	figures := map[string]float64{}
	for _, f := range families {
		for _, m := range f.GetMetric() {
			figures[f.GetName()] += m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	for _, name := range []string{"roost_alarm", "roost_link_sent_bytes_total", "roost_raft_commit_seconds", "roost_raft_elections_total"} {
		if figures[name] == 0 {
			t.Errorf("%s is zero", name)
		}
	}

	disk.free.Store(limit + 1)
	asked := disk.asked.Load()
	c.until("the disk has been measured again", func() bool { return disk.asked.Load() > asked+1 })
	if !slices.Contains(a.Alarms(), short) {
		t.Error("the alarm cleared within its margin")
	}
	disk.free.Store(2 * limit)
	c.until("the alarm clears", func() bool { return !slices.Contains(b.Alarms(), short) })
	c.stop(b)
	c.until("a stopped node's alarm clears", func() bool { return len(a.Alarms()) == 0 })
}
