package proto

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
)

// Status is the outcome of a request.
type Status byte

// The outcomes.
const (
	OK       Status = iota
	Missing         // The queue had been deleted.
	Deleted         // The request deleted the queue.
	InUse           // It has consumers, or an exclusive one.
	NotEmpty        // It has ready messages.
)

// Reply answers a Request. A Get that found a message has its Grant just before.
type Reply struct {
	ID        ID
	Status    Status
	Messages  int64 // Ready, or removed by Purge or Delete.
	Consumers int64
	Order     Order
}

// Write encodes the reply's fields.
func (p *Reply) Write(w *codec.Writer) {
	w.Uint(uint64(p.ID))
	w.Byte(byte(p.Status))
	w.Int(p.Messages)
	w.Int(p.Consumers)
	w.Uint(p.Order.Term)
	w.Uint(p.Order.Serial)
}

// ReadReply decodes a reply's fields.
func ReadReply(r *codec.Reader) Reply {
	return Reply{ID(r.Uint()), Status(r.Byte()), r.Int(), r.Int(), Order{r.Uint(), r.Uint()}}
}

// Grant hands consecutive messages to a consumer, by reference.
type Grant struct {
	Consumer   ID
	Generation uint64
	Queue      catalog.QueueID
	IDs        span.Range
	Chunk      queue.Chunk
	Skip       int // Messages in the chunk before the first.
	Sizes      queue.Sizes
	Returns    int
	// Life is how many more milliseconds they may be delivered in; 0 is for ever.
	// It is relative because the nodes' clocks need not agree.
	Life        int64
	Redelivered bool
	// Prompt says that the queue waits for their settlement to commit.
	Prompt bool
}

// Tally counts the granted messages.
func (g *Grant) Tally() queue.Tally {
	return queue.Tally{Count: int64(g.IDs.Len()), Bytes: g.Sizes.Sum(0, g.IDs.Len())}
}

// Write encodes the grant's fields.
func (g *Grant) Write(w *codec.Writer) {
	w.Uint(uint64(g.Consumer))
	w.Uint(g.Generation)
	w.Uint(uint64(g.Queue))
	w.Range(g.IDs)
	g.Chunk.Write(w)
	w.Count(g.Skip)
	g.Sizes.Write(w)
	w.Count(g.Returns)
	w.Int(g.Life)
	w.Bool(g.Redelivered)
	w.Bool(g.Prompt)
}

// ReadGrant decodes a grant's fields.
func ReadGrant(r *codec.Reader) Grant {
	g := Grant{Consumer: ID(r.Uint()), Generation: r.Uint(), Queue: catalog.QueueID(r.Uint()), IDs: r.Range(), Chunk: queue.ReadChunk(r), Skip: r.Count()}
	g.Sizes, g.Returns, g.Life, g.Redelivered, g.Prompt = queue.ReadSizes(r, g.IDs.Len()), r.Count(), r.Int(), r.Bool(), r.Bool()
	return g
}

// Demand tells a node whether a consumer under a channel-wide limit would get
// a message if it had room.
type Demand struct {
	Consumer ID
	Waiting  bool
	Need     int64 // The size of the next message.
}

// Write encodes the demand's fields.
func (d *Demand) Write(w *codec.Writer) {
	w.Uint(uint64(d.Consumer))
	w.Bool(d.Waiting)
	w.Int(d.Need)
}

// ReadDemand decodes a demand's fields.
func ReadDemand(r *codec.Reader) Demand { return Demand{ID(r.Uint()), r.Bool(), r.Int()} }
