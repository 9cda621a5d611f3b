// Package dispatch carries publishes to the leaders of queues, and messages
// from there to consumers. It knows channels, confirms and prefetch, but not
// how AMQP encodes them.
//
// A node plays two parts. As a host it runs its replicas' state machines and,
// for the groups that it leads, a [leader.Leader]. As an edge it serves its own
// clients within a session, through one route to each group's leader. The two
// talk only in [proto] messages, on one node as between nodes.
//
// The edge is the authority on what its channels hold and may take. It tells
// each new leader, and declines any grant beyond a limit, so limits hold
// whatever a leader believes. It keeps each batch until the leader says that it
// has committed, and sends it again to the next leader.
//
// # Locks
//
// They are taken in this order, and none is held while a route is flushed,
// since that may call the local host:
//
//	route.bulk, host.mu, route.inbound, Channel.mu, route.mu
//
// Code that runs for a leader may hold host.mu, so it kicks a route instead,
// which flushes it from another goroutine.
package dispatch
