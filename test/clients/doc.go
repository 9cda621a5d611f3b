// Package clients runs real client libraries against three nodes. Its tests need
// the build tag "clients" and what the install script installs: `make test-clients` does both.
//
// Each program in testdata lists its scenarios when it has no argument, and runs
// the one that its argument names. $AMQP_URLS has three nodes' URLs, and $NAME a
// prefix for the queues and exchanges that it declares.
package clients
