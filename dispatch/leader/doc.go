// Package leader decides, for one group and one term, what goes into the log
// and which consumer gets which message.
//
// It turns inputs into messages and proposals, and has no goroutine, lock or
// clock of its own. What it knows beyond the replicated state (consumers, their
// credit, and who holds what) it collects from the nodes when it takes over:
// it delivers nothing until each has answered or is fenced.
//
// A live message is either ready or held, by a session or by the leader on its
// way out. It stays held until its verdict commits, so no failure can make two
// holders of it.
package leader
