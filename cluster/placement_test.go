package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/roostmq/roost/cluster/catalog"
)

func TestLayoutsStayValidAsNodesComeAndGo(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		l, zones := &layout{replicas: 1 + 2*random.IntN(3)}, 1+random.IntN(4)
		for step := range 12 {
			if len(l.nodes) > 1 && random.IntN(3) == 0 {
				l.drop(l.nodes[random.IntN(len(l.nodes))].ID)
			} else {
				l.add(catalog.Node{ID: NodeID(step + 1), Zone: fmt.Sprint(random.IntN(zones)), Serving: true}, 0)
			}
			l.grow()
			balanced := random.IntN(2) == 0
			if balanced {
				l.balance()
			}
			if err := checkLayout(l, balanced); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
		}
	}
}

func checkLayout(l *layout, balanced bool) error {
	zonesOf := func(ids []NodeID) int {
		zones := map[string]bool{}
		for _, id := range ids {
			zones[l.node(id).Zone] = true
		}
		return len(zones)
	}
	all := l.ids(usable)
	for _, g := range l.groups {
		distinct := slices.Compact(slices.Sorted(slices.Values(g.Members)))
		if len(distinct) != min(l.replicas, len(all)) || len(distinct) != len(g.Members) || !slices.Contains(g.Members, g.Home) {
			return fmt.Errorf("group %+v is not whole", g)
		}
		if balanced && zonesOf(g.Members) != min(l.replicas, zonesOf(all)) {
			return fmt.Errorf("group %+v could span more zones", g)
		}
	}
	least, most := l.homes(slices.MinFunc(all, l.byHomes)), l.homes(slices.MaxFunc(all, l.byHomes))
	if least < groupsPerNode || balanced && most > least+1 {
		return fmt.Errorf("nodes are home to from %d to %d groups", least, most)
	}
	return nil
}
