// Package firewall stands between the nodes of a cluster on loopback, and drops or rejects what one says to another.
//
// Each node advertises an address of the firewall's, which passes gossip and links on to the node's real
// ports. The nodes are ordinary processes and nothing needs root. The kernel says which process opened a
// connection, so the package works only on Linux.
//
// Dropped bytes wait, as they would for TCP to send them again, and so does the end of a connection. A
// rejected connection is reset on the sender's side only. A node that is down, or rejects everyone, has no
// port open, so connections to it are refused outright.
package firewall
