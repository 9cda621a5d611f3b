//go:build linux

// Command distant is the part of bench's suite "distant" that runs in a network
// namespace of its own. It starts three nodes, each in a further namespace, with a
// 5 ms round trip between any two and no delay between a client and its node.
//
// It reads a JSON list of loads from standard input, runs each on a queue that the
// first node leads, and prints their figures by name. Under "network" is the round
// trip that it measured while the nodes were idle.
//
// The delay is made here, between tun devices, because not every kernel has netem,
// and a chain of virtual switches would take the processors that the nodes need.
// The links have no limit on bandwidth. Nothing outlives the program.
package main
