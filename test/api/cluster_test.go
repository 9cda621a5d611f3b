package api

import (
	"fmt"
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func TestMembership(t *testing.T) {
	t.Parallel()
	cluster := Own(t, rig.Options{})
	c, ch := guest(t, 1), Open(t, 0)
	q := ch.Declare("q", nil)
	ch.Put(q, "a")
	OK(t, ch.Conn.Close())
	settled := func() { c.awaits("/api/cluster", "moves", "[]") }
	settled()
	c.get("/api/cluster").has("nodes.*.state", `["running","running","running"]`, "nodes.*.leads", "[4,4,4]", "nodes.0.alarms", "[]",
		"groups.#", "13", "groups.1.replicas.*.voter", "[true,true,true]")

	const together = `[{"name":"q","vhost":"/"}]`
	c.get(queuePath(q)+"/leader").has("leader", `"n0"`, "queues", together, "queue_count", "1")
	c.do("PUT "+queuePath(q)+"/leader", `{"node":"absent"}`).is(404)
	c.do("PUT "+queuePath(q)+"/leader", `{"node":"n2"}`).is(202).has("queues", together)
	c.awaits(queuePath(q), "leader", `"n2"`, "messages", "1")
	c.do("POST /api/cluster/rebalance", "").is(202)
	c.awaits("/api/cluster", "nodes.*.leads", "[4,4,4]", "moves", "[]")

	c.do("POST /api/cluster/nodes/n2/drain", "").is(202)
	c.awaits("/api/cluster", "nodes.2.state", `"drained"`, "nodes.2.leads", "0")
	drained := guest(t, 2)
	drained.do("GET /readyz", "").is(503, "drained")
	drained.awaits(queuePath(q), "messages", "1")
	drained.do("POST /api/cluster/nodes/n2/undrain", "").is(202)
	OK(t, cluster.Nodes[2].AwaitReady())
	settled()

	cluster.Nodes[2].Kill()
	c.awaits("/api/cluster", "nodes.2.state", `"down"`)
	c.do("POST /api/cluster/nodes/absent/drain", "").is(404)
	c.do("DELETE /api/cluster/nodes/n0", "").is(409, "refused")
	c.do("DELETE /api/cluster/nodes/n2", "").is(202)
	c.awaits("/api/cluster", "nodes.*.name", `["n0","n1"]`, "moves", "[]")
	c.awaits(queuePath(q), "members", `["n0","n1"]`, "messages", "1")
	c.get("/api/overview").has("missing_nodes", "[]")
}

func TestMissingNodesAreNamed(t *testing.T) {
	t.Parallel()
	cluster := Own(t, rig.Options{})
	c, ch := guest(t, 0), Open(t, 2)
	q := ch.Declare("q", nil)
	ch.Put(q, "a", "b")
	exported := c.get("/api/definitions").body
	c.do("POST /api/definitions", exported).is(204)
	Equal(t, "the export after importing it", guest(t, 1).get("/api/definitions").body, exported)

	OK(t, cluster.Nodes[2].Freeze())
	// The count is right or absent, and never a zero.
	Eventually(t, "messages", "2", func() string {
		got := c.get(queuePath(q))
		if shown := fmt.Sprint(got.at("state"), got.at("messages")); shown != `"running"2` && shown != `"down"absent` {
			t.Fatalf("the queue is %s", shown)
		}
		return got.at("messages")
	})
	c.get("/api/overview").has("missing_nodes", `["n2"]`)
	c.get("/api/queues?page=1&sort=messages").has("missing_nodes", `["n2"]`, "items.0.online", `["n0","n1"]`)
	for _, path := range []string{"connections", "channels", "consumers", "vhosts", "nodes", "cluster"} {
		Equal(t, path, c.get("/api/"+path).header.Get("Roost-Missing-Nodes"), "n2")
	}
	c.get("/api/nodes").has("*.running", "[true,true,false]")
	c.do("DELETE /api/connections/unknown", "").is(503, "n2")
	c.awaits("/api/health/checks/node-is-quorum-critical", "status", `"failed"`)
	Equal(t, "unreachable replicas", scrape(t, 0).value("roost_cluster_replicas_unreachable", ""), 12.0)

	cluster.Nodes[2].Kill()
	cluster.Nodes[1].Kill()
	c.awaits("/api/overview", "error", `"not_ready"`)
	c.do("PUT /api/users/late", `{"password":"pw"}`).is(503)
	c.do("GET /api/health/checks/is-in-service", "").is(503, "majority")
	c.get("/api/nodes").has("*.running", "[true,false,false]")
	Equal(t, "ready", scrape(t, 0).value("roost_ready", ""), 0.0)
}

func TestAlarmsAreShown(t *testing.T) {
	t.Parallel()
	Own(t, rig.Options{Nodes: 1, Flags: []string{"--disk-free-limit", "900TiB"}})
	c := guest(t, 0)
	c.awaits("/api/nodes/n0", "disk_free_alarm", "true", "mem_alarm", "false")
	c.do("GET /api/health/checks/alarms", "").is(503).has("alarms", `[{"node":"n0","resource":"disk"}]`)
	c.do("PUT "+queuePath("q"), "").is(201)
	c.do("POST /api/exchanges/%2F/amq.default/publish", `{"routing_key":"q","payload":"a"}`).is(503, "alarm")
}
