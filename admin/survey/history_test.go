package survey

import (
	"maps"
	"slices"
	"testing"
	"time"
)

var start = time.UnixMilli(1_800_000_000_000)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

type snapshot = map[subject[int]]Figures

func TestRates(t *testing.T) {
	h, q := history[int]{depth: maxTicks}, subject[int]{1, 1}
	h.record(second(0), maps.All(snapshot{}))
	expect := func(what string, s subject[int], now Figures, at int, published, ready float64) {
		t.Helper()
		if r := h.read(s, now, second(at), 0); r.Rates[Published] != published || r.Rates[Ready] != ready {
			t.Errorf("%s: rates are %v and %v, want %v and %v", what, r.Rates[Published], r.Rates[Ready], published, ready)
		}
	}
	expect("before its first sample", q, Figures{Published: 20, Ready: 20}, 2, 10, 0)
	h.record(second(5), maps.All(snapshot{q: {Published: 50, Ready: 50}}))
	h.record(second(10), maps.All(snapshot{q: {Published: 100, Ready: 40}}))
	expect("steady", q, Figures{Published: 130, Ready: 34}, 13, 10, -2)
	expect("under a new leader", subject[int]{1, 2}, Figures{Published: 8, Ready: 1000}, 13, 1, 0)
	for at := 15; at <= 25; at += 5 {
		h.record(second(at), maps.All(snapshot{q: {Published: 130, Ready: 34}}))
	}
	expect("at rest", q, Figures{Published: 130, Ready: 34}, 26, 0, 0)
}

func TestSamplesOfNodesAddUp(t *testing.T) {
	var sum Reading
	for node, late := range []time.Duration{time.Millisecond, 40 * time.Millisecond} {
		h, q := history[int]{depth: maxTicks}, subject[int]{}
		for tick, ready := range []int64{1, 2, 2, 4}[node:] {
			h.record(second(5*(tick+node)).Add(late), maps.All(snapshot{q: {Ready: ready}}))
		}
		r := h.read(q, Figures{}, second(16), time.Minute)
		sum.Add(&r)
	}
	var want []Sample
	for i, ready := range []int64{8, 4, 4, 1} {
		want = append(want, Sample{second(15 - 5*i).UnixMilli(), Figures{Ready: ready}})
	}
	if !slices.Equal(sum.Samples, want) {
		t.Errorf("samples are %v, want %v", sum.Samples, want)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	const busy = 2000
	h, all := history[int]{depth: maxTicks}, snapshot{}
	held := func() (n int) {
		for _, s := range h.series {
			n += len(s.changes)
		}
		return n
	}
	for tick := range 2 * maxTicks {
		for i := range busy {
			all[subject[int]{key: i}] = Figures{Published: int64(min(tick, maxTicks-1))}
		}
		if h.record(second(5*tick), maps.All(all)); held() > sampleBudget {
			t.Fatalf("%d samples are held at tick %d", held(), tick)
		}
	}
	if held() != busy || len(h.ticks) != maxTicks {
		t.Errorf("%d samples and %d ticks are held for %d subjects at rest", held(), len(h.ticks), busy)
	}
	if h.record(second(9999), maps.All(snapshot{})); held() != 0 {
		t.Errorf("%d samples outlive their subjects", held())
	}
}
