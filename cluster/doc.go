// Package cluster makes a set of nodes into one broker. It owns membership,
// the Raft groups, the catalog's replication, sessions and alarms.
//
// # Groups
//
// The catalog is one Raft group of all nodes. Queues live in a pool of further
// groups, four for each node. The catalog says which nodes should hold each
// group and which should lead it; each group's leader moves its own Raft
// configuration, and its leadership, toward that.
//
// Raft's own timers are slow, so that idle groups cost little. Instead, voters
// that have lost their leader poll each other, and once a majority agrees, the
// one with the best log campaigns at once.
//
// # Durability
//
// Appending to the log does not wait for the disk. A commit still means fsynced
// on a majority, because:
//
//   - a follower syncs the entries of a request before it answers;
//   - the leader syncs them, while the follower does, before Raft sees that
//     answer, so the leader's own vote for an entry is never counted early;
//   - a sole voter, which needs no answer, syncs an entry before it applies it
//     or tells anyone else that it is committed.
//
// # Sessions
//
// A node serves clients only within a session, which the catalog records, and
// only while it holds its lease: a majority of the catalog's voters have lately
// answered its pings. The catalog's leader ends the session of a node that a
// majority has not heard for the failure timeout, which is longer than the
// lease, or whose port refuses them. A node whose lease has lapsed must commit
// a renewal before it serves again, and that renewal voids any decision to end
// the session that was taken before it.
//
// A catalog write returns only when every node in session has applied it, and
// the lease of any node that was fenced has lapsed.
package cluster
