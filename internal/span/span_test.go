package span

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// TestSetAgreesWithBooleans checks a Set against one flag for each id.
func TestSetAgreesWithBooleans(t *testing.T) {
	const ids = 96
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		random := func() Range { return Of(r.Uint64N(ids), r.IntN(12)).Clip(Range{0, ids}) }
		var set Set
		var flags [ids]bool
		stretches := func(within Range) (list []Range) {
			for id := within.Start; id < within.End; id++ {
				if flags[id] {
					list = Extend(list, Of(id, 1))
				}
			}
			return list
		}
		for step := range 200 {
			change, add := random(), r.IntN(2) == 0
			if add {
				set.Add(change)
			} else {
				set.Remove(change)
			}
			for id := change.Start; id < change.End; id++ {
				flags[id] = add
			}
			if got, want := set.Ranges(), stretches(Range{0, ids}); !slices.Equal(got, want) || set.Empty() != (want == nil) {
				t.Fatalf("seed %d, step %d: the set is %v, want %v", seed, step, got, want)
			}
			probe := random()
			if got, want := slices.Collect(set.Within(probe)), stretches(probe); !slices.Equal(got, want) || set.Contains(probe.Start) != flags[probe.Start] {
				t.Fatalf("seed %d, step %d: within %v are %v, want %v", seed, step, probe, got, want)
			}
		}
	}
}
