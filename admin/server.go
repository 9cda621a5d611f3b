package admin

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roostmq/roost/admin/metrics"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/admin/ui"
	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
)

// Broker is what the API needs of a *dispatch.Broker.
type Broker interface {
	survey.Broker
	Ready() error
	DeclareQueue(context.Context, catalog.DeclareQueue) (q *catalog.Queue, created bool, err error)
	PlaceQueue(view *catalog.View, n int) catalog.GroupID
	DeleteQueue(ctx context.Context, q *catalog.Queue, ifUnused, ifEmpty bool) (messages int64, err error)
	PurgeQueue(ctx context.Context, q *catalog.Queue) (messages int64, err error)
	Publish(ctx context.Context, user, vhost string, m *message.Message) (routed bool, err error)
	Fetch(ctx context.Context, user string, q *catalog.Queue, count, maxBody int, then queue.Verdict) ([]status.Message, error)
}

// Listener is a port on which the node serves clients.
type Listener = survey.Listener

// Config names the node that the API describes.
type Config struct {
	Node    *cluster.Node
	Broker  Broker
	Clients survey.Clients
	// Name and Version are the node's.
	Name, Version string
	// Secret is the cluster's, from which all nodes derive the key of login tokens. It may be empty.
	Secret string
	// Listeners returns the node's client ports. It is not called before the node starts.
	Listeners func() []Listener
	// TLS is that of the secure listeners, or nil.
	TLS *tls.Config
	// Gatherer holds the metrics of the node's other parts. It may be nil.
	Gatherer prometheus.Gatherer
	Logger   *slog.Logger
}

// Server is the HTTP server of one node. The caller gives it listeners, and calls Close.
type Server struct {
	*http.Server
	survey *survey.Survey
}

type api struct {
	Config
	survey  *survey.Survey
	tokens  tokens
	metrics http.Handler
}

// NewServer returns a node's server. Call it before the node starts, since other nodes ask it for figures.
func NewServer(config Config) *Server {
	a := &api{
		Config: config, tokens: newTokens(config.Secret),
		survey: survey.Start(config.Node, config.Broker, config.Clients, config.Listeners),
	}
	a.metrics = metrics.Handler(metrics.Config{
		Node: config.Node, Survey: a.survey, Ready: config.Broker.Ready,
		Name: config.Name, Version: config.Version, Others: config.Gatherer, Logger: config.Logger,
	})
	return &Server{survey: a.survey, Server: &http.Server{
		Handler:           a.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       requestTime,
		WriteTimeout:      requestTime + replyTime,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		// Its lines are about clients' mistakes, such as a failed TLS handshake.
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelInfo),
	}}
}

// Close ends all requests and the keeping of history.
func (s *Server) Close() error {
	s.survey.Close()
	return s.Server.Close()
}

// emptyExchange matches a path that names the default exchange by its real name.
var emptyExchange = regexp.MustCompile(`^(/api/exchanges/[^/]+/)/`)

func (a *api) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range a.routes() {
		mux.Handle(route.pattern, a.serve(route))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { writeError(w, unrouted(mux, w, r)) })

	site := http.NewServeMux()
	site.HandleFunc("GET /readyz", a.ready)
	site.Handle("GET /", ui.Handler())

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		escaped := strings.TrimSuffix(r.URL.EscapedPath(), "/")
		if escaped != "/metrics" && !strings.HasPrefix(escaped+"/", "/api/") {
			site.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		escaped = emptyExchange.ReplaceAllString(escaped, "${1}"+defaultExchange+"/")
		switch {
		case crossOrigin(r):
			writeError(w, errCrossOrigin)
		case path.Clean(escaped) != escaped:
			// mux would redirect, and a purge of the queue "" would delete the queue "contents".
			writeError(w, errNotFound)
		default:
			// mux matches the path as the client escaped it. Otherwise it takes the
			// vhost %2F for a slash. Handlers read their wildcards with request.name.
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = escaped, ""
			mux.ServeHTTP(w, r)
		}
	})
}

func (r *request) name(wildcard string) string {
	name, _ := url.PathUnescape(r.PathValue(wildcard)) // EscapedPath is always well formed.
	return name
}

// unrouted tells a wrong method from a wrong path.
func unrouted(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) *apiError {
	var allowed []string
	probe := r.Clone(r.Context())
	for _, probe.Method = range []string{http.MethodGet, http.MethodHead, http.MethodPut, http.MethodPost, http.MethodDelete} {
		if _, pattern := mux.Handler(probe); pattern != "/" {
			allowed = append(allowed, probe.Method)
		}
	}
	if allowed == nil {
		return errNotFound
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return &apiError{http.StatusMethodNotAllowed, "method_not_allowed", "This path answers only " + strings.Join(allowed, ", ")}
}

func (a *api) ready(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if err := a.Broker.Ready(); err != nil {
		writeError(w, notReady(err))
		return
	}
	writeJSON(w, http.StatusOK, health{Status: "ok"})
}
