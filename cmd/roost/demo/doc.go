// Package demo is roost demo: a tour of a throwaway cluster. Every figure that
// it shows is counted by ordinary AMQP clients, or read from the HTTP API.
package demo
