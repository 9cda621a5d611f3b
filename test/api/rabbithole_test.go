package api

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	hole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// must returns a value, or panics with the error, which fails the test and shows the line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rabbitHole(t *testing.T, node int) (c *hole.Client, answers func(int) func(*http.Response, error)) {
	c = must(hole.NewClient("http://"+Cluster(t).Nodes[node].HTTPAddr, "guest", "guest"))
	return c, func(status int) func(*http.Response, error) {
		return func(r *http.Response, err error) {
			t.Helper()
			OK(t, err)
			OK(t, r.Body.Close())
			Equal(t, r.Request.Method+" "+r.Request.URL.Path, r.StatusCode, status)
		}
	}
}

func same(t *testing.T, want string, got ...any) {
	t.Helper()
	Equal(t, "decoded", fmt.Sprintln(got...), want+"\n")
}

//nolint:bodyclose // rabbitHole returns no response.
func TestRabbitHoleReadsTheCluster(t *testing.T) {
	t.Parallel()
	c, _ := rabbitHole(t, 1)
	overview := must(c.Overview())
	same(t, "n1 4.2.5 6 5", overview.Node, overview.RabbitMQVersion, len(overview.Listeners), len(overview.ExchangeTypes))
	same(t, fmt.Sprint("{n0 amqp 127.0.0.1 ", URI(t, 0).Port, "}"), overview.Listeners[0])
	same(t, "guest [administrator]", must(c.Whoami()).Name, must(c.Whoami()).Tags)
	same(t, "3 roost", len(must(c.ListNodes())), must(c.GetClusterName()).Name)
	node := must(c.GetNode("n2"))
	same(t, "true true true false", node.IsRunning, node.MemUsed > 0, node.DiskFree > 0, node.MemAlarm)

	same(t, "ok ok ok ok ok", must(c.HealthCheckAlarms()).Status, must(c.HealthCheckLocalAlarms()).Status, must(c.HealthCheckVirtualHosts()).Status,
		must(c.HealthCheckNodeIsQuorumCritical()).Status, must(c.HealthCheckCertificateExpiration(1, hole.DAYS)).Status)
	same(t, "ok failed", must(c.HealthCheckProtocolListener(hole.AMQP091)).Status, must(c.HealthCheckProtocolListener(hole.MQTT)).Status)
	same(t, "ok failed", must(c.HealthCheckPortListener(uint(URI(t, 1).Port))).Status, must(c.HealthCheckPortListener(1)).Status)
	same(t, "0 0 0", len(must(c.ListOperatorPolicies())), len(must(c.ListRuntimeParameters())), len(must(c.GetAllVhostLimits())))
	same(t, "Roost", must(c.ListDefinitions()).ProductName)
}

//nolint:bodyclose // answers closes them.
func TestRabbitHoleManagesAccess(t *testing.T) {
	t.Parallel()
	c, answers := rabbitHole(t, 2)
	vhost, user := Name(t), Name(t)
	answers(201)(c.PutVhost(vhost, hole.VhostSettings{Description: "d", Tags: hole.VhostTags{"a", "b"}, DefaultQueueType: "quorum"}))
	v := must(c.GetVhost(vhost))
	same(t, "d [a b] quorum .*", v.Description, v.Tags, v.DefaultQueueType, must(c.GetPermissionsIn(vhost, "guest")).Configure)
	same(t, "true", slices.ContainsFunc(must(c.ListVhosts()), func(v hole.VhostInfo) bool { return v.Name == vhost }))

	answers(201)(c.PutUser(user, hole.UserSettings{Password: "first", Tags: hole.UserTags{"management", "policymaker"}}))
	answers(204)(c.PutUser(user, hole.UserSettings{
		PasswordHash: hole.Base64EncodedSaltedPasswordHashSHA512("second"), HashingAlgorithm: hole.HashingAlgorithmSHA512, Tags: hole.UserTags{"management"},
	}))
	same(t, "[management]", must(c.GetUser(user)).Tags)
	same(t, "true", slices.ContainsFunc(must(c.ListUsersWithoutPermissions()), func(u hole.UserInfo) bool { return u.Name == user }))
	answers(201)(c.UpdatePermissionsIn(vhost, user, hole.Permissions{Configure: "c", Write: "w", Read: "r"}))
	answers(201)(c.UpdateTopicPermissionsIn(vhost, user, hole.TopicPermissions{Exchange: "amq.topic", Write: "tw", Read: "tr"}))
	same(t, "w tr", must(c.ListPermissionsOf(user))[0].Write, must(c.GetTopicPermissionsIn(vhost, user))[0].Read)
	same(t, "true true true", len(must(c.ListPermissions())) > 1, len(must(c.ListTopicPermissions())) > 0, len(must(c.ListUsers())) > 1)
	ch := openIn(t, 0, vhost, user, "second")

	answers(204)(c.DeleteTopicPermissionsIn(vhost, user, "amq.topic"))
	answers(404)(c.ClearTopicPermissionsIn(vhost, user))
	answers(204)(c.PutUserWithoutPassword(user, hole.UserSettings{Tags: hole.UserTags{"management"}}))
	caller{t: t, login: user + ":second"}.do("GET /api/whoami", "").is(401)
	answers(204)(c.DeleteUser(user))
	ch.FailsConnection(320)
	answers(204)(c.ClearPermissionsIn(vhost, "guest"))
	answers(204)(c.DeleteVhost(vhost))
	_, err := c.GetVhost(vhost)
	same(t, "Error 404 (Object Not Found): vhost_not_found", err)

	answers(201)(c.PutGlobalParameter(user, map[string]any{"a": 1}))
	same(t, "map[a:1]", must(c.GetGlobalParameter(user)).Value)
	answers(204)(c.DeleteGlobalParameter(user))
}

//nolint:bodyclose // answers closes them.
func TestRabbitHoleManagesTopology(t *testing.T) {
	t.Parallel()
	c, answers := rabbitHole(t, 0)
	vhost, _ := newVhost(t)
	answers(201)(c.DeclareExchange(vhost, "x", hole.ExchangeSettings{Type: "topic", Durable: true}))
	answers(204)(c.DeclareExchange(vhost, "x", hole.ExchangeSettings{Type: "topic", Durable: true}))
	answers(201)(c.DeclareQueue(vhost, "q", hole.QueueSettings{Type: "quorum", Durable: true}))
	answers(201)(c.PutPolicy(vhost, "p", hole.Policy{Pattern: "^q", ApplyTo: "queues", Priority: 2, Definition: hole.PolicyDefinition{"max-length": 9}}))
	same(t, "2 map[max-length:9]", must(c.GetPolicy(vhost, "p")).Priority, must(c.ListPoliciesIn(vhost))[0].Definition)
	same(t, "topic 8", must(c.GetExchange(vhost, "x")).Type, len(must(c.ListExchangesIn(vhost))))

	for _, b := range []hole.BindingInfo{{RoutingKey: "a.#"}, {RoutingKey: "a.#", Arguments: map[string]any{"n": 1}}, {RoutingKey: "~/ %"}, {}} {
		b.Source, b.Destination, b.DestinationType = "x", "q", "queue"
		answers(201)(c.DeclareBinding(vhost, b))
	}
	answers(201)(c.DeclareBinding(vhost, hole.BindingInfo{Source: "amq.fanout", Destination: "x", DestinationType: "exchange"}))
	same(t, "6 5 4 1", len(must(c.ListBindingsIn(vhost))), len(must(c.ListQueueBindings(vhost, "q"))),
		len(must(c.ListExchangeBindingsWithSource(vhost, "x"))), len(must(c.ListExchangeBindingsBetween(vhost, "amq.fanout", "x"))))
	same(t, "true", must(c.PublishToExchange(vhost, "amq.fanout", hole.PublishOptions{RoutingKey: "a.b", Payload: "hi", PayloadEncoding: "string"})).Routed)
	q := must(c.GetQueue(vhost, "q"))
	same(t, "quorum 1 p [n0 n1 n2] 1", q.Type, q.MessagesReady, q.Policy, q.Members, must(c.ListQueuesIn(vhost))[0].MessageStats.Publish)

	for left, bindings := 3, must(c.ListQueueBindingsBetween(vhost, "x", "q")); left >= 0; left-- {
		answers(204)(c.DeleteBinding(vhost, bindings[left]))
		Equal(t, "bindings", fmt.Sprint(must(c.ListQueueBindingsBetween(vhost, "x", "q"))), fmt.Sprint(bindings[:left]))
	}
	answers(204)(c.PurgeQueue(vhost, "q"))
	answers(204)(c.DeleteQueue(vhost, "q", hole.QueueDeleteOptions{IfEmpty: true, IfUnused: true}))
	answers(204)(c.DeletePolicy(vhost, "p"))
	answers(204)(c.DeleteExchange(vhost, "x"))
	same(t, "0", len(must(c.ListBindingsIn(vhost))))
}

//nolint:bodyclose // answers closes them.
func TestRabbitHoleSeesClients(t *testing.T) {
	t.Parallel()
	c, answers := rabbitHole(t, 0)
	vhost, _ := newVhost(t)
	ch := openIn(t, 2, vhost, "guest", "guest")
	ch.Put(ch.Declare("q", nil), "a", "b")
	ch.Prefetch(1)
	consumer := ch.Subscribe("q", nil)
	consumer.Next()

	all := must(c.ListConnections())
	conn := all[slices.IndexFunc(all, func(c hole.ConnectionInfo) bool { return c.ClientProperties["connection_name"] == t.Name() })]
	same(t, "n2 guest running 1 true", conn.Node, conn.User, conn.State, conn.Channels, must(c.GetConnection(conn.Name)).RecvOct > 0)
	same(t, ch.Conn.LocalAddr().String(), fmt.Sprint(conn.PeerHost, ":", conn.PeerPort))
	same(t, "1 true", len(must(c.ListVhostConnections(vhost))), len(must(c.ListConnectionsOfUser("guest"))) > 0)
	channel := must(c.GetChannel(must(c.ListVhostChannels(vhost))[0].Name))
	same(t, "1 1 1 true", channel.PrefetchCount, channel.ConsumerCount, channel.UnacknowledgedMessageCount, channel.UsesPublisherConfirms)
	listed := must(c.ListConsumersIn(vhost))[0]
	same(t, consumer.Tag+" q "+conn.Name, listed.ConsumerTag, listed.Queue.Name, listed.ChannelDetails.ConnectionName)
	same(t, "true", (*must(c.GetQueue(vhost, "q")).ConsumerDetails)[0].Active)

	closed := ch.Conn.NotifyClose(make(chan *amqp.Error, 1))
	answers(204)(c.CloseConnection(conn.Name))
	Refused(t, Await(t, "connection.close", closed), 320)
}
