package admin

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
)

type peer struct {
	PeerHost string `json:"peer_host"`
	PeerPort int    `json:"peer_port"`
}

func peerOf(c *survey.Connection) (p peer) {
	p.PeerHost, p.PeerPort = hostAndPort(c.Peer)
	return p
}

func hostAndPort(addr string) (host string, port int) {
	host, digits, _ := net.SplitHostPort(addr) // It is the address of a socket.
	port, _ = strconv.Atoi(digits)
	return host, port
}

// client is what a connection and its channels have in common.
type client struct {
	Node  string `json:"node"`
	User  string `json:"user"`
	Vhost string `json:"vhost"`
	State string `json:"state"`
}

func clientOf(c *survey.Connection) client {
	state := "running"
	if c.Blocked {
		state = "blocked"
	}
	return client{c.Node, c.User, c.Vhost, state}
}

type connectionInfo struct {
	Name string `json:"name"`
	client
	peer
	Type            string                `json:"type"`
	Protocol        string                `json:"protocol"`
	Mechanism       string                `json:"auth_mechanism"`
	TLS             bool                  `json:"ssl"`
	Host            string                `json:"host"`
	Port            int                   `json:"port"`
	ConnectedAt     int64                 `json:"connected_at"`
	Heartbeat       int                   `json:"timeout"`
	FrameMax        int                   `json:"frame_max"`
	ChannelMax      int                   `json:"channel_max"`
	Channels        int                   `json:"channels"`
	Received        int64                 `json:"recv_oct"`
	ReceivedDetails details               `json:"recv_oct_details"`
	Sent            int64                 `json:"send_oct"`
	SentDetails     details               `json:"send_oct_details"`
	Properties      definitions.Arguments `json:"client_properties"`
	ProvidedName    string                `json:"user_provided_name,omitempty"`
}

func describeConnection(c *survey.Connection) connectionInfo {
	info := connectionInfo{
		Name: c.Name, client: clientOf(c), peer: peerOf(c), Type: "network", Protocol: "AMQP 0-9-1", Mechanism: c.Mechanism, TLS: c.TLS,
		ConnectedAt: c.Since.UnixMilli(), Heartbeat: c.Heartbeat, FrameMax: c.FrameMax, ChannelMax: c.ChannelMax, Channels: len(c.Channels),
		Received: c.BytesIn, ReceivedDetails: detailsOf(&c.Bytes, survey.BytesIn),
		Sent: c.BytesOut, SentDetails: detailsOf(&c.Bytes, survey.BytesOut), Properties: definitions.ArgumentsOf(c.ClientProperties),
	}
	info.Host, info.Port = hostAndPort(c.Local)
	info.ProvidedName, _ = info.Properties["connection_name"].(string)
	return info
}

func (a *api) connections(r *request, filter survey.Filter) []*survey.Connection {
	found, missing := a.survey.Connections(r.Context(), filter)
	r.lacks(missing)
	return found
}

// own narrows a filter to the user's own connections, unless they have a role that reaches everyone's.
func (r *request) own(filter survey.Filter, others *role) (survey.Filter, error) {
	if r.is(others) {
		return filter, nil
	}
	if cmp.Or(filter.User, r.user.Name) != r.user.Name {
		return filter, notAuthorised(others.refusal)
	}
	filter.User = r.user.Name
	return filter, nil
}

func (a *api) visibleConnections(r *request, filter survey.Filter) ([]*survey.Connection, error) {
	filter, err := r.own(filter, monitoring)
	if err != nil {
		return nil, err
	}
	return a.connections(r, filter), nil
}

// absent is the error for a connection or channel that no node knew of.
func (r *request) absent() error {
	if len(r.missing) > 0 {
		return unavailable("It may be on a node that did not answer: " + strings.Join(r.missing, ", "))
	}
	return errNotFound
}

func (a *api) listOfConnections(r *request, filter survey.Filter) (any, error) {
	found, err := a.visibleConnections(r, filter)
	if err != nil {
		return nil, err
	}
	return list(r, found, func(c *survey.Connection) string { return c.Name }, describeConnection)
}

func (a *api) listConnections(r *request) (any, error) {
	return a.listOfConnections(r, survey.Filter{Vhost: r.name("vhost")})
}

func (a *api) connection(r *request, name string) (*survey.Connection, error) {
	found, err := a.visibleConnections(r, survey.Filter{Name: name})
	if len(found) == 0 || found[0].Name != name {
		return nil, cmp.Or(err, r.absent())
	}
	return found[0], nil
}

func (a *api) getConnection(r *request) (any, error) {
	c, err := a.connection(r, r.name("connection"))
	if err != nil {
		return nil, err
	}
	return describeConnection(c), nil
}

// belowConnection serves two paths that overlap, which a ServeMux refuses.
func (a *api) belowConnection(r *request) (any, error) {
	switch {
	case r.name("connection") == "username":
		return a.listOfConnections(r, survey.Filter{User: r.name("part")})
	case r.name("part") == "channels":
		c, err := a.connection(r, r.name("connection"))
		if err != nil {
			return nil, err
		}
		return list(r, channelsOf(c), channel.name, describeChannel)
	}
	return nil, errNotFound
}

func (a *api) closeConnections(r *request) (any, error) {
	filter, err := r.own(survey.Filter{Name: r.name("connection"), User: r.name("user")}, administrator)
	if err != nil {
		return nil, err
	}
	closed, missing := a.survey.CloseConnections(r.Context(), filter, cmp.Or(r.Header.Get("X-Reason"), "Closed via management plugin"))
	if r.lacks(missing); closed == 0 && filter.Name != "" {
		return nil, r.absent()
	}
	return noContent, nil
}
