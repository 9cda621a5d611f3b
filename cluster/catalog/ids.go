package catalog

import "fmt"

// NodeID identifies a node. It is random and made with the node's data directory.
type NodeID uint64

// String returns the id as 16 hexadecimal digits.
func (id NodeID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// GroupID identifies a Raft group. Group 0 holds the catalog itself.
type GroupID uint32

// QueueID identifies a queue for ever: its group in the high 24 bits, and in
// the low 40 a serial that counts from 1 within the group and is never reused.
type QueueID uint64

const serialBits = 40

// NewQueueID returns the id of a group's queue with the given serial.
func NewQueueID(group GroupID, serial uint64) QueueID {
	return QueueID(uint64(group)<<serialBits | serial)
}

// Group returns the group that holds the queue.
func (id QueueID) Group() GroupID { return GroupID(id >> serialBits) }

// Serial returns the queue's number within its group.
func (id QueueID) Serial() uint64 { return uint64(id) & (1<<serialBits - 1) }

// Session is one stretch of a node's service.
type Session struct {
	Node  NodeID
	Epoch uint64 // the catalog index of its BeginSession
}

// Owner is the connection that holds an exclusive queue. The zero Owner is nobody.
type Owner struct {
	Session Session
	Conn    uint64
}

// IsZero reports whether o is nobody.
func (o Owner) IsZero() bool { return o == Owner{} }
