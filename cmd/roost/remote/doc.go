// Package remote reaches a running cluster for the operator's commands: it finds
// the address and the login, calls the HTTP API, opens AMQP connections, publishes
// with confirms, and turns the failures of all these into errors that say what to do.
package remote
