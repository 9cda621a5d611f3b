package routing

import (
	"fmt"
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/roostmq/roost/cluster/catalog/internal/immutable"
)

// MaxWeight is the largest weight of a binding to a consistent hash exchange.
const MaxWeight = 1_000_000

// Hash sends each message to one target, chosen by its routing key or by one
// header. A binding's key is its weight.
//
// It uses weighted rendezvous hashing. Unlike a ring, that gives each target
// exactly its share and takes the same memory for any weight. A binding that
// comes or goes moves only its own keys. Match takes time by the number of bindings.
type Hash struct {
	Header  string // hashed in place of the routing key, unless empty
	buckets immutable.Map[string, bucket]
}

type bucket struct {
	target Target
	seed   uint64 // from the name, so a queue that is declared again gets its keys back
	weight float64
}

// With implements Table.
func (h Hash) With(b Binding) (Table, error) {
	weight, err := strconv.Atoi(b.Key)
	if err != nil || weight < 1 || weight > MaxWeight {
		return nil, fmt.Errorf("the binding key must be an integer weight from 1 to %d, not '%s'", MaxWeight, b.Key)
	}
	seed := xxhash.Sum64String(b.Target.Name)
	if b.Target.Queue == 0 {
		seed = ^seed
	}
	h.buckets = h.buckets.With(b.ID, bucket{b.Target, seed, float64(weight)})
	return h, nil
}

// Without implements Table.
func (h Hash) Without(b Binding) Table {
	h.buckets = h.buckets.Without(b.ID)
	return h
}

// Match implements Table.
func (h Hash) Match(m *Matcher) {
	hash := h.hashOf(m)
	var winner Target
	best := math.Inf(-1)
	h.buckets.Scan(func(_ string, b bucket) bool {
		draw := (float64(mix(hash^b.seed)>>12) + 0.5) / (1 << 52) // uniform in (0, 1)
		// log(x) <= x-1, which rules out most buckets without a logarithm.
		if (draw-1)/b.weight >= best {
			if score := math.Log(draw) / b.weight; score > best {
				winner, best = b.target, score
			}
		}
		return true
	})
	if h.buckets.Len() > 0 {
		m.Targets = append(m.Targets, winner)
	}
}

// hashOf gives all messages that lack the header the same hash.
func (h Hash) hashOf(m *Matcher) uint64 {
	if h.Header == "" {
		return xxhash.Sum64String(m.Keys[0])
	}
	m.UsedHeaders = true
	value, found := m.Headers.Find(h.Header)
	if !found {
		return 0
	}
	if n, ok := value.Int(); ok {
		return mix(uint64(n)) // whatever width the client chose
	}
	return xxhash.Sum64(value)
}

// mix is the SplitMix64 finalizer.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
