package queue

import (
	"math"

	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/raftlog"
)

// A message's id is its lane in the high bits and its position in the lane in
// the low bits. Each priority has a lane, the highest first, so ascending ids
// are the order of delivery, and a returned message is back in its place.
const (
	laneShift = 48
	deadLane  = 256
)

var (
	// Deliverable covers the ids of messages for consumers.
	Deliverable = span.Range{Start: 0, End: deadLane << laneShift}
	// DeadLetters covers the ids of messages on their way to the dead-letter exchange.
	DeadLetters = span.Range{Start: deadLane << laneShift, End: (deadLane + 1) << laneShift}
)

// LaneStart is the first id of the lane that id is in.
func LaneStart(id uint64) uint64 { return id >> laneShift << laneShift }

// MaxRun is the most messages that a run may have.
const MaxRun = 1024

// Sizes are the body sizes of consecutive messages. They never change once shared.
type Sizes struct {
	Uniform uint32   // Every message's size, when Each is nil.
	Each    []uint32 // One for each message.
}

// At returns the size of message i.
func (s Sizes) At(i int) int64 {
	if s.Each == nil {
		return int64(s.Uniform)
	}
	return int64(s.Each[i])
}

// Sum adds up n sizes, from message i on.
func (s Sizes) Sum(i, n int) (bytes int64) {
	if s.Each == nil {
		return int64(s.Uniform) * int64(n)
	}
	for _, size := range s.Each[i : i+n] {
		bytes += int64(size)
	}
	return bytes
}

// Fit counts how many of n messages, from message i on, fit into room bytes.
func (s Sizes) Fit(i, n int, room int64) int {
	if s.Each == nil && s.Uniform > 0 {
		return int(max(0, min(int64(n), room/int64(s.Uniform))))
	}
	for fit := range n {
		if room -= s.At(i + fit); room < 0 {
			return fit
		}
	}
	return n
}

// Slice returns n sizes, from message i on.
func (s Sizes) Slice(i, n int) Sizes {
	if s.Each != nil {
		s.Each = s.Each[i : i+n]
	}
	return s
}

// Write encodes the sizes.
func (s Sizes) Write(w *codec.Writer) {
	w.Count(len(s.Each))
	if len(s.Each) == 0 {
		w.Uint(uint64(s.Uniform))
	}
	for _, size := range s.Each {
		w.Uint(uint64(size))
	}
}

// ReadSizes decodes the sizes of count messages.
func ReadSizes(r *codec.Reader, count int) (s Sizes) {
	switch n := r.Items(); n {
	case 0:
		s.Uniform = uint32(r.Uint())
	case count:
		s.Each = make([]uint32, n)
		for i := range s.Each {
			s.Each[i] = uint32(r.Uint())
		}
	default:
		r.Fail()
	}
	return s
}

// Chunk locates encoded messages in the group's log. It has several parts only
// when it holds one large message.
type Chunk []raftlog.Ref

// Write encodes the chunk's location.
func (c Chunk) Write(w *codec.Writer) {
	w.Count(len(c))
	for _, ref := range c {
		w.Uint(ref.Index)
		w.Uint(ref.Term)
		w.Uint(uint64(ref.Offset))
		w.Uint(uint64(ref.Length))
	}
}

// ReadChunk decodes a chunk's location.
func ReadChunk(r *codec.Reader) Chunk {
	c := make(Chunk, r.Items())
	for i := range c {
		c[i] = raftlog.Ref{Index: r.Uint(), Term: r.Uint(), Offset: uint32(r.Uint()), Length: uint32(r.Uint())}
	}
	return c
}

// Reason says why a message was dead-lettered.
type Reason uint8

// The reasons, which are stored.
const (
	Rejected Reason = iota + 1
	Expired
	Overflowed
	DeliveryLimit
)

// String gives the reason as the x-death header spells it.
func (r Reason) String() string {
	return [...]string{"", "rejected", "expired", "maxlen", "delivery_limit"}[r]
}

// Run is consecutive messages of one queue that lie in one chunk.
type Run struct {
	IDs      span.Range
	Chunk    Chunk
	Skip     int // Messages in the chunk before the run's first.
	Sizes    Sizes
	Stamp    int64  // When it was published or died, in Unix milliseconds.
	Deadline int64  // The last millisecond in which it may be delivered; 0 is never.
	Reason   Reason // Set in the dead-letter lane.

	// fates is nil while every message is fresh.
	fates  []fate
	live   int
	stored bool // The store has a version of it, and pins its chunk.
	dirty  bool
}

// A fate is fresh, gone, or one more than the number of counted returns.
type fate uint32

const (
	fresh fate = 0
	gone  fate = math.MaxUint32
)

// Offset is the position of id within the run.
func (r *Run) Offset(id uint64) int { return int(id - r.IDs.Start) }

// Bytes sums the body sizes of ids, which lie within the run.
func (r *Run) Bytes(ids span.Range) int64 { return r.Sizes.Sum(r.Offset(ids.Start), ids.Len()) }

// Returns is how many counted times a live message came back.
func (r *Run) Returns(id uint64) int { return max(0, int(r.fate(id))-1) }

func (r *Run) fate(id uint64) fate {
	if r.fates == nil {
		return fresh
	}
	return r.fates[r.Offset(id)]
}

// setFate gives live messages a new fate.
func (r *Run) setFate(ids span.Range, f fate) {
	if f == gone {
		if r.live -= ids.Len(); r.live == 0 {
			r.fates = nil
			return
		}
	}
	if r.fates == nil {
		r.fates = make([]fate, r.IDs.Len())
	}
	fates := r.fates[r.Offset(ids.Start):r.Offset(ids.End)]
	for i := range fates {
		fates[i] = f
	}
}

// stretch finds the first live messages within ids that share a fate, at most limit of them.
func (r *Run) stretch(ids span.Range, limit int) span.Range {
	ids = ids.Clip(r.IDs)
	if r.live == 0 || ids.Empty() {
		return span.Range{}
	}
	if r.fates == nil {
		return span.Of(ids.Start, min(ids.Len(), limit))
	}
	i, end := r.Offset(ids.Start), r.Offset(ids.End)
	for i < end && r.fates[i] == gone {
		i++
	}
	n := 0
	for n < limit && i+n < end && r.fates[i+n] == r.fates[i] {
		n++
	}
	return span.Of(r.IDs.Start+uint64(i), n)
}

func (r *Run) write(w *codec.Writer) {
	w.Range(r.IDs)
	r.Chunk.Write(w)
	w.Count(r.Skip)
	r.Sizes.Write(w)
	w.Int(r.Stamp)
	w.Int(r.Deadline)
	w.Byte(byte(r.Reason))
	for i := 0; i < len(r.fates); {
		n := 1
		for i+n < len(r.fates) && r.fates[i+n] == r.fates[i] {
			n++
		}
		w.Count(n)
		w.Uint(uint64(r.fates[i] + 1)) // Gone wraps round to one byte.
		i += n
	}
}

func readRun(b []byte) (*Run, error) {
	in := codec.Reader{B: b}
	r := &Run{IDs: in.Range(), Chunk: ReadChunk(&in), Skip: in.Count(), stored: true}
	if r.IDs.Empty() || r.IDs.Len() > MaxRun {
		return nil, codec.ErrMalformed
	}
	r.live = r.IDs.Len()
	r.Sizes, r.Stamp, r.Deadline, r.Reason = ReadSizes(&in, r.live), in.Int(), in.Int(), Reason(in.Byte())
	for at := r.IDs.Start; in.More(); {
		ids := span.Of(at, in.Count()).Clip(r.IDs)
		r.setFate(ids, fate(in.Uint())-1)
		at = ids.End
	}
	return r, in.Err()
}
