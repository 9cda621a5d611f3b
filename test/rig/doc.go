// Package rig runs clusters of real roost processes on loopback, for tests and benchmarks.
//
// The binary is the one that $ROOST names; without it, the first cluster builds ./cmd/roost.
// Clusters of different processes never share a port, and a restarted node keeps its ports and data.
// No node or data directory outlives the program that started it, however that program ends.
//
// Methods return errors, so that TestMain and plain programs can use them. [New] ties a cluster to a test.
package rig
