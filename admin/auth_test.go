package admin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
)

func TestFromLoopback(t *testing.T) {
	for _, c := range []struct {
		peer, host string
		want       bool
	}{
		{"127.0.0.1:9", "127.0.0.1:15672", true},
		{"[::1]:9", "[::1]:15672", true},
		{"[::ffff:127.0.0.1]:9", "LOCALHOST", true},
		{"192.0.2.1:9", "localhost", false},
		{"127.0.0.1:9", "example.com", false},
		{"127.0.0.1:9", "localhost.example.com:15672", false},
		{"127.0.0.1:9", "", false},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		if r.RemoteAddr, r.Host = c.peer, c.host; FromLoopback(r) != c.want {
			t.Errorf("%+v: got %v", c, !c.want)
		}
	}
}

func TestTokens(t *testing.T) {
	state := catalog.NewState()
	apply := func(c catalog.Command) {
		if result := state.Apply(state.View().Index()+1, c); result.Err != nil {
			t.Fatal(result.Err)
		}
	}
	ops := catalog.PutUser{Name: "ops", PasswordHash: catalog.HashPassword("pw")}
	apply(ops)
	now, signer := time.Unix(1_800_000_000, 0), newTokens("one secret")
	token := signer.issue(state.View().User("ops"), now.Add(time.Hour))
	expect := func(what string, by tokens, token string, at time.Time, want bool) {
		t.Helper()
		if got := by.check(state.View(), token, at) != nil; got != want {
			t.Errorf("%s: accepted is %v", what, got)
		}
	}
	expect("on another node", newTokens("one secret"), token, now, true)
	expect("in another cluster", newTokens("another secret"), token, now, false)
	expect("expired", signer, token, now.Add(time.Hour), false)
	for i := range len(token) - 1 { // The last character has bits to spare.
		other := map[bool]string{true: "B", false: "A"}[token[i] == 'A']
		expect("changed", signer, token[:i]+other+token[i+1:], now, false)
		expect("cut", signer, token[:i], now, false)
	}
	expect("between nodes with no secret", newTokens(""), newTokens("").issue(state.View().User("ops"), now.Add(time.Hour)), now, false)
	apply(catalog.DeleteUser{Name: "ops"})
	apply(ops)
	expect("for a new user of the same name", signer, token, now, false)
}

// A route with a weak role by mistake would pass every test of what it does.
func TestOnlyAdministratorsManageAccessAndTheCluster(t *testing.T) {
	for _, route := range (&api{}).routes() {
		method, path, _ := strings.Cut(route.pattern, " ")
		has := func(words ...string) bool {
			for _, word := range words {
				if strings.Contains(path, word) {
					return true
				}
			}
			return false
		}
		secret := has("/users", "permissions", "/definitions", "/global-parameters")
		grave := method != http.MethodGet && has("/cluster", "/rebalance", "/leader", "/api/vhosts")
		if (secret || grave) && route.role != administrator {
			t.Errorf("%s does not need an administrator", route.pattern)
		}
		if (route.role == anyone) != (path == "/api/login") {
			t.Errorf("%s has the wrong role", route.pattern)
		}
		if route.always && method != http.MethodGet && route.role != anyone {
			t.Errorf("%s would make a change with stale permissions", route.pattern)
		}
	}
}
