// Package admin serves a node's HTTP interface: a readiness check, and an API in
// the form of RabbitMQ's management API.
//
// Every route under /api needs a login with a management tag, and shows only
// the vhosts that the user may see. Errors are JSON objects {error, reason}.
// The size and duration of every request are bounded.
package admin
