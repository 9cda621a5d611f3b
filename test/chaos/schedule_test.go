//go:build linux

package chaos

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roostmq/roost/test/rig"
)

var (
	faultsFlag = flag.Int("faults", 0, "how many faults TestLongSchedule runs")
	onlyFlag   = flag.String("only", "", "the kinds of fault that TestLongSchedule picks from, with commas between")
)

const faultsPerRound = 25

// fault is one kind. Its run makes it and undoes it, and leaves the recovery to the cluster.
type fault struct {
	name   string
	weight int
	run    func(*round)
	// overlaps says that it may come before the cluster has recovered from another such fault.
	overlaps bool
	possible func(*round) bool
}

var faults = []fault{
	{name: "kill", weight: 4, run: (*round).killOne, overlaps: true},
	{name: "kill-two", weight: 2, run: (*round).killTwo, overlaps: true},
	{name: "kill-all", weight: 2, run: (*round).killAll, overlaps: true},
	{name: "sigterm", weight: 2, run: (*round).restart},
	{name: "freeze", weight: 3, run: (*round).freezeOne, overlaps: true},
	{name: "freeze-many", weight: 1, run: (*round).freezeMany, overlaps: true},
	{name: "partition", weight: 3, run: (*round).partition, overlaps: true},
	{name: "long-partition", weight: 1, run: (*round).longPartition},
	{name: "one-way", weight: 3, run: (*round).oneWay, overlaps: true},
	{name: "partial", weight: 3, run: (*round).partial, overlaps: true},
	{name: "flap", weight: 2, run: (*round).flap, overlaps: true},
	{name: "scramble", weight: 1, run: (*round).scramble, overlaps: true},
	{name: "full-disk", weight: 3, run: (*round).fillDisk, possible: func(r *round) bool { return r.smallDisks }},
	{name: "damage", weight: 4, run: (*round).damage},
	{name: "wipe", weight: 2, run: (*round).wipeOne},
	{name: "grow", weight: 1, run: (*round).grow, possible: func(r *round) bool { return len(r.members) < rig.MaxNodes }},
	{name: "shrink", weight: 3, run: (*round).shrink, possible: func(r *round) bool { return len(r.members) > 3 }},
	{name: "drain", weight: 1, run: (*round).drain},
	{name: "move-leaders", weight: 1, run: (*round).moveLeaders},
}

// play runs a schedule of so many faults, of the named kinds or of all, and returns their names.
func (r *round) play(count int, kinds ...string) (played []string) {
	var last fault
	for len(played) < count {
		var choices []fault
		for _, f := range faults {
			if (len(kinds) == 0 || slices.Contains(kinds, f.name)) && (f.possible == nil || f.possible(r)) {
				choices = append(choices, slices.Repeat([]fault{f}, f.weight)...)
			}
		}
		if len(choices) == 0 {
			break
		}
		next := choices[r.random.IntN(len(choices))]
		if overlap := last.overlaps && next.overlaps && r.oneIn(2); !overlap && !r.calm {
			r.recover()
		}
		if r.hasStalled() {
			break
		}
		next.run(r)
		last, played = next, append(played, next.name)
	}
	return played
}

// TestShortSchedule has one fault of each family. Its seeds are fixed, and so is its length.
func TestShortSchedule(t *testing.T) {
	t.Parallel()
	for i, kinds := range [][]string{
		{"kill", "partial", "freeze", "kill-all", "sigterm"},
		{"long-partition", "wipe", "grow", "shrink"},
		{"full-disk", "damage", "one-way"},
	} {
		t.Run(strings.Join(kinds, ","), func(t *testing.T) {
			t.Parallel()
			err := noSmallDisks()
			if err != nil && slices.Contains(kinds, "full-disk") {
				t.Log("leaving out the full disk: ", err)
			}
			r := newRound(t, uint64(1+i), setup{founders: 3, smallDisks: err == nil})
			for _, kind := range kinds {
				r.play(1, kind)
			}
			r.pass(r.finish())
		})
	}
}

// TestLongOutage lasts until gossip has forgotten the node.
func TestLongOutage(t *testing.T) {
	if *faultsFlag < 500 {
		t.Skip("run make chaos")
	}
	t.Parallel()
	r := newRound(t, firstSeed(), setup{founders: 3})
	r.outage(2 * time.Minute)
	r.pass(r.finish())
}

// TestLongSchedule runs rounds side by side, as many at once as -parallel says.
func TestLongSchedule(t *testing.T) {
	if *faultsFlag == 0 {
		t.Skip("give -faults, or run make chaos")
	}
	t.Parallel()
	if err := noSmallDisks(); err != nil {
		t.Log("leaving out full disks: ", err)
	}
	// With small segments, a round's few megabytes make logs be truncated, snapshots sent and files reused.
	small := build(t, edit{"raftlog/store.go", "cmp.Or(o.SegmentBytes, 64<<20)", "cmp.Or(o.SegmentBytes, 256<<10)"})
	kinds := strings.FieldsFunc(*onlyFlag, func(r rune) bool { return r == ',' })
	var mu sync.Mutex
	total, played := 0, map[string]int{}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(played)) {
			t.Logf("%4d %s", played[name], name)
		}
		t.Logf("%4d faults in all, from seed %d", total, firstSeed())
	})
	for done := 0; done < *faultsFlag; done += faultsPerRound {
		seed := firstSeed() + uint64(done/faultsPerRound)
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := setup{founders: 3, smallDisks: seed%3 != 0 && noSmallDisks() == nil}
			if seed%2 == 0 {
				s.binary = small
			}
			if seed%5 == 0 {
				s.founders = 5
			}
			r := newRound(t, seed, s)
			names := r.play(min(faultsPerRound, *faultsFlag-done), kinds...)
			r.pass(r.finish())
			mu.Lock()
			defer mu.Unlock()
			for _, name := range names {
				played[name]++
				total++
			}
		})
	}
}
