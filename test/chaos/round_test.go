//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/test/chaos/firewall"
	"github.com/roostmq/roost/test/chaos/history"
	"github.com/roostmq/roost/test/rig"
)

// setup describes a round's cluster.
type setup struct {
	founders int
	binary   string // Empty for the one under test.
	// smallDisks puts each node on a file system that can be filled.
	smallDisks bool
}

// round is a trial of real processes.
type round struct {
	*trial
	setup
	random   *rand.Rand
	cluster  *rig.Cluster
	firewall *firewall.Firewall
	members  []*rig.Node // The cluster's other nodes are spare.
	down     map[*rig.Node]bool
	// damaged has the names of nodes that may find damage, and then rightly decline to lead for a minute.
	damaged map[string]bool
	// calm says that the cluster has recovered from every earlier fault.
	calm bool
}

func newRound(t *testing.T, seed uint64, s setup) *round {
	r := &round{trial: newTrial(t, seed), setup: s, random: rand.New(rand.NewPCG(seed, 0)), down: map[*rig.Node]bool{}, damaged: map[string]bool{}}
	r.broken = r.crashes
	var err error
	// With no disk alarm ahead of it, a full disk is met by a write.
	r.cluster, err = rig.Prepare(rig.Options{Nodes: rig.MaxNodes, Flags: []string{"--disk-free-limit", "0"}})
	r.must(err)
	t.Cleanup(func() { r.must(r.cluster.Close()) })

	var ends []firewall.Node
	var advertised []string
	for _, n := range r.cluster.Nodes {
		addr := r.cluster.Ports.Next()
		r.cluster.Ports.Next()
		advertised = append(advertised, addr)
		ends = append(ends, firewall.Node{Real: netip.MustParseAddrPort(n.ClusterAddr), Advertised: netip.MustParseAddrPort(addr), PID: n.PID})
	}
	r.firewall, err = firewall.New(ends)
	r.must(err)
	t.Cleanup(r.firewall.Close)

	for i, n := range r.cluster.Nodes {
		n.LogFile = filepath.Join(r.dir, n.Name+".log")
		n.JoinFlags = []string{"--advertise-addr", advertised[i], "--join", strings.Join(advertised, ","), "--bootstrap-expect", strconv.Itoa(s.founders)}
		if s.binary != "" {
			n.Binary = s.binary
		}
		if s.smallDisks {
			n.DataDir = filepath.Join(smallDisk(t), "data")
		}
	}
	r.members = slices.Clone(r.cluster.Nodes[:s.founders])
	r.start(r.members...)
	r.await("found the cluster", r.whole)
	if r.hasStalled() {
		t.Fatal(r.violations[0])
	}
	r.startClients(r.addrs())
	r.recover()
	return r
}

func (r *round) addrs() map[string]string {
	addrs := map[string]string{}
	for _, n := range r.members {
		addrs[n.Name] = n.AMQPAddr
	}
	return addrs
}

// pick chooses some members.
func (r *round) pick(count int) (nodes []*rig.Node) {
	for _, i := range r.random.Perm(len(r.members))[:count] {
		nodes = append(nodes, r.members[i])
	}
	return nodes
}

func (r *round) others(nodes ...*rig.Node) []*rig.Node { return without(r.members, nodes...) }

func without(all []*rig.Node, nodes ...*rig.Node) []*rig.Node {
	return slices.DeleteFunc(slices.Clone(all), func(n *rig.Node) bool { return slices.Contains(nodes, n) })
}

func names(nodes []*rig.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

func (r *round) oneIn(n int) bool { return r.random.IntN(n) == 0 }

func (r *round) sleepUpTo(d time.Duration) { time.Sleep(time.Duration(r.random.Int64N(int64(d)))) }

// disturb excuses the clients of a fault's victims. It excuses all if the rest may not be a majority.
func (r *round) disturb(victims ...*rig.Node) {
	if !r.calm || 2*len(victims) >= len(r.members) {
		victims = r.members
	}
	r.calm = false
	for _, n := range victims {
		r.log.Add(history.Event{Kind: history.Disturb, Node: n.Name})
	}
}

// hold lets a fault last: for a time on either side of the failure timeout, or, half the time if
// every group still has a majority, until the other nodes have shown that they serve.
func (r *round) hold(victims ...*rig.Node) {
	if len(victims) > 1 || r.oneIn(2) {
		r.sleepUpTo(4 * time.Second)
		return
	}
	r.serve(r.others(victims...))
}

func (r *round) serve(nodes []*rig.Node) {
	r.await(fmt.Sprint("serve on ", names(nodes)), r.clients.Progress(names(nodes)))
}

// recover waits until every member serves and holds its replicas.
func (r *round) recover() {
	r.await("heal", r.whole)
	r.serve(r.members)
	r.await("stay healed", r.whole)
	if r.calm = !r.hasStalled(); r.calm {
		r.log.Add(history.Event{Kind: history.Calm})
	}
}

func (r *round) whole() error {
	for _, n := range r.members {
		if err := n.Ready(); err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
	}
	status, err := r.status(r.members[0])
	if err != nil {
		return err
	}
	status.Moves = slices.DeleteFunc(status.Moves, func(m cluster.Move) bool {
		return m.Kind == cluster.MoveLeadership && r.damaged[m.Node]
	})
	if len(status.Nodes) != len(r.members) || len(status.Moves) > 0 {
		return fmt.Errorf("%d nodes, and moves %+v", len(status.Nodes), status.Moves)
	}
	for _, g := range status.Groups {
		// A replica that is being rebuilt stays a voter, so only its lag gives it away.
		unfit := func(r cluster.ReplicaStatus) bool { return !r.Voter || !r.Online || r.Lag > 20 }
		if g.Leader == "" || len(g.Replicas) < 3 || slices.ContainsFunc(g.Replicas, unfit) {
			return fmt.Errorf("group %+v", g)
		}
	}
	return nil
}

func (r *round) status(n *rig.Node) (status cluster.Status, err error) {
	return status, n.API("GET", "/cluster", nil, &status)
}

// crashes reports the members that should be running and are not. A node that finds its index
// damaged stops by design, and is started again as a service manager would.
func (r *round) crashes() (err error) {
	for _, n := range r.members {
		if r.down[n] || n.Running() {
			continue
		}
		mark, unmarked := os.Stat(filepath.Join(n.DataDir, "store", "DAMAGED"))
		if unmarked != nil || !r.damaged[n.Name] {
			err = errors.Join(err, fmt.Errorf("%s has exited", n.Name))
			continue
		}
		r.note("restart %s, which found its index damaged", n.Name)
		// Its own clients lost it when it stopped, which was before anyone looked.
		r.log.Add(history.Event{Kind: history.Disturb, Node: n.Name, Late: time.Since(mark.ModTime())})
		r.disturb(n)
		r.start(n)
	}
	return err
}

func (r *round) start(nodes ...*rig.Node) {
	for _, n := range nodes {
		r.must(r.firewall.SetUp(n.Index, true))
		r.must(n.Launch())
		r.down[n] = false
	}
}

func (r *round) kill(nodes ...*rig.Node) {
	if err := r.crashes(); err != nil {
		r.stall(err)
	}
	rig.Kill(nodes...)
	r.ended(nodes...)
}

func (r *round) ended(nodes ...*rig.Node) {
	for _, n := range nodes {
		r.must(r.firewall.SetUp(n.Index, false))
		r.down[n] = true
	}
}

func (r *round) wipe(n *rig.Node) { r.must(os.RemoveAll(n.DataDir)) }

// finish heals, and returns every violation.
func (r *round) finish() []history.Violation {
	if !r.calm {
		r.recover()
	}
	return r.verdict(r.members[0])
}
