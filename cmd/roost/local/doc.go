// Package local runs a cluster on this machine's loopback, one process for each
// node, for roost dev and roost demo. No node outlives the process that started it.
package local
