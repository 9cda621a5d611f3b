// Package admin serves a node's HTTP interface: a readiness check, an API in the
// form of RabbitMQ's management API, Prometheus metrics and the web UI.
//
// routes.go lists every route with the role that it needs. A handler reads
// definitions from the one catalog view that came with its request, and live
// figures from package survey, which asks all nodes. It returns a value to send
// as JSON, or an error, which reply.go turns into {error, reason}.
//
// The size and duration of every request are bounded. No credential is ambient
// but a browser's remembered basic login, and requests from other origins are refused.
package admin
