package catalog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/roostmq/roost/cluster/catalog/field"
)

func TestDirectFanoutAndExtraKeys(t *testing.T) {
	f := newFixture(t)
	f.queues("a", "b", "c")
	f.do(bind("amq.direct", "a", "1", nil), bind("amq.direct", "a", "2", nil), bind("amq.direct", "b", "2", nil),
		bind("amq.fanout", "a", "1", nil), bind("amq.fanout", "a", "2", nil), bind("amq.fanout", "c", "", nil), bind("amq.topic", "c", "x.*", nil))
	v := f.View()
	want(t, "default", route(v, "", "b", nil), "b")
	want(t, "default with CC", route(v, "", "none", nil, "c", "a", "c"), "a c")
	want(t, "direct", route(v, "amq.direct", "1", nil), "a")
	want(t, "direct, unbound key", route(v, "amq.direct", "", nil), "")
	want(t, "direct with CC", route(v, "amq.direct", "1", nil, "2"), "a b")
	want(t, "fanout", route(v, "amq.fanout", "any", nil), "a c")
	want(t, "topic with CC", route(v, "amq.topic", "y", nil, "x.y"), "c")
	for name, expected := range map[string]bool{"amq.topic": true, "amq.headers": false} {
		_, byKey := new(Router).Route(v, v.Exchange("/", name), nil, nil, nil)
		want(t, "byKey of "+name, byKey, expected)
	}
}

func TestExchangeCyclesAndAlternates(t *testing.T) {
	f := newFixture(t)
	f.queues("q", "lost")
	const ring = 40
	for i := range ring {
		f.do(exchange(fmt.Sprint(i), Fanout, nil), bind(fmt.Sprint(i), "q", "", nil))
	}
	for i := range ring {
		f.do(link(fmt.Sprint(i), fmt.Sprint((i+1)%ring), ""), link(fmt.Sprint(i), fmt.Sprint(i), ""))
	}
	want(t, "ring", route(f.View(), "0", "", nil), "q")

	f.do(exchange("a", Direct, field.Table{alternateExchange: "b"}), bind("a", "q", "k", nil))
	want(t, "missing alternate", route(f.View(), "a", "other", nil), "")
	f.do(exchange("b", Direct, field.Table{alternateExchange: "a"}), bind("b", "lost", "other", nil), bind("b", "lost", "k", nil))
	want(t, "matched", route(f.View(), "a", "k", nil), "q")
	want(t, "alternate", route(f.View(), "a", "other", nil), "lost")
	want(t, "cycle of alternates", route(f.View(), "a", "none", nil), "")
	f.do(policy("p", "", 0, field.Table{alternateExchange: "0"}))
	want(t, "alternate by policy", route(f.View(), "amq.direct", "none", nil), "q")
	want(t, "the argument wins", route(f.View(), "a", "other", nil), "lost")
	want(t, "the default exchange has none", route(f.View(), "", "none", nil), "")
}

func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

func naiveMatch(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "#":
		return naiveMatch(pattern[1:], key) || (len(key) > 0 && naiveMatch(pattern, key[1:]))
	}
	return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && naiveMatch(pattern[1:], key[1:])
}

func TestTopicAgreesWithNaiveMatcher(t *testing.T) {
	for seed := range uint64(20) {
		f, rng := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		randomKey := func() string {
			parts := make([]string, rng.IntN(6))
			for i := range parts {
				parts[i] = []string{"a", "b", "", "*", "#", "#", "a#"}[rng.IntN(7)]
			}
			return strings.Join(parts, ".")
		}
		var router Router
		bound := map[string]bool{}
		for range 200 {
			pattern := randomKey()
			b := bind("amq.topic", "q"+pattern, pattern, nil)
			if bound[pattern] = !bound[pattern]; bound[pattern] {
				f.do(queue(b.Destination, nil), b)
			} else {
				f.do(Unbind(b))
			}
			key := randomKey()
			queues, _ := router.Route(f.View(), f.View().Exchange("/", "amq.topic"), []byte(key), nil, nil)
			for pattern, isBound := range bound {
				got := slices.Contains(queues, f.View().Queue("/", "q"+pattern))
				if got != (isBound && naiveMatch(words(pattern), words(key))) {
					t.Fatalf("seed %d: pattern %q (bound: %v) and key %q: got %v", seed, pattern, isBound, key, got)
				}
			}
		}
	}
}

// A backtracking matcher would not finish this.
func TestPathologicalTopicPatterns(t *testing.T) {
	f := newFixture(t)
	f.queues("q")
	for _, unit := range []string{"#.#.", "#.a.", "#.*."} {
		f.do(bind("amq.topic", "q", strings.Repeat(unit, 60)+"z", nil))
	}
	key := strings.Repeat("a.", 127)
	want(t, "no match", route(f.View(), "amq.topic", key+"y", nil), "")
	want(t, "match", route(f.View(), "amq.topic", key+"z", nil), "q")
}

func TestHeaders(t *testing.T) {
	f := newFixture(t)
	for name, args := range map[string]field.Table{
		"all":     {"a": int8(1), "b": "two", "x-skipped": 1},
		"any":     {"x-match": "any", "a": 1, "b": "two", "x-c": 3},
		"with-x":  {"x-match": "all-with-x", "x-c": 3},
		"present": {"b": nil},
		"always":  nil,
		"never":   {"x-match": "any"},
	} {
		f.do(queue(name, nil), bind("amq.match", name, "", args))
	}
	for expected, headers := range map[string]field.Table{
		"always":                 {"a": "1"},
		"always any":             {"a": int64(1)},
		"always present":         {"b": "three"},
		"always with-x":          {"x-c": 3},
		"all always any present": {"a": int16(1), "b": "two"},
	} {
		want(t, fmt.Sprint(headers), route(f.View(), "amq.match", "", headers), expected)
	}
}

func TestConsistentHash(t *testing.T) {
	f := newFixture(t)
	f.queues("a", "b", "c")
	f.do(exchange("h", ConsistentHash, nil), exchange("by header", ConsistentHash, field.Table{hashHeader: "id"}))
	want(t, "no bindings", route(f.View(), "h", "k", nil), "")
	f.do(bind("h", "a", "1", nil), bind("h", "b", "3", nil), bind("by header", "a", "1", nil), bind("by header", "b", "1", nil))
	before := f.View()
	f.do(bind("h", "c", "4", nil))
	shares := map[string]int{}
	for i := range 8000 {
		key := fmt.Sprint(i)
		old, now := route(before, "h", key, nil), route(f.View(), "h", key, nil)
		if shares[now]++; now != old && now != "c" {
			t.Fatalf("key %s moved from %s to %s", key, old, now)
		}
		byHeader := route(before, "by header", key, field.Table{"id": int16(i)})
		want(t, "the same header with another key", route(before, "by header", "", field.Table{"id": int64(i)}), byHeader)
		shares["header "+byHeader]++
	}
	for name, expected := range map[string]int{"a": 1000, "b": 3000, "c": 4000, "header a": 4000} {
		if got := shares[name]; got < expected*9/10 || got > expected*11/10 {
			t.Errorf("%s got %d keys, want about %d", name, got, expected)
		}
	}
}
