package status

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/queue"
)

// Counters count a queue's messages since its leader took over.
type Counters struct {
	Published          int64
	Local, Remote      int64 // Sent to consumers on the leader's node, and elsewhere.
	Redelivered        int64
	Settled            int64 // Acked or rejected.
	DeadLettered       int64
	DeadLettersDropped int64 // The exchange routed them nowhere, or round a cycle.
}

// Queue is a queue as its leader sees it.
type Queue struct {
	ID    catalog.QueueID
	Reign uint64 // The counters start again when this changes.

	Ready, Unacked  queue.Tally
	DeadLetters     int64 // On their way to the dead-letter exchange, or held.
	HeldDeadLetters int64 // Those that cannot be forwarded for now.
	Oldest          int64 // When the oldest ready message came, in Unix milliseconds; 0 if none.

	Consumers int
	Eligible  int // Consumers that have room or hold messages; the others are paused or on stand-by.
	Counters
}

// Limit names what keeps messages from a consumer.
type Limit string

// The limits. A consumer's node knows the first six, and its queue's leader the rest.
const (
	NoLimit            Limit = ""
	ChannelFlow        Limit = "channel.flow"
	Window             Limit = "x-window"
	Prefetch           Limit = "prefetch_count"
	PrefetchSize       Limit = "prefetch_size"
	ChannelPrefetch    Limit = "channel_prefetch"
	Socket             Limit = "socket"
	SingleActive       Limit = "x-single-active-consumer"
	ConsumerMaxUnacked Limit = "x-consumer-max-unacked"
	MaxUnacked         Limit = "x-max-unacked"
)

// ConsumerID names a consumer across the cluster.
type ConsumerID struct {
	Node   catalog.NodeID
	Serial uint64
}

// Seat is a consumer as its queue's leader sees it.
type Seat struct {
	Consumer          ConsumerID
	EffectivePriority int64 // With x-locality-boost.
	Local             bool  // It is on the leader's node.
	Boosted           bool  // It now wins ties for that.
	Active            bool  // False on stand-by for a single active consumer.
	HeldBy            Limit
}

// Message is a message that was browsed or fetched.
type Message struct {
	ID          uint64 // Ascends in the order of delivery.
	Exchange    []byte
	Key         []byte
	Properties  []byte // As on the wire: see message.Properties.
	Body        []byte // Cut to the size asked for.
	Size        int64  // Of the whole body.
	Redelivered bool
	Returns     int   // How many counted times it came back.
	Unacked     bool  // Browsed: a consumer holds it.
	Stamp       int64 // Browsed: when it came, in Unix milliseconds.
	Deadline    int64 // Browsed: when it expires; 0 is never.
	Left        int64 // Fetched: how many were still ready.
}
