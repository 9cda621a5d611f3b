package admin

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
)

// A role is held by the users who have one of its tags.
type role struct {
	tags    []string
	refusal string
}

var (
	anyone        *role // The handler checks the login itself.
	management    = &role{[]string{"administrator", "monitoring", "policymaker", "management"}, "Not management user"}
	policymaker   = &role{[]string{"administrator", "policymaker"}, "Not policymaker user"}
	monitoring    = &role{[]string{"administrator", "monitoring"}, "Not monitor user"}
	administrator = &role{[]string{"administrator"}, "Not administrator user"}
)

var (
	errLogin       = notAuthorised("Login failed")
	errRemoteGuest = notAuthorised("User can only log in via localhost")
	errVhostAccess = notAuthorised("User not authorised to access virtual host")
)

func (r *request) is(needed *role) bool { return slices.ContainsFunc(needed.tags, r.user.HasTag) }

// admit sets the request's user, if they may use the route now.
func (a *api) admit(r *request, route route) *apiError {
	// A node that is not serving may not know of the latest users and permissions.
	// A drained one does, and must be able to take the request that undrains it.
	unready := a.Broker.Ready()
	if errors.Is(unready, cluster.ErrDrained) {
		unready = nil
	}
	if unready != nil && (!route.always || !r.view.Seeded()) {
		return notReady(unready)
	}
	if route.role == anyone {
		return nil
	}
	if refusal := a.identify(r); refusal != nil {
		return refusal
	}
	return r.require(route.role)
}

func (r *request) require(needed *role) *apiError {
	for _, role := range []*role{management, needed} {
		if !r.is(role) {
			return notAuthorised(role.refusal)
		}
	}
	return nil
}

func (a *api) identify(r *request) *apiError {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if r.user = a.tokens.check(r.view, token, time.Now()); r.user == nil || r.remoteGuest(r.user.Name) {
			return errExpired
		}
		return nil
	}
	name, password, _ := r.BasicAuth()
	refusal := r.checkPassword(name, password)
	// A script in a page gets no challenge, which would make the browser show its login box.
	if refusal != nil && r.Header.Get("Sec-Fetch-Dest") != "empty" {
		r.header.Set("WWW-Authenticate", `Basic realm="Roost", charset="UTF-8"`)
	}
	return refusal
}

func (r *request) checkPassword(name, password string) *apiError {
	// This comes before the password, so that the answer does not tell a remote client whether it is right.
	if r.remoteGuest(name) {
		return errRemoteGuest
	}
	if r.user = r.view.Authenticate(name, password); r.user == nil {
		return errLogin
	}
	return nil
}

func (r *request) remoteGuest(name string) bool { return name == "guest" && !FromLoopback(r.Request) }

type identity struct {
	Name string           `json:"name"`
	Tags definitions.Tags `json:"tags"`
}

func (a *api) whoami(r *request) (any, error) { return identity{r.user.Name, r.user.Tags}, nil }

func (a *api) login(r *request) (any, error) {
	var body struct{ Username, Password string }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if refusal := r.checkPassword(body.Username, body.Password); refusal != nil {
		return nil, refusal
	}
	if refusal := r.require(management); refusal != nil {
		return nil, refusal
	}
	expiry := time.Now().Add(tokenLife).Truncate(time.Second)
	return struct {
		Token     string `json:"token"`
		ExpiresAt int64  `json:"expires_at"`
		identity
	}{a.tokens.issue(r.user, expiry), expiry.UnixMilli(), identity{r.user.Name, r.user.Tags}}, nil
}

// sees reports whether the user may look into a vhost.
func (r *request) sees(vhost string) bool {
	return r.is(monitoring) || r.view.MayOpen(r.user.Name, vhost)
}

// vhosts returns the path's vhost, or if it has none all that the user sees.
func (r *request) vhosts() (names []string) {
	if name := r.name("vhost"); name != "" {
		return []string{name}
	}
	for v := range r.view.Vhosts() {
		if r.sees(v.Name) {
			names = append(names, v.Name)
		}
	}
	return names
}

// may checks the permission that AMQP would need for a queue or exchange of the path's vhost.
func (r *request) may(access catalog.Access, kind, name string) error {
	vhost := r.name("vhost")
	if !r.view.Permits(r.user.Name, vhost, access, name) {
		return notAuthorised(fmt.Sprintf("%s access to %s '%s' in vhost '%s' refused for user '%s'", access, kind, name, vhost, r.user.Name))
	}
	return nil
}

// FromLoopback reports whether a request came straight from this machine and was
// addressed to it by a loopback name. The Host matters because a web page can
// point its own domain at 127.0.0.1, and have a local browser send requests.
func FromLoopback(r *http.Request) bool {
	for name := range r.Header {
		// A reverse proxy on this machine is a loopback peer for the whole world.
		if name == "Forwarded" || name == "X-Real-Ip" || name == "Via" || strings.HasPrefix(name, "X-Forwarded-") {
			return false
		}
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	addr, _ := netip.ParseAddr(host)
	return peer.Addr().IsLoopback() && (addr.IsLoopback() || strings.EqualFold(host, "localhost"))
}

var origins = http.NewCrossOriginProtection()

// crossOrigin reports whether a browser says that a page of another origin made
// the request. The library lets reads pass, but their timing can tell secrets too.
func crossOrigin(r *http.Request) bool {
	return origins.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}) != nil
}
