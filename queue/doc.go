// Package queue is the replicated state of one group's queues.
//
// [State.Apply] turns committed log entries into state. It is deterministic: it
// has no clock, network or goroutine, and time enters only as the leader's
// stamp on an entry. It knows which messages exist, where their bodies lie in
// the log, and which may have been delivered. It does not know who holds them
// or who consumes: that is the leader's, in package dispatch.
//
// Memory does not grow with the backlog. Messages are indexed in runs, which
// stay in memory only until the next checkpoint and are then read back from
// the store as they are needed. A run that is published and settled between
// two checkpoints never reaches the store.
//
// A State is not safe for concurrent use.
package queue
