package admin

import (
	"slices"
	"time"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
)

// queueInfo describes a queue. Nodes appear by name.
type queueInfo struct {
	Name       string                `json:"name"`
	Vhost      string                `json:"vhost"`
	Type       string                `json:"type"`
	Durable    bool                  `json:"durable"`
	AutoDelete bool                  `json:"auto_delete"`
	Exclusive  bool                  `json:"exclusive"`
	Arguments  definitions.Arguments `json:"arguments"`
	Policy     string                `json:"policy,omitempty"`
	Definition definitions.Arguments `json:"effective_policy_definition"`
	Group      catalog.GroupID       `json:"group"`
	State      string                `json:"state"`
	Node       string                `json:"node"`
	Leader     string                `json:"leader"` // Empty during an election.
	placement
	// Without a leader the counts are left out. Zeros would tell an autoscaler that the work is done.
	*queueCounts
}

type placement struct {
	Members []string `json:"members"`
	Online  []string `json:"online"`
}

type queueCounts struct {
	depth
	Bytes        int64      `json:"message_bytes"`
	BytesReady   int64      `json:"message_bytes_ready"`
	BytesUnacked int64      `json:"message_bytes_unacknowledged"`
	Consumers    int        `json:"consumers"`
	Eligible     int        `json:"consumers_eligible"`
	OldestAge    *int64     `json:"oldest_message_age_ms"`
	LocalShare   *float64   `json:"local_share"`
	DeadLetters  int64      `json:"dead_letters_pending"`
	Held         int64      `json:"dead_letters_held"`
	Stats        queueStats `json:"message_stats"`
}

func (a *api) queueDescriber(r *request, live *survey.Queues, withCounts bool) func(*catalog.Queue) queueInfo {
	placements, now := map[catalog.GroupID]placement{}, time.Now()
	return func(q *catalog.Queue) queueInfo {
		group := q.ID.Group()
		if _, known := placements[group]; !known {
			placements[group] = a.placementOf(r.view, q)
		}
		info := queueInfo{
			Name: q.Name, Vhost: q.Vhost, Type: q.Type, Durable: q.Durable, AutoDelete: q.AutoDelete, Exclusive: q.Exclusive(),
			Arguments: definitions.ArgumentsOf(q.Args), Policy: q.Policy, Group: group,
			State: "down", Node: live.Leaders[group], Leader: live.Leaders[group], placement: placements[group],
		}
		if p := r.view.Policy(q.Vhost, q.Policy); p != nil {
			info.Definition = definitions.Arguments(p.Definition)
		}
		if figures := live.Of(q.ID); figures != nil {
			if info.State = "running"; withCounts {
				info.queueCounts = countsOf(figures, now)
			}
		}
		return info
	}
}

func (a *api) placementOf(view *catalog.View, q *catalog.Queue) placement {
	// An exclusive queue has no replicas: it lives on its connection's node.
	members := []catalog.NodeID{q.Owner.Session.Node}
	if group := view.Group(q.ID.Group()); group != nil {
		members = group.Members
	}
	p := placement{Members: []string{}, Online: []string{}}
	for _, id := range members {
		if node := view.Node(id); node != nil {
			if p.Members = append(p.Members, node.Name); a.Node.Linked(id) {
				p.Online = append(p.Online, node.Name)
			}
		}
	}
	slices.Sort(p.Members)
	slices.Sort(p.Online)
	return p
}

func countsOf(q *survey.Queue, now time.Time) *queueCounts {
	s := &q.Status
	counts := &queueCounts{
		depth: depthOf(&q.Reading), Stats: queueStatsOf(&q.Reading),
		Bytes: s.Ready.Bytes + s.Unacked.Bytes, BytesReady: s.Ready.Bytes, BytesUnacked: s.Unacked.Bytes,
		Consumers: s.Consumers, Eligible: s.Eligible, DeadLetters: s.DeadLetters, Held: s.HeldDeadLetters,
	}
	if s.Oldest != 0 {
		counts.OldestAge = new(survey.OldestAge(s, now).Milliseconds())
	}
	switch {
	case q.Rates[survey.Delivered] > 0:
		counts.LocalShare = new(q.Rates[survey.Local] / q.Rates[survey.Delivered])
	case q.Now[survey.Delivered] > 0:
		counts.LocalShare = new(float64(s.Local) / float64(q.Now[survey.Delivered]))
	}
	return counts
}

// describeSettings lists the settings that are in force, by their keys in a policy.
func describeSettings(s *catalog.Settings) map[string]any {
	settings := map[string]any{"overflow": s.Overflow.String(), "locality": s.Locality.String()}
	for key, limit := range map[string]int64{
		"message-ttl": s.MessageTTL, "expires": s.Expires, "consumer-timeout": s.ConsumerTimeout,
		"max-length": s.MaxLength, "max-length-bytes": s.MaxBytes, "delivery-limit": s.DeliveryLimit,
		"max-unacked": s.MaxUnacked, "consumer-max-unacked": s.ConsumerMaxUnacked, "locality-boost": s.LocalityBoost,
	} {
		if limit != catalog.Unset {
			settings[key] = limit
		}
	}
	set := func(key string, inForce bool, value any) {
		if inForce {
			settings[key] = value
		}
	}
	set("dead-letter-exchange", s.DeadLetter, s.DeadLetterExchange)
	set("dead-letter-routing-key", s.HasDeadLetterKey, s.DeadLetterKey)
	set("dead-letter-strategy", s.AtLeastOnce, "at-least-once")
	set("max-priority", s.MaxPriority > 0, s.MaxPriority)
	set("single-active-consumer", s.SingleActive, true)
	return settings
}
