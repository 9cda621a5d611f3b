package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/dispatch/status"
)

type channel struct {
	*status.Channel
	connection *survey.Connection
	reading    *survey.Reading
}

func (ch channel) name() string { return fmt.Sprintf("%s (%d)", ch.connection.Name, ch.Number) }

func channelsOf(connections ...*survey.Connection) (channels []channel) {
	for _, c := range connections {
		first := len(channels)
		for i := range min(len(c.Channels), len(c.Messages)) {
			channels = append(channels, channel{&c.Channels[i], c, &c.Messages[i]})
		}
		slices.SortFunc(channels[first:], func(a, b channel) int { return int(a.Number) - int(b.Number) })
	}
	return channels
}

type channelInfo struct {
	Name   string `json:"name"`
	Number uint16 `json:"number"`
	client
	Confirm        bool         `json:"confirm"`
	Transactional  bool         `json:"transactional"`
	Paused         bool         `json:"client_flow_blocked"`
	Prefetch       int64        `json:"prefetch_count"`
	GlobalPrefetch int64        `json:"global_prefetch_count"`
	ConsumerCount  int          `json:"consumer_count"`
	Unacked        int64        `json:"messages_unacknowledged"`
	Unconfirmed    int64        `json:"messages_unconfirmed"`
	Stats          channelStats `json:"message_stats"`
	Connection     struct {
		Name string `json:"name"`
		peer
	} `json:"connection_details"`
}

func describeChannel(ch channel) channelInfo {
	info := channelInfo{
		Name: ch.name(), Number: ch.Number, client: clientOf(ch.connection),
		Confirm: ch.Confirm, Transactional: ch.Transactional, Paused: ch.Paused,
		Prefetch: ch.Prefetch.Count, GlobalPrefetch: ch.GlobalPrefetch.Count, ConsumerCount: len(ch.Consumers),
		Unacked: ch.Unacked, Unconfirmed: ch.Unconfirmed, Stats: channelStats{commonStatsOf(ch.reading), publisherStatsOf(ch.reading)},
	}
	info.Connection.Name, info.Connection.peer = ch.connection.Name, peerOf(ch.connection)
	return info
}

func (a *api) listChannels(r *request) (any, error) {
	found, err := a.visibleConnections(r, survey.Filter{Vhost: r.name("vhost")})
	if err != nil {
		return nil, err
	}
	return list(r, channelsOf(found...), channel.name, describeChannel)
}

func (a *api) getChannel(r *request) (any, error) {
	name := r.name("channel")
	c, err := a.connection(r, name[:max(0, strings.LastIndex(name, " ("))])
	if err != nil {
		return nil, err
	}
	for _, ch := range channelsOf(c) {
		if ch.name() != name {
			continue
		}
		found := slices.DeleteFunc(consumersOf(r, []*survey.Connection{c}), func(c consumer) bool { return c.channel.Number != ch.Number })
		consumers, seats := []consumerInfo{}, a.seats(r, found)
		for _, c := range found {
			consumers = append(consumers, seats.describe(c))
		}
		return struct {
			channelInfo
			Consumers []consumerInfo `json:"consumer_details"`
		}{describeChannel(ch), consumers}, nil
	}
	return nil, errNotFound
}
