package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"slices"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/roostmq/roost/admin"
)

// Addrs are the node's listeners, each a host and port. An empty one is off.
type Addrs struct {
	AMQP, AMQPS string
	HTTP, HTTPS string
	// Debug serves net/http/pprof, without a login, to loopback only.
	Debug string
}

type listener struct {
	net.Listener
	purpose string
	serve   func(net.Listener) error
}

func (s *Server) listen(config Config) error {
	s.Addrs = config.Listen
	forAMQP := func(l net.Listener) net.Listener {
		return proxyListener{gatedListener{l, &s.importing}, config.Proxies, proxyproto.REQUIRE}
	}
	// Health checks, and proxies that speak HTTP themselves, send no header.
	forHTTP := func(l net.Listener) net.Listener { return proxyListener{l, config.Proxies, proxyproto.USE} }
	asItIs := func(l net.Listener) net.Listener { return l }
	for _, want := range []struct {
		purpose string
		addr    *string
		secure  bool
		wrap    func(net.Listener) net.Listener
		serve   func(net.Listener) error
	}{
		{"amqp", &s.Addrs.AMQP, false, forAMQP, s.amqp.Serve},
		{"amqps", &s.Addrs.AMQPS, true, forAMQP, s.amqp.Serve},
		{"http", &s.Addrs.HTTP, false, forHTTP, s.web.Serve},
		{"https", &s.Addrs.HTTPS, true, forHTTP, s.web.Serve},
		{"debug", &s.Addrs.Debug, false, asItIs, s.debug.Serve},
	} {
		if *want.addr == "" {
			continue
		}
		if want.secure && config.TLS == nil {
			return fmt.Errorf("--%s-addr: there is no certificate", want.purpose)
		}
		l, err := net.Listen("tcp", *want.addr)
		if err != nil {
			return fmt.Errorf("--%s-addr: %w", want.purpose, err)
		}
		if l = want.wrap(l); want.secure {
			l = tls.NewListener(l, config.TLS)
		}
		*want.addr = l.Addr().String()
		s.listeners = append(s.listeners, listener{l, want.purpose, want.serve})
	}
	return nil
}

// clientListeners lists the open client ports, by RabbitMQ's names for their protocols.
func (s *Server) clientListeners() []admin.Listener {
	return slices.DeleteFunc([]admin.Listener{
		{Protocol: "amqp", Addr: s.Addrs.AMQP}, {Protocol: "amqp/ssl", Addr: s.Addrs.AMQPS},
		{Protocol: "http", Addr: s.Addrs.HTTP}, {Protocol: "https", Addr: s.Addrs.HTTPS},
	}, func(l admin.Listener) bool { return l.Addr == "" })
}

// closeListeners also ends the HTTP connections, which would outlive their listener.
func (s *Server) closeListeners() {
	for _, l := range s.listeners {
		_ = l.Close()
	}
	s.attempt("finish HTTP requests", time.Second, s.web.Shutdown)
	_ = s.web.Close()
	_ = s.debug.Close()
}

func newDebugServer() *http.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	// pprof.Cmdline is left out, because a flag may hold a secret.
	return &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !admin.FromLoopback(r) {
				http.Error(w, "the profiler answers only on loopback", http.StatusForbidden)
				return
			}
			mux.ServeHTTP(w, r)
		}),
	}
}
