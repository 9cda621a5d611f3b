package admin

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// fixture is a real catalog behind a broker whose state the test sets.
type fixture struct {
	*catalog.State
	notReady error
	leader   catalog.NodeID
}

func (f *fixture) Ready() error                          { return f.notReady }
func (f *fixture) Leader(catalog.GroupID) catalog.NodeID { return f.leader }

func newFixture(t *testing.T) *fixture {
	f := &fixture{State: catalog.NewState(), leader: 2}
	apply := func(commands ...catalog.Command) {
		for _, c := range commands {
			if result := f.Apply(f.View().Index()+1, c); result.Err != nil {
				t.Fatalf("%+v: %v", c, result.Err)
			}
		}
	}
	user := func(name string, tags ...string) catalog.Command {
		return catalog.PutUser{Name: name, PasswordHash: catalog.HashPassword("pw"), Tags: tags}
	}
	apply(
		catalog.PutNode{ID: 1, Name: "b"}, catalog.PutNode{ID: 2, Name: "a"}, catalog.BeginSession{Node: 1},
		catalog.AddGroup{Home: 1, Members: []catalog.NodeID{1, 2}},
		catalog.PutVhost{Name: "/"}, catalog.PutVhost{Name: "other"},
		user("guest", "administrator"), user("root", "administrator"), user("ops", "management"), user("app"),
		catalog.PutPermission{User: "ops", Vhost: "/"}, catalog.PutPermission{User: "app", Vhost: "/"},
	)
	group, owner := f.View().Groups()[0].ID, f.View().Node(1)
	apply(
		catalog.DeclareQueue{Vhost: "/", Name: "q", Durable: true, Group: group, Args: field.Table{"x-max-length": int16(5)}},
		catalog.DeclareQueue{Vhost: "/", Name: "a/b %41 é", Group: group},
		catalog.DeclareQueue{Vhost: "other", Name: "q", Group: group},
		catalog.DeclareQueue{Vhost: "/", Name: "mine", Group: owner.LocalGroup,
			Owner: catalog.Owner{Session: catalog.Session{Node: 1, Epoch: owner.Epoch}, Conn: 1}},
	)
	return f
}

// call is a request to the handler; no socket is involved.
type call struct{ method, path, login, peer, host string }

func (f *fixture) expect(t *testing.T, c call, status int, content string) {
	t.Helper()
	r := httptest.NewRequest(c.method, c.path, nil)
	r.RemoteAddr, r.Host = "127.0.0.1:9", "localhost:15672"
	if c.peer != "" {
		r.RemoteAddr, r.Host = c.peer, c.host
	}
	if user, password, ok := strings.Cut(c.login, ":"); ok {
		r.SetBasicAuth(user, password)
	}
	w := httptest.NewRecorder()
	NewServer(Config{Node: f, Broker: f, Logger: slog.New(slog.DiscardHandler)}).Handler.ServeHTTP(w, r)
	if w.Code != status || !strings.Contains(w.Body.String(), content) {
		t.Errorf("%+v: %d %s; want %d with %s", c, w.Code, w.Body, status, content)
	}
	var refusal apiError
	if err := json.Unmarshal(w.Body.Bytes(), &refusal); err != nil || (status != http.StatusOK && (refusal.Name == "" || refusal.Reason == "")) {
		t.Errorf("%+v: body %s is not in the API's form", c, w.Body)
	}
}

const queuePath = "/api/queues/%2F/q"

func TestReadiness(t *testing.T) {
	f := newFixture(t)
	f.expect(t, call{path: "/readyz", peer: "192.0.2.1:9", host: "node"}, 200, "ok")
	f.notReady = errors.New("no majority")
	f.expect(t, call{path: "/readyz"}, 503, "no majority")
	f.expect(t, call{path: queuePath, login: "root:pw"}, 503, "no majority")
}

func TestQueue(t *testing.T) {
	f := newFixture(t)
	f.expect(t, call{path: queuePath, login: "root:pw"}, 200, `{"name":"q","vhost":"/","type":"classic","durable":true,`+
		`"auto_delete":false,"exclusive":false,"arguments":{"x-max-length":5},"leader":"a","members":["a","b"]}`)
	f.expect(t, call{path: "/api/queues/%2f/a%2Fb%20%2541%20%C3%A9", login: "root:pw"}, 200, `"name":"a/b %41 é"`)
	f.expect(t, call{path: "/api/queues/%2F/mine", login: "root:pw"}, 200, `"arguments":{},"leader":"b","members":["b"]`)
	f.expect(t, call{path: "/api/queues/%2F/absent", login: "root:pw"}, 404, "Not Found")
	f.expect(t, call{path: "/api/absent", login: "root:pw"}, 404, "Not Found")
	f.expect(t, call{method: "PATCH", path: queuePath, login: "root:pw"}, 405, "GET")
	f.leader = 0
	f.expect(t, call{path: queuePath, login: "root:pw"}, 200, `"leader":""`)
}

func TestAccess(t *testing.T) {
	f := newFixture(t)
	for _, login := range []string{"", "root:", "root:wrong", "nobody:pw"} {
		f.expect(t, call{path: queuePath, login: login}, 401, "Login failed")
	}
	f.expect(t, call{path: queuePath, login: "app:pw"}, 401, "Not management user")
	f.expect(t, call{path: queuePath, login: "ops:pw"}, 200, `"name":"q"`)
	f.expect(t, call{path: "/api/queues/other/q", login: "ops:pw"}, 401, "virtual host")
	f.expect(t, call{path: "/api/queues/other/q", login: "root:pw"}, 200, `"vhost":"other"`)
}

func TestGuestNeedsLoopback(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		peer, host string
		status     int
	}{
		{"127.0.0.1:9", "127.0.0.1:15672", 200},
		{"[::1]:9", "[::1]:15672", 200},
		{"[::ffff:127.0.0.1]:9", "LOCALHOST", 200},
		{"192.0.2.1:9", "localhost", 401},
		{"127.0.0.1:9", "example.com", 401},
		{"127.0.0.1:9", "localhost.example.com:15672", 401},
		{"127.0.0.1:9", "", 401},
	} {
		f.expect(t, call{path: queuePath, login: "guest:pw", peer: c.peer, host: c.host}, c.status, "")
		f.expect(t, call{path: queuePath, login: "root:pw", peer: c.peer, host: c.host}, 200, "")
	}
}
