package queue

import (
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
)

// The operations of the log. Their numbers are part of the disk format.
const (
	opBatch byte = iota + 1
	opConfigure
	opPart
	opPublish
	opSettle
	opMark
	opAttach
	opAdmit
	opDelete
	opFence
)

// Verdict is what becomes of settled messages.
type Verdict uint8

// The verdicts, which are part of the disk format.
const (
	Ack      Verdict = iota // Gone.
	Requeue                 // Back in place; counts toward the delivery limit.
	Restore                 // Back in place; the broker's doing, so it does not count.
	Reject                  // Dead-lettered or gone.
	Expire                  // Dead-lettered or gone.
	Overflow                // Dead-lettered or gone.
	Verdicts = iota
)

// Origin identifies dead letters, so that a target takes each only once.
type Origin struct {
	Queue catalog.QueueID // Zero for messages from clients.
	Born  int64           // That queue's. If a forced recovery remakes it, its ids start again.
	First uint64          // The id there of the first message; the others follow it.
	Floor uint64          // Nothing below this id will be sent again.
}

// Publication adds a chunk of messages to queues.
type Publication struct {
	Queues   []catalog.QueueID
	Count    int
	Sizes    Sizes
	Priority uint8
	TTL      int64 // Milliseconds; negative is none.
	Origin   Origin
	Parts    int // How many of the sender's waiting parts make the chunk; 0 when it comes inline.
}

// Admission caps what a reject-publish queue takes. The leader sets it, since
// only the leader knows how many messages are ready. Its figures are totals
// since the queue was made, so it stays exact however many entries are in flight.
type Admission struct {
	Free    int64 // Messages up to this total go straight to consumers.
	Ceiling Tally
}

// Commands builds a log entry, or a batch for one.
type Commands struct{ codec.Writer }

// Begin starts an entry. It takes effect only if it commits in the given term.
func (c *Commands) Begin(term uint64, stamp int64) {
	c.Uint(term)
	c.Int(stamp)
}

// Batch announces a session's batch. Its size bytes of commands must follow.
// The session has seen the outcome of its batches up to known.
func (c *Commands) Batch(s catalog.Session, seq, known uint64, size int) {
	c.Byte(opBatch)
	WriteSession(&c.Writer, s)
	c.Uint(seq)
	c.Uint(known)
	c.Count(size)
}

func (c *Commands) queueOp(op byte, id catalog.QueueID) {
	c.Byte(op)
	c.Uint(uint64(id))
}

// Configure creates a queue, or updates one that has an older revision.
func (c *Commands) Configure(q *catalog.Queue) {
	c.queueOp(opConfigure, q.ID)
	c.Uint(q.Revision)
	writeSettings(&c.Writer, q.Settings)
}

// Part stores a sealed blob for a later publication of the same session.
func (c *Commands) Part(blob []byte) {
	c.Byte(opPart)
	c.Bytes(blob)
}

// Publish adds messages. Blob is their sealed chunk, unless it was sent in parts.
func (c *Commands) Publish(p *Publication, blob []byte) {
	c.Byte(opPublish)
	c.Count(len(p.Queues))
	for _, id := range p.Queues {
		c.Uint(uint64(id))
	}
	c.Count(p.Count)
	p.Sizes.Write(&c.Writer)
	c.Byte(p.Priority)
	c.Int(p.TTL)
	if c.Uint(uint64(p.Origin.Queue)); p.Origin.Queue != 0 {
		c.Int(p.Origin.Born)
		c.Uint(p.Origin.First)
		c.Uint(p.Origin.Floor)
	}
	if c.Count(p.Parts); p.Parts == 0 {
		c.Bytes(blob)
	}
}

func readPublication(r *codec.Reader, p *Publication) {
	p.Queues = p.Queues[:0]
	for range r.Items() {
		p.Queues = append(p.Queues, catalog.QueueID(r.Uint()))
	}
	if p.Count = r.Count(); p.Count == 0 || p.Count > MaxRun {
		r.Fail()
	}
	p.Sizes, p.Priority, p.TTL = ReadSizes(r, p.Count), r.Byte(), r.Int()
	if p.Origin = (Origin{Queue: catalog.QueueID(r.Uint())}); p.Origin.Queue != 0 {
		p.Origin.Born, p.Origin.First, p.Origin.Floor = r.Int(), r.Uint(), r.Uint()
	}
	p.Parts = r.Count()
}

// Settle passes a verdict on the live messages among ids. The holder is the
// session that had them, or zero for the leader.
func (c *Commands) Settle(id catalog.QueueID, holder catalog.Session, v Verdict, ids []span.Range) {
	c.queueOp(opSettle, id)
	WriteSession(&c.Writer, holder)
	c.Byte(byte(v))
	c.Ranges(ids)
}

// Mark allows deliveries from a lane up to, but not including, end.
func (c *Commands) Mark(id catalog.QueueID, end uint64) {
	c.queueOp(opMark, id)
	c.Uint(end)
}

// Attach allows a session to be sent a queue's messages.
func (c *Commands) Attach(id catalog.QueueID, s catalog.Session, consumes bool) {
	c.queueOp(opAttach, id)
	WriteSession(&c.Writer, s)
	c.Bool(consumes)
}

// Admit sets what a queue takes, unless its settings have changed meanwhile.
func (c *Commands) Admit(q *Queue, a Admission) {
	c.queueOp(opAdmit, q.ID)
	c.Uint(q.Revision)
	a.write(&c.Writer)
}

// Delete ends a queue for good. Unless published is negative, it does so only
// if that is still the number of messages ever admitted.
func (c *Commands) Delete(id catalog.QueueID, published int64) {
	c.queueOp(opDelete, id)
	c.Int(published)
}

// Fence ends a session. Unless the leader knew what it held and has restored
// that, all that it may have been sent becomes suspect.
func (c *Commands) Fence(s catalog.Session, known bool) {
	c.Byte(opFence)
	WriteSession(&c.Writer, s)
	c.Bool(known)
}

// WriteSession encodes a session.
func WriteSession(w *codec.Writer, s catalog.Session) {
	w.Uint(uint64(s.Node))
	w.Uint(s.Epoch)
}

// ReadSession decodes a session.
func ReadSession(r *codec.Reader) catalog.Session {
	return catalog.Session{Node: catalog.NodeID(r.Uint()), Epoch: r.Uint()}
}

// Write encodes a tally.
func (t Tally) Write(w *codec.Writer) {
	w.Int(t.Count)
	w.Int(t.Bytes)
}

// ReadTally decodes a tally.
func ReadTally(r *codec.Reader) Tally { return Tally{r.Int(), r.Int()} }

func (a Admission) write(w *codec.Writer) {
	w.Int(a.Free)
	a.Ceiling.Write(w)
}

func readAdmission(r *codec.Reader) Admission { return Admission{r.Int(), ReadTally(r)} }

func writeSettings(w *codec.Writer, s *catalog.Settings) {
	b, err := s.AppendBinary(nil)
	if err != nil {
		panic(err) // Settings are plain values, which always encode.
	}
	w.Bytes(b)
}

func readSettings(r *codec.Reader) (s catalog.Settings) {
	if s.UnmarshalBinary(r.Bytes()) != nil {
		r.Fail()
	}
	return s
}
