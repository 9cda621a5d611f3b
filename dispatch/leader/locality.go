package leader

import (
	"cmp"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
)

// tier breaks ties between consumers of equal priority.
type tier uint8

const (
	boosted tier = iota // On the leader's node.
	plain
	loaded // Sits on enough work already.
)

// rank is a consumer's standing. Lower ranks are served first.
type rank struct {
	priority int64
	tier     tier
}

func (r rank) compare(o rank) int {
	return cmp.Or(cmp.Compare(o.priority, r.priority), cmp.Compare(r.tier, o.tier))
}

const (
	// enoughWork is how much work a consumer may sit on before adaptive locality passes it by.
	enoughWork = 100 * time.Millisecond
	// Until its first ack, a consumer is trusted with a prefetch up to trustedPrefetch,
	// and otherwise with untriedMessages.
	trustedPrefetch = 16
	untriedMessages = 4
)

// appetite is how many more messages a consumer can take before it is loaded.
func (c *consumer) appetite(now time.Time) int64 {
	st := c.station
	if st.q.Settings.Locality != catalog.LocalityAdaptive || !st.mixed() || c.noAck {
		return proto.Unlimited
	}
	unacked := c.unacked()
	if unacked > 0 && c.pace.Stalled(now) >= enoughWork {
		return 0
	}
	if each, known := c.pace.Each(); known {
		return max(1, int64(enoughWork/each)) - unacked
	}
	if prefetch := c.credit.Limit.Count - c.credit.Released; prefetch <= trustedPrefetch {
		return prefetch - unacked
	}
	return untriedMessages - unacked
}

func (c *consumer) rankAt(now time.Time) rank {
	switch s := &c.station.q.Settings; {
	case c.appetite(now) <= 0:
		return rank{c.priority, loaded}
	case c.local && s.Locality != catalog.LocalityOff:
		return rank{c.priority + max(0, s.LocalityBoost), boosted}
	}
	return rank{c.priority, plain}
}
