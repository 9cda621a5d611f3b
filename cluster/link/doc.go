// Package link connects the nodes of a cluster.
//
// Gossip finds nodes and their addresses. Each pair of nodes then shares one
// link: four TCP connections, called lanes, that come up and go down together,
// so that bulk traffic never delays a ping or a vote. Snapshots get a
// connection of their own. Every connection is TLS 1.3, and both ends prove
// that they hold a key derived from the cluster secret.
//
// The node with the lower id dials. The other one knocks, which tells the
// dialer where it is and tells the knocker whether the port refuses it. When
// two nodes cannot reach each other but a third reaches both, the link is
// tunnelled through the third, still encrypted end to end, until the direct
// route works again.
//
// A link that stays silent is closed, so a link that is up has been heard from
// recently. Time during which this process itself did not run is not counted
// as silence.
package link
