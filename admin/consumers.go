package admin

import (
	"cmp"
	"slices"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
)

type consumer struct {
	*status.Consumer
	channel channel
	queue   *catalog.Queue
}

// consumersOf returns the consumers of the queues that the user sees, by vhost, queue and tag.
func consumersOf(r *request, connections []*survey.Connection) (found []consumer) {
	for _, ch := range channelsOf(connections...) {
		for i := range ch.Consumers {
			if q := r.view.QueueByID(ch.Consumers[i].Queue); q != nil && r.sees(q.Vhost) {
				found = append(found, consumer{&ch.Consumers[i], ch, q})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b consumer) int {
		return cmp.Or(cmp.Compare(a.queue.Vhost, b.queue.Vhost), cmp.Compare(a.queue.Name, b.queue.Name), cmp.Compare(a.Tag, b.Tag))
	})
	return found
}

// seats hold the leaders' half of what is known about consumers. Their own nodes know the other.
type seats map[status.ConsumerID]status.Seat

func seatsOf(live *survey.Queues, ids []catalog.QueueID) seats {
	all := seats{}
	for _, id := range ids {
		if q := live.Of(id); q != nil {
			for _, seat := range q.Seats {
				all[seat.Consumer] = seat
			}
		}
	}
	return all
}

func (a *api) seats(r *request, consumers []consumer) seats {
	var ids []catalog.QueueID
	for _, c := range consumers {
		ids = append(ids, c.queue.ID)
	}
	ids = slices.Compact(ids)
	live := a.survey.Queues(r.Context(), ids, survey.Detail{Seats: true})
	r.lacks(live.Missing)
	return seatsOf(live, ids)
}

type queueName struct {
	Name  string `json:"name"`
	Vhost string `json:"vhost"`
}

type channelDetails struct {
	Name       string `json:"name"`
	Number     uint16 `json:"number"`
	Node       string `json:"node"`
	User       string `json:"user"`
	Connection string `json:"connection_name"`
	peer
}

type consumerInfo struct {
	Tag         string                `json:"consumer_tag"`
	Queue       queueName             `json:"queue"`
	Channel     channelDetails        `json:"channel_details"`
	AckRequired bool                  `json:"ack_required"`
	Exclusive   bool                  `json:"exclusive"`
	Arguments   definitions.Arguments `json:"arguments"`
	Prefetch    int64                 `json:"prefetch_count"`
	Active      bool                  `json:"active"`
	Activity    string                `json:"activity_status"`
	Timeout     int64                 `json:"consumer_timeout"`

	PrefetchSize      int64        `json:"prefetch_size"`
	AutoPrefetch      bool         `json:"prefetch_auto"`
	ChannelPrefetch   int64        `json:"channel_prefetch_count"`
	Window            *int64       `json:"window"`
	Unacked           int64        `json:"messages_unacknowledged"`
	UnackedBytes      int64        `json:"message_bytes_unacknowledged"`
	Priority          int64        `json:"priority"`
	EffectivePriority int64        `json:"effective_priority"`
	Local             bool         `json:"local"`
	Boosted           bool         `json:"boosted"`
	HeldBy            status.Limit `json:"held_by"`
}

func (s seats) describe(c consumer) consumerInfo {
	seat, seated := s[c.ID]
	if !seated { // Its queue has no leader now.
		seat = status.Seat{EffectivePriority: c.Priority, Active: !c.queue.Settings.SingleActive}
	}
	from := c.channel.connection
	info := consumerInfo{
		Tag: c.Tag, Queue: queueName{c.queue.Name, c.queue.Vhost},
		Channel:     channelDetails{c.channel.name(), c.channel.Number, from.Node, from.User, from.Name, peerOf(from)},
		AckRequired: !c.NoAck, Exclusive: c.Exclusive, Arguments: definitions.ArgumentsOf(c.Args), Prefetch: c.Prefetch.Count,
		Active: seat.Active, Activity: "up", Timeout: c.Timeout.Milliseconds(),
		PrefetchSize: c.Prefetch.Bytes, AutoPrefetch: c.AutoPrefetch, ChannelPrefetch: c.channel.GlobalPrefetch.Count,
		Unacked: c.Unacked.Count, UnackedBytes: c.Unacked.Bytes, Priority: c.Priority, EffectivePriority: seat.EffectivePriority,
		Local: seat.Local, Boosted: seat.Boosted, HeldBy: cmp.Or(c.HeldBy, seat.HeldBy),
	}
	switch {
	case !seat.Active:
		info.Activity = "waiting"
	case c.queue.Settings.SingleActive:
		info.Activity = "single_active"
	}
	if c.Window >= 0 {
		info.Window = &c.Window
	}
	return info
}

func (a *api) listConsumers(r *request) (any, error) {
	found := consumersOf(r, a.connections(r, survey.Filter{Vhost: r.name("vhost")}))
	return list(r, found, func(c consumer) string { return c.Tag }, a.seats(r, found).describe)
}
