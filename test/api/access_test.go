package api

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// Routes by the tags that open them. In each, V is a vhost in which the users have permissions.
// The changes name what does not exist or lack their body, so a user who is let in changes nothing.
var routesByTags = map[string][]string{
	"management policymaker monitoring administrator": {
		"GET whoami", "GET overview", "GET cluster-name", "GET vhosts", "GET vhosts/V", "GET health/checks/alarms", "GET aliveness-test/V",
		"GET queues", "GET queues/V", "GET queues/V/q", "PUT queues/V/q", "DELETE queues/V/q", "DELETE queues/V/q/contents",
		"GET queues/V/q/bindings", "GET queues/V/q/messages", "POST queues/V/q/get",
		"GET exchanges", "GET exchanges/V", "GET exchanges/V/x", "PUT exchanges/V/x", "DELETE exchanges/V/x", "POST exchanges/V/x/publish",
		"GET exchanges/V/x/bindings/source", "GET exchanges/V/x/bindings/destination",
		"GET bindings", "GET bindings/V", "GET bindings/V/e/x/q/q", "POST bindings/V/e/x/q/q", "GET bindings/V/e/x/e/y/k", "DELETE bindings/V/e/x/e/y/k",
		"GET connections", "GET connections/c", "DELETE connections/c", "GET connections/c/channels", "GET vhosts/V/connections",
		"GET channels", "GET channels/c", "GET vhosts/V/channels", "GET consumers", "GET consumers/V",
		"GET policies", "GET policies/V", "GET policies/V/p", "GET operator-policies/V", "GET parameters", "GET vhost-limits/V",
	},
	"policymaker administrator": {"PUT policies/V/p", "DELETE policies/V/p", "PUT operator-policies/V/p"},
	"monitoring administrator": {
		"GET /metrics", "GET nodes", "GET nodes/n0", "GET cluster", "GET queues/V/q/leader", "GET connections/username/nobody",
	},
	"administrator": {
		"PUT cluster-name", "PUT vhosts/V", "GET users", "GET users/nobody", "PUT users/nobody", "DELETE users/nobody",
		"POST users/bulk-delete", "GET users/without-permissions", "GET users/guest/permissions", "GET users/guest/topic-permissions",
		"GET permissions", "GET vhosts/V/permissions", "GET permissions/V/guest", "PUT permissions/V/nobody", "DELETE permissions/V/nobody",
		"GET topic-permissions", "GET vhosts/V/topic-permissions", "GET topic-permissions/V/guest", "PUT topic-permissions/V/nobody",
		"DELETE topic-permissions/V/nobody", "DELETE topic-permissions/V/nobody/x", "DELETE connections/username/nobody",
		"GET global-parameters", "GET global-parameters/p", "PUT global-parameters/p", "DELETE global-parameters/p",
		"GET definitions", "GET definitions/V", "POST definitions", "POST definitions/V", "DELETE vhosts/absent",
		"POST cluster/nodes/absent/drain", "POST cluster/nodes/absent/undrain", "DELETE cluster/nodes/absent",
		"PUT cluster/groups/1/leader", "PUT queues/V/q/leader",
	},
}

func inVhost(route, vhost string) string {
	method, path, _ := strings.Cut(route, " ")
	if !strings.HasPrefix(path, "/") {
		path = "/api/" + path
	}
	return method + " " + strings.Replace(path, "/V", "/"+vhost, 1)
}

func TestTagsOnEveryRoute(t *testing.T) {
	t.Parallel()
	_, v := newVhost(t)
	_, foreign := newVhost(t)
	callers := map[string]caller{"no login": {t: t}, "wrong password": {t: t, login: "guest:wrong"}}
	for _, tag := range []string{"impersonator", "management", "policymaker", "monitoring", "administrator"} {
		_, callers[tag] = newUser(t, tag, v, ".*")
	}
	for tags, routes := range routesByTags {
		for _, route := range routes {
			for tag, as := range callers {
				got := as.do(inVhost(route, v), "{")
				if allowed := slices.Contains(strings.Fields(tags), tag); !allowed {
					got.is(401)
				} else if got.status == 401 || got.status == 405 || got.status >= 500 {
					t.Errorf("%s with the tag %s: %d %s", route, tag, got.status, got.body)
				}
			}
			if strings.Contains(route, "/V") {
				callers["policymaker"].do(inVhost(route, foreign), "{").is(401)
				callers["policymaker"].do(inVhost(route, "absent"), "{").is(401)
			}
		}
	}
	callers["monitoring"].do("POST /api/cluster/rebalance", "").is(401)
	callers["monitoring"].get("/api/queues/" + foreign)
	callers["administrator"].do("GET /api/queues/absent", "").is(404)
	_, both := newUser(t, "monitoring,policymaker", v, ".*")
	both.do("PUT /api/policies/"+foreign+"/p", `{"pattern":"","definition":{"max-length":0}}`).is(401)
}

func TestResourcePermissions(t *testing.T) {
	t.Parallel()
	_, v := newVhost(t)
	root := guest(t, 0)
	for _, name := range []string{"mine", "theirs"} {
		root.do("PUT /api/queues/"+v+"/"+name, "").is(201)
		root.do("PUT /api/exchanges/"+v+"/"+name, `{"type":"topic"}`).is(201)
	}
	root.do("POST /api/bindings/"+v+"/e/theirs/q/theirs", `{"routing_key":"k"}`).is(201)
	const message = `{"routing_key":"k","payload":""}`
	// An administrator's tag gives no access to messages.
	name, as := newUser(t, "administrator", v, "^mine")
	for route, body := range map[string]string{
		"PUT queues/V/new": "", "DELETE queues/V/theirs": "", "DELETE queues/V/theirs/contents": "", "GET queues/V/theirs/messages": "",
		"POST queues/V/theirs/get": `{"ackmode":"ack_requeue_false"}`,
		"PUT queues/V/mine2":       `{"arguments":{"x-dead-letter-exchange":"theirs"}}`,
		"PUT exchanges/V/mine2":    `{"type":"direct","arguments":{"alternate-exchange":"theirs"}}`,
		"PUT exchanges/V/new":      `{"type":"direct"}`, "DELETE exchanges/V/theirs": "",
		"POST exchanges/V/theirs/publish": message, "POST exchanges/V/amq.default/publish": message,
		"POST bindings/V/e/theirs/q/mine": "", "POST bindings/V/e/mine/q/theirs": "", "POST bindings/V/e/mine/e/theirs": "",
		"DELETE bindings/V/e/theirs/q/theirs/k": "",
	} {
		as.do(inVhost(route, v), body).is(401, "refused for user")
	}
	as.do("POST /api/bindings/"+v+"/e/mine/q/mine", `{"routing_key":"k"}`).is(201)
	as.do("POST /api/exchanges/"+v+"/mine/publish", message).is(200, `"routed":true`)
	as.do("POST /api/exchanges/"+v+"/mine/publish", `{"routing_key":"k","payload":"","properties":{"user_id":"guest"}}`).is(400, "user_id")

	root.do("PUT /api/topic-permissions/"+v+"/"+name, `{"exchange":"mine","write":"^a","read":"^a"}`).is(201)
	as.do("POST /api/exchanges/"+v+"/mine/publish", message).is(401, "topic")
	as.do("POST /api/bindings/"+v+"/e/mine/q/mine", `{"routing_key":"b"}`).is(401, "topic")
	as.do("POST /api/bindings/"+v+"/e/mine/q/mine", `{"routing_key":"a"}`).is(201)
}

func TestUsersSeeOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	vhost, v := newVhost(t)
	name, as := newUser(t, "management", v, ".*")
	mine, theirs := openIn(t, 0, vhost, name, "pw"), openIn(t, 2, vhost, "guest", "guest")
	mine.Put(mine.Declare("q", nil), "a")
	elsewhere := Open(t, 0)
	foreign := elsewhere.Queue(nil)
	elsewhere.Put(foreign, "a", "b")
	elsewhere.Subscribe(foreign, nil)

	only := fmt.Sprintf("[%q]", vhost)
	as.get("/api/vhosts").has("*.name", only, "0.messages", "1")
	for _, list := range []string{"queues", "bindings", "connections", "channels"} {
		as.get("/api/"+list).has("*.vhost", only)
	}
	as.get("/api/exchanges?name=amq.topic").has("*.vhost", only)
	as.get("/api/consumers").has("#", "0")
	as.get("/api/overview").has("queue_totals.messages", "1", "message_stats.publish", "1", "listeners", "[]",
		"object_totals", `{"channels":1,"connections":1,"consumers":0,"exchanges":7,"queues":1}`)

	other := url.PathEscape(fmt.Sprintf("%s -> %s", theirs.Conn.LocalAddr(), theirs.Conn.RemoteAddr()))
	_, monitor := newUser(t, "monitoring", "", "")
	monitor.get("/api/connections/" + other)
	monitor.do("DELETE /api/connections/"+other, "").is(404)
	as.do("GET /api/connections/"+other, "").is(404)
	as.do("GET /api/channels/"+other+"%20(1)", "").is(404)
	as.do("DELETE /api/connections/"+other, "").is(404)
	theirs.Sync()
	as.do("DELETE /api/connections/username/"+name, "").is(204)
	mine.FailsConnection(320)
}

func TestGuestStaysLocal(t *testing.T) {
	t.Parallel()
	_, other := newUser(t, "management", "", "")
	const login = `{"username":"guest","password":"guest"}`
	token := guest(t, 0).do("POST /api/login", login).is(200).text("token")
	for _, header := range [][]string{
		{"Host", "mq.example.com"}, {"Forwarded", "for=192.0.2.1"}, {"X-Forwarded-For", "127.0.0.1"},
		{"X-Forwarded-Proto", "https"}, {"X-Real-IP", "192.0.2.1"}, {"Via", "1.1 proxy"},
	} {
		guest(t, 0).with(header...).do("GET /api/whoami", "").is(401, "localhost")
		caller{t: t}.with(header...).do("POST /api/login", login).is(401, "localhost")
		caller{t: t}.with(header[0], header[1], "Authorization", "Bearer "+token).do("GET /api/whoami", "").is(401)
		other.with(header...).get("/api/whoami")
	}
}

func TestTokenLogin(t *testing.T) {
	t.Parallel()
	name, _ := newUser(t, "monitoring", "", "")
	challenged := func(a answer, want bool) {
		t.Helper()
		Equal(t, a.asked+": a basic challenge", a.header.Get("WWW-Authenticate") != "", want)
	}
	nobody := caller{t: t}
	challenged(nobody.do("GET /api/overview", "").is(401), true)
	challenged(nobody.with("Sec-Fetch-Dest", "empty").do("GET /api/overview", "").is(401), false)
	challenged(nobody.do("POST /api/login", `{"username":"`+name+`","password":"no"}`).is(401, "Login failed"), false)

	login := nobody.do("POST /api/login", `{"username":"`+name+`","password":"pw"}`).is(200).has("tags", `["monitoring"]`)
	Equal(t, "cookies", login.header.Get("Set-Cookie"), "")
	page := caller{t: t, node: 2}.with("Authorization", "Bearer "+login.text("token"))
	page.get("/api/whoami").has("name", `"`+name+`"`)
	challenged(page.do("GET /api/users", "").is(401, "not_authorised"), false)
	guest(t, 0).do("PUT /api/users/"+name, `{"tags":["administrator"]}`).is(204)
	page.get("/api/users")
	guest(t, 0).do("PUT /api/users/"+name, `{"password":"new"}`).is(204)
	challenged(page.do("GET /api/whoami", "").is(401, "session_expired"), false)

	for _, n := range Cluster(t).Nodes {
		if log := n.Log(); strings.Contains(log, login.text("token")) || strings.Contains(log, `"password"`) {
			t.Errorf("the log of %s holds a secret", n.Name)
		}
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	q := ch.Queue(nil)
	ch.Put(q, "kept")
	for _, header := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Origin", "http://example.com"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"},
	} {
		for _, request := range []string{
			"GET /api/definitions", "GET /metrics", "POST /api/login", "OPTIONS /api/users",
			"POST " + queuePath(q) + "/get", "DELETE " + queuePath(q),
		} {
			got := guest(t, 0).with(header...).do(request, `{"ackmode":"ack_requeue_false"}`).is(403, "cross_origin")
			Equal(t, "CORS", got.header.Get("Access-Control-Allow-Origin"), "")
		}
		caller{t: t}.with(header...).get("/").is(200, "<html") // A link from another site leads to the login page.
	}
	own := guest(t, 0).with("Sec-Fetch-Site", "same-origin", "Origin", "http://"+Cluster(t).Nodes[0].HTTPAddr)
	own.do("POST "+queuePath(q)+"/get", `{"ackmode":"ack_requeue_false"}`).is(200, "kept")
}
