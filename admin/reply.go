package admin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
)

// apiError is a refusal, in the form that RabbitMQ's clients decode.
type apiError struct {
	status int
	Name   string `json:"error"`
	Reason string `json:"reason"`
}

func (e *apiError) Error() string { return e.Reason }

var (
	errNotFound    = notFound("Not Found")
	errCrossOrigin = &apiError{http.StatusForbidden, "cross_origin", "Requests from pages on other sites are refused"}
	errExpired     = &apiError{http.StatusUnauthorized, "session_expired", "The session has ended; log in again"}
)

func notFound(reason string) *apiError {
	return &apiError{http.StatusNotFound, "Object Not Found", reason}
}

func badRequest(format string, a ...any) *apiError {
	return &apiError{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, a...)}
}

func notAuthorised(reason string) *apiError {
	return &apiError{http.StatusUnauthorized, "not_authorised", reason}
}

func notReady(cause error) *apiError {
	return &apiError{http.StatusServiceUnavailable, "not_ready", cause.Error()}
}

func unavailable(reason string) *apiError {
	return &apiError{http.StatusServiceUnavailable, "unavailable", reason}
}

// explain sorts an error by culprit. What the client did not cause is worth trying again.
func explain(err error) *apiError {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &apiError{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("The body is larger than %d MiB", e.Limit>>20)}
	}
	if e, ok := errors.AsType[*catalog.Error](err); ok {
		switch e.Code {
		case catalog.NotFound:
			return notFound(err.Error())
		case catalog.AccessRefused:
			return notAuthorised(err.Error())
		case catalog.InternalError, catalog.ConnectionForced, catalog.ResourceError:
			return unavailable(err.Error())
		}
		return badRequest("%s", err)
	}
	switch {
	case errors.Is(err, cluster.ErrNotFound):
		return notFound(err.Error())
	case errors.Is(err, cluster.ErrRefused):
		return &apiError{http.StatusConflict, "refused", err.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return unavailable("The cluster did not answer in time; the request may still take effect")
	}
	return unavailable(err.Error())
}

// reply is an answer whose status is not 200. A nil body sends none.
type reply struct {
	status int
	body   any
}

var noContent = reply{status: http.StatusNoContent}

func stored(created bool) reply {
	if created {
		return reply{status: http.StatusCreated}
	}
	return noContent
}

// array is a JSON array whose items are made as they are sent, so that a long one is never in memory.
type array struct {
	length int
	item   func(i int) any
}

func writeResult(w http.ResponseWriter, r *http.Request, result any) {
	switch result := result.(type) {
	case reply:
		writeJSON(w, result.status, result.body)
	case array:
		writeArray(w, result)
	case http.Handler:
		result.ServeHTTP(w, r)
	default:
		writeJSON(w, http.StatusOK, result)
	}
}

func writeError(w http.ResponseWriter, e *apiError) { writeJSON(w, e.status, e) }

func writeJSON(w http.ResponseWriter, status int, body any) {
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}

func writeArray(w http.ResponseWriter, items array) {
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, 32<<10) // It keeps its first error, which Encode then returns.
	encoder := json.NewEncoder(out)
	_ = out.WriteByte('[')
	for i := range items.length {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if encoder.Encode(items.item(i)) != nil {
			return
		}
	}
	_, _ = out.WriteString("]\n")
	_ = out.Flush()
}
