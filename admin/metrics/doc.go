// Package metrics serves a node's figures to Prometheus.
//
// A node reports only what it leads and serves, so a scrape costs the other
// nodes nothing, and a sum over all nodes counts everything once. Totals cover
// every queue. Series of single queues are kept to the MaxQueues fullest.
package metrics
