package cluster

import (
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"slices"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/wait"
)

const (
	resourceInterval = 250 * time.Millisecond
	// collectInterval spaces the garbage collections that an alarm forces.
	collectInterval = time.Second
	// An alarm clears a tenth of its limit away from it, so that it does not flap.
	clearShare    = 10
	maxDiskMargin = 64 << 20
)

// alarmBoard holds this node's readings and the whole cluster's alarms.
type alarmBoard struct {
	memory, disk atomic.Bool
	// stuck says that writes are waiting for the disk, which is full or hangs.
	stuck                          atomic.Bool
	memoryUsed, diskUsed, diskFree atomic.Int64
	collected                      time.Duration
	all                            atomic.Pointer[[]Alarm]
}

// Alarms lists the alarms of every reachable member. The slice is shared and read-only.
func (n *Node) Alarms() []Alarm { return *n.alarms.all.Load() }

func (n *Node) watchResources() {
	for wait.Pause(n.ctx, nil, resourceInterval) {
		n.checkResources()
	}
}

func (n *Node) checkResources() {
	if err := n.store.Err(); err != nil {
		n.fail(err)
	}
	a, usage := &n.alarms, n.store.Usage()
	a.diskUsed.Store(usage.DiskBytes)
	if stuck := usage.Full || usage.Syncing > n.cfg.patience(); a.stuck.Swap(stuck) != stuck {
		if stuck {
			n.logger.Warn("the disk takes no writes; giving up leading", "full", usage.Full, "waited", usage.Syncing)
		} else {
			n.logger.Info("the disk takes writes again")
		}
		n.changed.notify()
	}
	n.setAlarm(&a.memory, ResourceMemory, n.shortOfMemory())
	n.setAlarm(&a.disk, ResourceDisk, n.shortOfDisk() || usage.Full)
}

func (n *Node) setAlarm(alarm *atomic.Bool, resource string, on bool) {
	if alarm.Swap(on) == on {
		return
	}
	if on {
		n.logger.Warn("alarm raised; publishers are blocked", "resource", resource,
			"memory_used", n.alarms.memoryUsed.Load(), "disk_free", n.alarms.diskFree.Load())
	} else {
		n.logger.Info("alarm cleared", "resource", resource)
	}
	n.changed.notify()
}

func (n *Node) shortOfMemory() bool {
	a, limit, used := &n.alarms, n.cfg.MemoryLimit, memoryInUse()
	if a.memory.Load() {
		limit -= limit / clearShare
	}
	// Garbage is no reason to block publishers, and a blocked node makes too
	// little of it to start a collection by itself.
	if limit > 0 && used >= limit && (!a.memory.Load() || link.Now()-a.collected >= collectInterval) {
		debug.FreeOSMemory()
		a.collected, used = link.Now(), memoryInUse()
	}
	a.memoryUsed.Store(used)
	return limit > 0 && used >= limit
}

// memoryInUse is what the runtime holds from the operating system. Without cgo
// that is all of the process's anonymous memory.
func memoryInUse() int64 {
	samples := []runtimemetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	runtimemetrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

func (n *Node) shortOfDisk() bool {
	a, limit := &n.alarms, n.cfg.DiskFreeLimit
	usage, err := n.cfg.FS.GetDiskUsage(n.cfg.DataDir)
	if err != nil {
		return false // A file system that cannot say still reports a write that finds it full.
	}
	a.diskFree.Store(int64(usage.AvailBytes))
	if a.disk.Load() {
		limit += min(limit/clearShare, maxDiskMargin)
	}
	return int64(usage.AvailBytes) < limit
}

func (n *Node) collectAlarms() {
	var all []Alarm
	add := func(id NodeID, memory, disk bool) {
		if memory {
			all = append(all, Alarm{Node: id, Resource: ResourceMemory})
		}
		if disk {
			all = append(all, Alarm{Node: id, Resource: ResourceDisk})
		}
	}
	add(n.id, n.alarms.memory.Load(), n.alarms.disk.Load())
	for _, id := range without(members(n.View(), catalogGroup), n.id) {
		said := n.noticeOf(id)
		add(id, said.MemoryAlarm, said.DiskAlarm)
	}
	if old := n.alarms.all.Swap(&all); !slices.Equal(*old, all) {
		n.app.AlarmsChanged()
	}
}
