package proto

import (
	"math"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// Unlimited stands for no limit, and leaves room to add to it.
const Unlimited = math.MaxInt64 / 4

// ID names a request within a session. A consumer has the id of its Subscribe.
type ID uint64

// Credit says what a consumer may be granted. Its figures are totals since the
// consumer began, so a later Credit replaces an earlier one whatever is in flight.
type Credit struct {
	// Generation grows when the node declines grants. It declines all that
	// were made before the leader knew, so that order holds.
	Generation uint64
	Received   queue.Tally // Grants that have arrived, declined or not.
	Limit      queue.Tally // Grants must stay within this.
	// First is the size of the largest message that may pass Limit.Bytes when no grant is in flight.
	First int64
	// Flow stops grants once their bytes reach it. It follows the consumer's socket.
	Flow     int64
	Released int64 // Messages settled or declined.
	Done     int64 // Messages settled.
	Shared   bool  // The consumer shares a channel-wide limit, so its node needs Demand.
}

// Write encodes the credit's fields.
func (c *Credit) Write(w *codec.Writer) {
	w.Uint(c.Generation)
	c.Received.Write(w)
	c.Limit.Write(w)
	w.Int(c.First)
	w.Int(c.Flow)
	w.Int(c.Released)
	w.Int(c.Done)
	w.Bool(c.Shared)
}

// ReadCredit decodes a credit's fields.
func ReadCredit(r *codec.Reader) Credit {
	return Credit{r.Uint(), queue.ReadTally(r), queue.ReadTally(r), r.Int(), r.Int(), r.Int(), r.Int(), r.Bool()}
}

// Op is what a request asks for.
type Op byte

// The requests.
const (
	Subscribe Op = iota + 1
	Unsubscribe
	Get
	Inspect
	Purge
	Delete
)

// Request is sent again to each new leader until it has a Reply.
type Request struct {
	ID    ID
	Op    Op
	Queue catalog.QueueID

	Consumer          ID   // Unsubscribe.
	IfUnused, IfEmpty bool // Delete.
	NoAck             bool // Subscribe and Get.

	// Subscribe.
	Exclusive bool
	Priority  int64
	Credit    Credit
	Order     Order // Set in a Report: what the Reply gave.
}

// Order ranks consumers by when they subscribed, across leaders.
type Order struct{ Term, Serial uint64 }

// Write encodes the request's fields.
func (q *Request) Write(w *codec.Writer) {
	w.Uint(uint64(q.ID))
	w.Byte(byte(q.Op))
	w.Uint(uint64(q.Queue))
	w.Uint(uint64(q.Consumer))
	w.Bool(q.IfUnused)
	w.Bool(q.IfEmpty)
	w.Bool(q.NoAck)
	if q.Op == Subscribe {
		w.Bool(q.Exclusive)
		w.Int(q.Priority)
		q.Credit.Write(w)
		w.Uint(q.Order.Term)
		w.Uint(q.Order.Serial)
	}
}

// ReadRequest decodes a request's fields.
func ReadRequest(r *codec.Reader) Request {
	q := Request{
		ID: ID(r.Uint()), Op: Op(r.Byte()), Queue: catalog.QueueID(r.Uint()),
		Consumer: ID(r.Uint()), IfUnused: r.Bool(), IfEmpty: r.Bool(), NoAck: r.Bool(),
	}
	if q.Op == Subscribe {
		q.Exclusive, q.Priority, q.Credit, q.Order = r.Bool(), r.Int(), ReadCredit(r), Order{r.Uint(), r.Uint()}
	}
	return q
}

// Holding is messages of one queue. As a KindDecline item it gives back
// messages that were never written to a socket.
type Holding struct {
	Queue catalog.QueueID
	IDs   []span.Range
}

// Write encodes the holding's fields.
func (h Holding) Write(w *codec.Writer) {
	w.Uint(uint64(h.Queue))
	w.Ranges(h.IDs)
}

// ReadHolding decodes a holding's fields.
func ReadHolding(r *codec.Reader) Holding { return Holding{catalog.QueueID(r.Uint()), r.Ranges(nil)} }

// Report answers Sync. Once the batches up to Seq are applied, the session
// holds exactly what it lists, less what later batches settle.
type Report struct {
	Seq       uint64
	Held      []Holding
	Consumers []Request
}

// Write encodes the report's fields.
func (p *Report) Write(w *codec.Writer) {
	w.Uint(p.Seq)
	w.Count(len(p.Held))
	for _, h := range p.Held {
		h.Write(w)
	}
	w.Count(len(p.Consumers))
	for i := range p.Consumers {
		p.Consumers[i].Write(w)
	}
}

// ReadReport decodes a report's fields.
func ReadReport(r *codec.Reader) Report {
	p := Report{Seq: r.Uint()}
	for range r.Items() {
		p.Held = append(p.Held, ReadHolding(r))
	}
	for range r.Items() {
		p.Consumers = append(p.Consumers, ReadRequest(r))
	}
	return p
}
