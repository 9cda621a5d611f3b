package status

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/queue"
)

// Traffic counts the messages of a channel since it opened, or of a node since it started.
type Traffic struct {
	Published   int64
	Unroutable  int64
	Confirmed   int64
	Delivered   int64 // To consumers and by basic.get.
	Redelivered int64
	Acked       int64
}

// Plus adds two counts.
func (t Traffic) Plus(o Traffic) Traffic {
	return Traffic{
		t.Published + o.Published, t.Unroutable + o.Unroutable, t.Confirmed + o.Confirmed,
		t.Delivered + o.Delivered, t.Redelivered + o.Redelivered, t.Acked + o.Acked,
	}
}

// Node is a node's own figures.
type Node struct {
	Traffic
	Clients                 int
	BudgetUsed, BudgetLimit int64 // Bytes of publishes on their way, and of socket buffers.
}

// Connection is an open AMQP connection.
type Connection struct {
	Name                 string // "peer -> local", unique on its node.
	Peer, Local          string // Hosts and ports.
	User, Vhost          string
	Mechanism            string
	TLS                  bool
	ClientProperties     field.Raw
	Since                time.Time
	Heartbeat            int // Seconds.
	FrameMax, ChannelMax int
	Blocked              bool
	BytesIn, BytesOut    int64
	Channels             []Channel
}

// Channel is an open channel.
type Channel struct {
	Number                 uint16
	Confirm, Transactional bool
	Paused                 bool        // By channel.flow.
	Prefetch               queue.Tally // For new consumers; 0 is no limit.
	GlobalPrefetch         queue.Tally
	Unacked, Unconfirmed   int64
	Traffic
	Consumers []Consumer
}

// Consumer is a consumer as its own node sees it.
type Consumer struct {
	ID               ConsumerID
	Tag              string
	Queue            catalog.QueueID
	NoAck, Exclusive bool
	Args             field.Raw
	Priority         int64
	Prefetch         queue.Tally // As it stands; 0 is no limit.
	AutoPrefetch     bool
	Window           int64 // How many more messages its window allows; -1 if it has none.
	Timeout          time.Duration
	Unacked          queue.Tally
	HeldBy           Limit // If it is NoLimit, the Seat may name one.
}
