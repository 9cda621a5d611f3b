// Package harness drives an AMQP 0-9-1 broker from tests.
//
// Nodes are numbered 0, 1 and 2, and wrap around when the cluster has fewer.
package harness
