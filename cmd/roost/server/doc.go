// Package server assembles a running node: its cluster member, broker and
// listeners. It starts them in order and stops them in order.
//
// It touches no state of the process (signals, the environment, the runtime's
// limits), so tests can run many nodes in one, each on its own file system.
package server
