package api

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

// The hash is RabbitMQ's form of the password test12.
const shop = `{
 "users": [{"name": "NAME", "password_hash": "kI3GCqW5JLMJa4iX1lo7X4D6XbYqlLgxIs30+P6tENUV2POR",
   "hashing_algorithm": "rabbit_password_hashing_sha256", "tags": ["management"]}],
 "vhosts": [{"name": "NAME", "metadata": {"default_queue_type": "quorum"}}],
 "permissions": [{"user": "NAME", "vhost": "NAME", "configure": ".*", "write": ".*", "read": ".*"}],
 "policies": [{"vhost": "NAME", "name": "cap", "pattern": "^orders", "apply-to": "queues", "definition": {"max-length": 10}}],
 "exchanges": [{"vhost": "NAME", "name": "events", "type": "topic"}],
 "queues": [{"vhost": "NAME", "name": "orders"}MORE],
 "bindings": [{"vhost": "NAME", "source": "events", "destination": "orders", "destination_type": "queue", "routing_key": "order.*"}]
}`

func shopOf(name, moreQueues string) string {
	return strings.ReplaceAll(strings.Replace(shop, "MORE", moreQueues, 1), "NAME", name)
}

func TestADryRunIsNotLoggedAsAChange(t *testing.T) {
	t.Parallel()
	_, vhost := newVhost(t)
	path := "/api/definitions/" + vhost
	logged := func() int { return strings.Count(Cluster(t).Nodes[0].Log(), "path="+path) }
	guest(t, 0).do("POST "+path+"?dry_run=true", `{"queues": [{"name": "q"}]}`).is(204)
	Equal(t, "changes logged after a dry run", logged(), 0)
	guest(t, 0).do("POST "+path, `{"queues": [{"name": "q"}]}`).is(204)
	Equal(t, "changes logged after an import", logged(), 1)
}

func TestImportAndExport(t *testing.T) {
	t.Parallel()
	name, c := "shop"+rand.Text(), guest(t, 0)
	c.do("POST /api/definitions?dry_run=true", shopOf(name, "")).is(204)
	c.do("POST /api/definitions", shopOf(name, `,{"vhost":"NAME","name":"d","arguments":{"x-max-length":-1}}`)).is(400, "line 8", "x-max-length")
	c.do("GET /api/vhosts/"+name, "").is(404)

	c.do("POST /api/definitions", "\ufeff"+strings.ReplaceAll(shopOf(name, ""), "\n", "\r\n")).is(204)
	for node := range 3 {
		openIn(t, node, name, name, "test12").Send("events", "order.new", Text("a"))
	}
	exported := guest(t, 1).get("/api/definitions/" + name).body
	c.do("POST /api/definitions", shopOf(name, `,{"vhost":"NAME","name":"log","type":"stream"}`)).is(200, "stream").has("unsupported.#", "1")
	Equal(t, "the export after a repeat", guest(t, 2).get("/api/definitions/"+name).body, exported)
	c.get("/api/queues/"+name+"/orders").has("messages", "3", "type", `"quorum"`, "policy", `"cap"`)

	copied := name + "-copy"
	c.do("PUT /api/vhosts/"+copied, "").is(201)
	form := fmt.Sprintf("--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"d.json\"\r\n\r\n%s\r\n--b--\r\n", exported)
	c.with("Content-Type", "multipart/form-data; boundary=b").do("POST /api/definitions/"+copied, form).is(204)
	Equal(t, "the export of a copy", c.get("/api/definitions/"+copied).body, strings.Replace(exported, name, copied, 1))
}

// There are enough queues here for a list to take the path that it takes with a great many.
func TestLargeImport(t *testing.T) {
	t.Parallel()
	const n = 2400
	Own(t, rig.Options{})
	c := guest(t, 0)
	c.do("POST /api/definitions/%2F", fannedOut(n)).is(204)
	ch := Open(t, 1)
	ch.Send("amq.fanout", "", Text("a"))
	ch.Put("q1234", "b")
	all := c.get("/api/queues?columns=leader,messages").has("#", "2400")
	for _, node := range []string{"n0", "n1", "n2"} {
		Equal(t, "queues led by "+node, strings.Count(all.at("*.leader"), node), n/3)
	}
	Equal(t, "queues with one message", strings.Count(all.at("*.messages"), "1"), n-1)
	c.get("/api/queues?page=1&sort=messages&sort_reverse=true").has("items.0.name", `"q1234"`, "items.1.name", `"q0"`, "page_count", "24")
	c.get("/api/overview").has("queue_totals.messages", "2401")
}

// A node with this many busy queues reads their totals only at its ticks.
func TestTotalsOfManyBusyQueues(t *testing.T) {
	t.Parallel()
	Own(t, rig.Options{Nodes: 1})
	c, ch := guest(t, 0), Open(t, 0)
	c.do("POST /api/definitions/%2F", fannedOut(2100)).is(204)
	ch.Send("amq.fanout", "", Text("a"))
	c.awaits("/api/overview", "queue_totals.messages", "2100")
	ch.Put("q7", "b")
	c.get(queuePath("q7")).has("messages", "2")
	c.awaits("/api/overview", "queue_totals.messages", "2101")
	c.get("/api/queues?page=1&sort=messages&sort_reverse=true").has("items.0.name", `"q7"`)
}

// fannedOut defines n queues, each bound to amq.fanout.
func fannedOut(n int) string {
	var queues, bindings []string
	for i := range n {
		queues = append(queues, fmt.Sprintf(`{"name":"q%d"}`, i))
		bindings = append(bindings, fmt.Sprintf(`{"source":"amq.fanout","destination":"q%d","destination_type":"queue"}`, i))
	}
	return `{"queues":[` + strings.Join(queues, ",") + `],"bindings":[` + strings.Join(bindings, ",") + `]}`
}
