package admin

import (
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
)

// Node is what the API needs of a *cluster.Node.
type Node interface {
	View() *catalog.View
}

// Broker is what the API needs of a *dispatch.Broker.
type Broker interface {
	Ready() error
	Leader(catalog.GroupID) catalog.NodeID
}

// Config names the node that the API describes.
type Config struct {
	Node   Node
	Broker Broker
	Logger *slog.Logger
}

type api struct{ Config }

// NewServer returns the HTTP server of one node. The caller gives it listeners, and stops it.
func NewServer(config Config) *http.Server {
	a := &api{config}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", a.ready)
	mux.Handle("GET /api/queues/{vhost}/{name}", a.withLogin(a.getQueue))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { writeError(w, unrouted(mux, r)) })
	return &http.Server{
		Handler:           routeEscaped(mux),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		// Its lines are about clients' mistakes, such as a failed TLS handshake.
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelInfo),
	}
}

// routeEscaped makes mux match the path as the client escaped it. Otherwise mux
// takes the vhost %2F for a trailing slash, which no wildcard matches. Handlers
// read their wildcards with pathName.
func routeEscaped(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = r.URL.EscapedPath(), ""
		mux.ServeHTTP(w, r)
	})
}

func pathName(r *http.Request, wildcard string) string {
	name, _ := url.PathUnescape(r.PathValue(wildcard)) // EscapedPath is always well formed.
	return name
}

// unrouted tells a wrong method from a wrong path.
func unrouted(mux *http.ServeMux, r *http.Request) *apiError {
	probe := r.Clone(r.Context())
	probe.Method = http.MethodGet
	if _, pattern := mux.Handler(probe); pattern != "/" {
		return errReadOnly
	}
	return errNotFound
}

func (a *api) ready(w http.ResponseWriter, _ *http.Request) {
	if err := a.Broker.Ready(); err != nil {
		writeError(w, notReady(err))
		return
	}
	writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}
