package cluster

import (
	"bytes"
	"errors"
	"io"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/roostmq/roost/raftlog"
)

// damage flips a byte in each copy of data on a node's disk.
func (c *testCluster) damage(n *testNode, data []byte) {
	c.Helper()
	dir := path.Join(n.config.DataDir, storeDir, "segments")
	names, err := n.disk.List(dir)
	c.must(err)
	found := false
	for _, name := range names {
		f, err := n.disk.OpenReadWrite(path.Join(dir, name), vfs.WriteCategoryUnspecified)
		c.must(err)
		content, err := io.ReadAll(f)
		c.must(err)
		if at := bytes.Index(content, data); at >= 0 {
			at += len(data) / 2
			_, err = f.WriteAt([]byte{^content[at]}, int64(at))
			found = true
		}
		c.must(errors.Join(err, f.Sync(), f.Close()))
	}
	if !found {
		c.Fatalf("%s does not have the data", n.config.Name)
	}
}

func TestADamagedBlobIsNeverReturnedAndIsRepaired(t *testing.T) {
	c := newCluster(t, 3)
	n := c.nodes[0]
	g := c.homeOf(n)
	ref, data := c.store(g, 1000)
	c.store(g, 100)
	c.verify()
	c.stop(n)
	c.damage(n, data)
	c.start(n)
	c.settle()
	if _, err := n.LocalBlob(g, ref, nil); !isDamage(err) {
		t.Fatalf("got %v", err)
	}
	if got, err := n.FetchBlob(c.ctx(), g, ref, n.ID()); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("got %q, %v", got, err)
	}
	c.until("another replica leads", func() bool { return c.leader(g) != n })
	c.verify()
	ref.Term++
	if _, err := n.FetchBlob(c.ctx(), g, ref, 0); !errors.Is(err, raftlog.ErrMissing) {
		t.Errorf("another term's blob gave %v", err)
	}
}

func TestWithNoGoodCopyTheErrorSaysWhatIsDamaged(t *testing.T) {
	c := newCluster(t, 2)
	g := c.homeOf(c.nodes[0])
	ref, data := c.store(g, 1000)
	c.store(g, 100)
	c.verify()
	for _, n := range c.nodes {
		c.stop(n)
		c.damage(n, data)
	}
	c.start(c.nodes...)
	c.settle()
	_, err := c.nodes[1].FetchBlob(c.ctx(), g, ref, c.nodes[0].ID())
	if !errors.Is(err, ErrDamaged) || strings.Count(err.Error(), ".seg is damaged at offset") != 2 || !strings.Contains(err.Error(), "node n1") {
		t.Errorf("got %v", err)
	}
	c.store(g, 100) // The group's other messages are still served.
}

func TestADamagedLogIsRebuiltFromTheOthers(t *testing.T) {
	c := newCluster(t, 3)
	n := c.nodes[0]
	g := c.homeOf(n)
	_, data := c.store(g, 1000)
	c.storeEverywhere(100)
	c.crash(n) // No checkpoint covers the entry, so starting reads it.
	c.damage(n, data)
	c.start(n)
	c.settle()
	c.verify()
}

func TestAnEntryThatRotsBeforeItIsAppliedIsNotSkipped(t *testing.T) {
	c := newCluster(t, 3, steady)
	n := c.nodes[1]
	g := c.homeOf(c.nodes[0])
	old := n.replica(g)
	ref, data := c.store(g, 1000)
	c.until("the follower has the entry", func() bool { return endOf(old.log).Index >= ref.Index })
	c.must(old.log.Sync(ref.Index))
	c.damage(n, data)
	// An idle follower applies late, and by then the entry has left the cache.
	c.until("the entry is read from the disk", func() bool {
		c.store(c.homeOf(n), 1<<20)
		_, err := old.log.Blob(ref, nil)
		return err != nil
	})
	unapplied := old.applied.Load() < ref.Index
	c.store(g, 100)
	if unapplied {
		c.until("the replica is rebuilt", func() bool { return n.replica(g) != old })
	}
	c.until("it has caught up", func() bool {
		c.store(g, 100)
		_, err := n.LocalBlob(g, ref, nil)
		return err == nil
	})
	c.verify()
}

func TestALeaderWhoseDiskFillsGivesWayAndRecovers(t *testing.T) {
	var full atomic.Bool
	c := newCluster(t, 3, func(cfg *Config) {
		if cfg.Name == "n1" {
			cfg.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				grows := op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpFileWriteAt || op.Kind == errorfs.OpFilePreallocate
				if full.Load() && grows && !strings.Contains(op.Path, "index") {
					return syscall.ENOSPC
				}
				return nil
			}))
		}
	})
	n := c.nodes[0]
	g := c.homeOf(n)
	_, data := c.store(g, 4<<20)
	full.Store(true)
	// These repeats overfill the store's buffer, which stops Raft's main loop.
	m := n.app.machine(g)
	for range 12 {
		m.replica.Propose(m.leading(), data)
		time.Sleep(time.Millisecond)
	}
	c.store(g, 100)
	c.until("the others know", func() bool { return len(c.nodes[1].Alarms()) == 1 })
	c.storeEverywhere(100)
	for _, name := range []string{"a", "b", "c"} {
		c.declare(c.nodes[1], name)
	}
	full.Store(false)
	c.until("the alarm clears", func() bool { return len(n.Alarms()) == 0 })
	c.settle()
	c.wantQueue("c", n)
	c.verify()
}

func TestALeaderWhoseDiskHangsGivesWayAndRecovers(t *testing.T) {
	var hang sync.RWMutex
	c := newCluster(t, 3, func(cfg *Config) {
		if cfg.Name == "n1" {
			cfg.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
					hang.RLock()
					defer hang.RUnlock()
				}
				return nil
			}))
		}
	})
	n := c.nodes[0]
	c.storeEverywhere(100)
	func() {
		hang.Lock()
		defer hang.Unlock()
		c.storeEverywhere(100)
		for _, name := range []string{"a", "b", "c"} {
			c.declare(c.nodes[1], name)
		}
		if alarms := c.nodes[1].Alarms(); len(alarms) > 0 {
			t.Errorf("publishers are blocked by %v", alarms)
		}
	}()
	c.until("it leads again", func() bool { return c.leader(c.homeOf(n)) == n })
	c.settle()
	c.wantQueue("c", n)
	c.verify()
}

func TestAFailedDiskStopsItsNodeWithoutAPanic(t *testing.T) {
	var broken atomic.Bool
	c := newCluster(t, 3, func(cfg *Config) {
		if cfg.Name == "n1" {
			cfg.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if broken.Load() && op.Kind == errorfs.OpFileSyncData && strings.HasSuffix(op.Path, ".log") {
					return syscall.EIO
				}
				return nil
			}))
		}
	})
	n := c.nodes[0]
	g := c.homeOf(n)
	c.store(g, 100)
	broken.Store(true)
	c.must(n.replica(g).stepDown()) // Raft saves the next term.
	if err := <-n.Failed(); !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v", err)
	}
	_ = n.Close() // It reports the same failure.
	n.Node = nil
	c.store(g, 100)
}
