// Package workload runs clients on every node of a cluster, and records their history.
//
// Each node has a publisher that waits for confirms, consumers that keep changing their limits and
// that acknowledge, requeue, reject and close, and a client that declares and deletes queues. They
// reconnect to the same node after any error. Together they move a few hundred messages a second.
package workload
