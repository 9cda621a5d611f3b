package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
)

const (
	requestTime  = 30 * time.Second
	replyTime    = 5 * time.Second // On top of a request's time, so that running out of it can be reported.
	maxBodyBytes = 1 << 20
)

// request is an admitted request, with the one view that its answer is read from.
type request struct {
	*http.Request
	query   url.Values
	header  http.Header // Of the answer.
	view    *catalog.View
	user    *catalog.User
	missing []string
	dryRun  bool // Set by a handler that only checked.
}

// serve admits a route's requests, bounds them, and sends what its handler returns.
func (a *api) serve(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		r := &request{Request: raw, query: raw.URL.Query(), header: w.Header(), view: a.Node.View()}
		if refusal := a.admit(r, route); refusal != nil {
			a.Logger.Debug("HTTP request refused", "peer", r.RemoteAddr, "route", route.pattern, "reason", refusal.Reason)
			writeError(w, refusal)
			return
		}
		deadline := time.Now().Add(cmp.Or(route.time, requestTime))
		control := http.NewResponseController(w)
		_ = errors.Join(control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(replyTime))) // The client may have gone.
		ctx, cancel := context.WithDeadline(raw.Context(), deadline)
		defer cancel()
		r.Request = raw.WithContext(ctx)

		// A route that takes large bodies needs its gate only for those.
		small := route.maxBody > 0 && r.ContentLength >= 0 && r.ContentLength <= maxBodyBytes
		if route.gate != nil && !small {
			select {
			case route.gate <- struct{}{}:
				defer func() { <-route.gate }()
			case <-ctx.Done():
				writeError(w, unavailable("The node is busy with other large requests"))
				return
			}
		}
		result, err := a.run(route, r, w)
		if len(r.missing) > 0 {
			names := make([]string, len(r.missing))
			for i, name := range r.missing {
				names[i] = url.PathEscape(name)
			}
			w.Header().Set("Roost-Missing-Nodes", strings.Join(names, ","))
		}
		if err != nil {
			writeError(w, explain(err))
			return
		}
		if r.Method != http.MethodGet && r.Method != http.MethodHead && !route.frequent && !r.dryRun {
			a.Logger.Info("changed over HTTP", "user", r.user.Name, "peer", r.RemoteAddr, "method", r.Method, "path", r.URL.Path)
		}
		writeResult(w, r.Request, result)
	})
}

func (a *api) run(route route, r *request, w http.ResponseWriter) (any, error) {
	limit := cmp.Or(route.maxBody, maxBodyBytes)
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	if vhost := r.name("vhost"); vhost != "" {
		// The refusal comes first, so that it does not tell which vhosts exist.
		if !r.sees(vhost) {
			return nil, errVhostAccess
		}
		if r.view.Vhost(vhost) == nil {
			return nil, notFound("vhost_not_found")
		}
	}
	return route.handle(r)
}

// lacks notes nodes whose figures the answer will not have.
func (r *request) lacks(missing survey.Missing) {
	r.missing = append(r.missing, missing...)
	slices.Sort(r.missing)
	r.missing = slices.Compact(r.missing)
}

// decode reads the body into a struct that holds the defaults. An empty body keeps them all.
func (r *request) decode(into any) error {
	body, err := io.ReadAll(r.Body)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return err
	case err != nil:
		return badRequest("The body could not be read: %v", err)
	case !utf8.Valid(body): // encoding/json would quietly change it.
		return badRequest("The body is not UTF-8")
	case len(bytes.TrimSpace(body)) == 0:
		return nil
	}
	if err := json.Unmarshal(body, into); err != nil {
		return badRequest("The body is not valid: %v", definitions.InJSONTerms(err))
	}
	return nil
}

// loose is a boolean or a number that may come in quotes, as rabbitmqadmin sends them.
type loose[T bool | int] struct{ value T }

func (l *loose[T]) UnmarshalJSON(b []byte) error {
	if json.Unmarshal(bytes.Trim(b, `"`), &l.value) == nil {
		return nil
	}
	return json.Unmarshal(b, &l.value) // Its error names the type that came.
}

// flag reads a parameter that is true or false. A misspelt if-empty must not pass for false.
func (r *request) flag(name string) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(r.query.Get(name), "false"))
	if err != nil {
		return false, badRequest("%s must be true or false", name)
	}
	return value, nil
}

func (r *request) number(name string, byDefault, least, most int) (int, error) {
	text := r.query.Get(name)
	if text == "" {
		return byDefault, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, badRequest("%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

// write changes the catalog, and answers as a PUT or a DELETE does.
func (a *api) write(r *request, c catalog.Command) (any, error) {
	// Tools repeat their declares all the time, and that should cost no Raft round.
	noop, refusal := r.view.Check(c)
	switch {
	case refusal != nil:
		return nil, refusal
	case noop:
		return noContent, nil
	}
	result, err := a.Node.Write(r.Context(), c)
	switch {
	case err != nil:
		return nil, err
	case result.Err != nil:
		return nil, result.Err
	}
	return stored(result.Created), nil
}

// remove deletes a record that the request's view must hold.
func remove[T any](a *api, r *request, record *T, c catalog.Command) (any, error) {
	if record == nil {
		return nil, errNotFound
	}
	return a.write(r, c)
}

// show answers with a record, if it exists.
func show[T, Info any](record *T, describe func(*T) Info) (any, error) {
	if record == nil {
		return nil, errNotFound
	}
	return describe(record), nil
}
