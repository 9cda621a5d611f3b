package chaos

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cmd/roost/server"
	"github.com/roostmq/roost/test/chaos/history"
	"github.com/roostmq/roost/test/rig"
)

var cutsFlag = flag.Int("cuts", 4, "how many times TestPowerCuts cuts the power of each cluster")

// site is a cluster in this process, on disks in memory that share one power supply.
type site struct {
	*trial
	random  *rand.Rand
	supply  *supply
	configs []cluster.Config
	disks   []*vfs.MemFS
	servers []*server.Server
}

func newSite(t *testing.T, seed uint64, size int) *site {
	s := &site{trial: newTrial(t, seed), random: rand.New(rand.NewPCG(seed, 0)), supply: new(supply)}
	s.broken = s.failure
	ports, err := rig.ReservePorts()
	s.must(err)
	t.Cleanup(func() { ports.Close() })
	var join []string
	for range size {
		join = append(join, ports.Next())
		ports.Next()
	}
	for i := range size {
		name := fmt.Sprint("n", i)
		log, err := os.Create(filepath.Join(s.dir, name+".log"))
		s.must(err)
		t.Cleanup(func() { log.Close() })
		s.disks = append(s.disks, vfs.NewCrashableMem())
		s.configs = append(s.configs, cluster.Config{
			Name: name, DataDir: "/data", ClusterAddr: join[i], Join: join, BootstrapExpect: size,
			Secret: "a secret for the tests", SegmentBytes: 256 << 10, Logger: slog.New(slog.NewTextHandler(log, nil)),
		})
	}
	t.Cleanup(s.stop)
	s.startClients(s.start())
	s.recover()
	return s
}

func (s *site) start() (addrs map[string]string) {
	addrs = map[string]string{}
	for _, i := range s.random.Perm(len(s.configs)) {
		config := s.configs[i]
		config.FS = poweredFS{s.disks[i], s.supply}
		node, err := server.Start(server.Config{Cluster: config, Listen: server.Addrs{AMQP: "127.0.0.1:0", HTTP: "127.0.0.1:0"}})
		s.must(err)
		s.servers, addrs[config.Name] = append(s.servers, node), node.Addrs.AMQP
	}
	for _, node := range s.servers {
		s.await("start", node.Ready)
	}
	return addrs
}

func (s *site) stop() {
	var stops sync.WaitGroup
	for _, node := range s.servers {
		stops.Go(func() {
			_ = node.Node.Close() // First, so that Stop does not wait to hand over.
			if err := node.Stop(); err != nil {
				s.t.Error(err)
			}
		})
	}
	stops.Wait()
	s.servers = nil
}

func (s *site) failure() error {
	for _, node := range s.servers {
		select {
		case err := <-node.Failed():
			return err
		default:
		}
	}
	return nil
}

func (s *site) recover() {
	var nodes []string
	for _, config := range s.configs {
		nodes = append(nodes, config.Name)
	}
	s.await("serve", s.clients.Progress(nodes))
	s.log.Add(history.Event{Kind: history.Calm})
}

// cut keeps only what was synced, on every node at one instant, or also some of the other blocks.
// The old nodes then stop on disks that nobody will read, with no client to hear them.
func (s *site) cut() {
	time.Sleep(time.Duration(s.random.Int64N(int64(time.Second))))
	torn := []int{0, 0, 50, 90}[s.random.IntN(4)]
	s.note("cut the power, keeping %d%% of unsynced blocks", torn)
	for _, config := range s.configs {
		s.log.Add(history.Event{Kind: history.Disturb, Node: config.Name})
	}
	blocks := rand.New(rand.NewPCG(s.random.Uint64(), 0))
	s.supply.Lock()
	s.clients.Sever()
	for i, disk := range s.disks {
		s.disks[i] = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: torn, RNG: blocks})
	}
	s.supply.Unlock()
	s.stop()
	s.supply = new(supply)
	s.clients.SetNodes(s.start())
	s.recover()
}

func (s *site) finish() []history.Violation {
	// A node that finds its store damaged copies the others', which would hide a missing fsync.
	for i, disk := range s.disks {
		if aside, _ := disk.List("/data"); slices.ContainsFunc(aside, func(name string) bool { return strings.HasPrefix(name, "damaged-") }) {
			s.stall(errors.New(s.configs[i].Name + " took a power cut for damage"))
		}
	}
	return s.verdict(&rig.Node{HTTPAddr: s.servers[0].Addrs.HTTP})
}

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint("nodes=", size), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, firstSeed(), size)
			for i := 0; i < *cutsFlag && !s.hasStalled(); i++ {
				s.cut()
			}
			s.pass(s.finish())
		})
	}
}

func TestCatchesMissingFsync(t *testing.T) {
	t.Parallel()
	catch(t, history.Lost, func(t *testing.T, seed uint64) []history.Violation {
		s := newSite(t, seed, 3)
		s.supply.Lock()
		s.supply.skipSyncs = true
		s.supply.Unlock()
		s.recover()
		s.cut()
		return s.finish()
	})
}

// catch runs rounds of a broken broker until one breaks the rule.
func catch(t *testing.T, rule history.Rule, round func(*testing.T, uint64) []history.Violation) {
	const rounds = 5
	caught := false
	for seed := uint64(1); seed <= rounds && !caught; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			violations := round(t, seed)
			if i := slices.IndexFunc(violations, func(v history.Violation) bool { return v.Rule == rule }); i >= 0 {
				caught, violations = true, violations[i:]
			}
			t.Logf("caught: %t %v", caught, violations[:min(1, len(violations))])
		})
	}
	if !caught {
		t.Errorf("%d rounds found no violation of the rule %q", rounds, rule)
	}
}
