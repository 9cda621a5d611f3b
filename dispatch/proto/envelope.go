package proto

import (
	"cmp"
	"encoding/binary"

	"github.com/roostmq/roost/cluster/catalog"
)

// Kind is the type of an item.
type Kind byte

// From a node to a leader.
const (
	KindBatch Kind = iota + 1
	KindReport
	KindRequest
	KindCredit
	KindDecline
)

// From a leader to a node.
const (
	KindSync Kind = iota + 32
	KindProgress
	KindReply
	KindGrant
	KindDemand
	KindGone
)

// KindDirectReply carries a direct reply-to message between nodes, outside any group.
const KindDirectReply Kind = 64

// ToLeader reports whether a node sends this kind to a leader.
func (k Kind) ToLeader() bool { return k < KindSync }

// Envelope names one conversation between a session and a leader.
type Envelope struct {
	Group catalog.GroupID
	Epoch uint64 // The session's.
	Term  uint64 // The leader's.
	Round uint64 // Grows with each Sync that the leader's node sends.
}

// EnvelopeSize is the length of an encoded Envelope.
const EnvelopeSize = 28

var be = binary.BigEndian

// Append encodes the envelope.
func (e Envelope) Append(b []byte) []byte {
	return be.AppendUint64(be.AppendUint64(be.AppendUint64(be.AppendUint32(b, uint32(e.Group)), e.Epoch), e.Term), e.Round)
}

// Open splits a message, which has at least one item if ok.
func Open(msg []byte) (e Envelope, items []byte, ok bool) {
	if len(msg) <= EnvelopeSize {
		return e, nil, false
	}
	return Envelope{catalog.GroupID(be.Uint32(msg)), be.Uint64(msg[4:]), be.Uint64(msg[12:]), be.Uint64(msg[20:])}, msg[EnvelopeSize:], true
}

// Supersedes reports whether e is a later conversation than o.
func (e Envelope) Supersedes(o Envelope) bool {
	return cmp.Or(cmp.Compare(e.Term, o.Term), cmp.Compare(e.Round, o.Round)) > 0
}

// BatchHeaderSize is what comes before the commands in a batch's message,
// which has no other item. It is fixed so that a resend can rewrite it in place.
const BatchHeaderSize = EnvelopeSize + 18

// BatchHeader numbers a batch.
type BatchHeader struct {
	Seq   uint64
	Known uint64 // The sender has seen the outcome of its batches up to this.
	Haste Haste
}

// Haste says who waits for a batch to commit. A batch has the haste of its most pressing command.
type Haste byte

// The degrees of haste.
const (
	Lazy      Haste = iota // Nobody: it has acks and settings.
	Streaming              // Publishers that go on sending meanwhile.
	Urgent
)

// Put fills in the start of a batch's message.
func (h BatchHeader) Put(msg []byte, e Envelope) {
	be.AppendUint64(be.AppendUint64(append(e.Append(msg[:0]), byte(KindBatch), byte(h.Haste)), h.Seq), h.Known)
}

// OpenBatch splits a batch item.
func OpenBatch(item []byte) (h BatchHeader, commands []byte, ok bool) {
	if len(item) < BatchHeaderSize-EnvelopeSize {
		return h, nil, false
	}
	return BatchHeader{be.Uint64(item[2:]), be.Uint64(item[10:]), Haste(item[1])}, item[18:], true
}
