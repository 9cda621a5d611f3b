package admin

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/roostmq/roost/cluster/catalog"
)

// managementTags are the tags that open the API. A user needs one of them.
var managementTags = []string{"administrator", "monitoring", "policymaker", "management"}

// request is an authenticated request, with the one view that its answer is read from.
type request struct {
	*http.Request
	view *catalog.View
	user *catalog.User
}

// withLogin checks the login, and sends the handler's result as JSON.
func (a *api) withLogin(handle func(request) (any, *apiError)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body any
		authenticated, refusal := a.authenticate(r)
		if refusal == nil {
			body, refusal = handle(authenticated)
		}
		if refusal != nil {
			writeError(w, refusal)
			return
		}
		writeJSON(w, http.StatusOK, body)
	})
}

func (a *api) authenticate(r *http.Request) (request, *apiError) {
	// A node that is not serving may not know of the latest users and permissions.
	if err := a.Broker.Ready(); err != nil {
		return request{}, notReady(err)
	}
	name, password, _ := r.BasicAuth()
	// This comes before the password, so that the answer does not tell a remote client whether it is right.
	if name == "guest" && !FromLoopback(r) {
		return request{}, notAuthorised("User can only log in via localhost")
	}
	view := a.Node.View()
	user := view.Authenticate(name, password)
	if user == nil {
		return request{}, notAuthorised("Login failed")
	}
	if !slices.ContainsFunc(managementTags, user.HasTag) {
		return request{}, notAuthorised("Not management user")
	}
	return request{r, view, user}, nil
}

// vhost returns the path's vhost, if the user may see into it.
func (r request) vhost() (string, *apiError) {
	name := pathName(r.Request, "vhost")
	if !r.user.HasTag("administrator") && !r.view.MayOpen(r.user.Name, name) {
		return "", notAuthorised("User not authorised to access virtual host")
	}
	return name, nil
}

// FromLoopback reports whether a request came from this machine and was
// addressed to it by a loopback name. The Host matters because a web page can
// point its own domain at 127.0.0.1, and have a local browser send requests.
func FromLoopback(r *http.Request) bool {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	addr, _ := netip.ParseAddr(host)
	return peer.Addr().IsLoopback() && (addr.IsLoopback() || strings.EqualFold(host, "localhost"))
}
