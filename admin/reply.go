package admin

import (
	"encoding/json"
	"net/http"
)

// apiError is a refusal, in the form that RabbitMQ's clients decode.
type apiError struct {
	status int
	Name   string `json:"error"`
	Reason string `json:"reason"`
}

var (
	errNotFound = &apiError{http.StatusNotFound, "Object Not Found", "Not Found"}
	errReadOnly = &apiError{http.StatusMethodNotAllowed, "method_not_allowed", "This path answers only GET and HEAD"}
)

func notAuthorised(reason string) *apiError {
	return &apiError{http.StatusUnauthorized, "not_authorised", reason}
}

func notReady(cause error) *apiError {
	return &apiError{http.StatusServiceUnavailable, "not_ready", cause.Error()}
}

func writeError(w http.ResponseWriter, e *apiError) {
	switch e.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Basic realm="Roost", charset="UTF-8"`)
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", "GET, HEAD")
	}
	writeJSON(w, e.status, e)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
