package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/admin"
	"github.com/roostmq/roost/admin/definitions"
)

const readyPoll = 10 * time.Millisecond

var errImporting = errors.New("the node has not yet imported its definitions")

// importDefinitions waits for the cluster. Until it is done the node takes no
// AMQP client and is not ready, so nobody finds a user or a queue missing.
func (s *Server) importDefinitions(ctx context.Context, document *definitions.Document) {
	for poll := time.Tick(readyPoll); s.Broker.Ready() != nil; {
		select {
		case <-poll:
		case <-ctx.Done():
			return
		}
	}
	unsupported, err := admin.Import(ctx, s.Node, s.Broker, document, "")
	if err != nil {
		s.fail(fmt.Errorf("--definitions: %w", err))
		return
	}
	for _, item := range unsupported {
		s.log.Warn("not imported from the definitions", "item", item)
	}
	s.log.Info("definitions imported")
	s.importing.Store(false)
}

// gateReadiness fails /readyz until the import is done.
func (s *Server) gateReadiness(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		if r.URL.Path == "/readyz" && s.importing.Load() {
			err = s.Ready()
		}
		if err == nil {
			api.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": "not_ready", "reason": err.Error()})
	})
}

// gatedListener hangs up on clients while shut is set.
type gatedListener struct {
	net.Listener
	shut *atomic.Bool
}

func (l gatedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.shut.Load() {
			return conn, err
		}
		_ = conn.Close()
	}
}
