// Package api tests the HTTP API and the metrics against real clusters, with
// plain requests and with rabbit-hole.
package api
