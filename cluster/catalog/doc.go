// Package catalog holds what every node must agree on apart from messages:
// nodes and groups, vhosts, users and permissions, exchanges, queues, bindings,
// policies and global parameters. It also routes.
//
// State is a deterministic state machine, with no I/O, clock or goroutine. A
// refused Command changes nothing, and repeating a Command is harmless.
//
// A View is an immutable snapshot, which any goroutine may read. The records
// that it returns are shared and must not be changed. A command costs O(log n)
// for each record that it changes; a policy also visits its vhost's queues and
// exchanges, and deleting a vhost visits all permissions.
//
// Commands and flushed records are a disk format, described in codec.go and
// records.go. Names and keys may hold any bytes. The limits on sizes are in
// limits.go.
package catalog
