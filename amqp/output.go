package amqp

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/dispatch"
)

const (
	// writeBytes is how much one write gathers; leanWriteBytes is for when the budget is spent.
	writeBytes     = 256 << 10
	leanWriteBytes = 8 << 10
	// maxReplyBytes is how far replies may run ahead of a client before the reader waits.
	maxReplyBytes = 256 << 10
)

var writeBuffers = sync.Pool{New: func() any { return new([2 * writeBytes]byte) }}

// output is a connection's writer.
type output struct {
	conn     *conn
	signal   chan struct{} // Capacity one: signals merge.
	finished chan struct{}
	total    atomic.Int64

	// readyMu is apart from mu so that waking never waits for encoding.
	readyMu sync.Mutex
	ready   []*channel
	notices []wire.Method
	pulse   *time.Timer

	mu       sync.Mutex
	buf      []byte
	limit    int
	large    *largeBody // Goes between two frames of buf.
	frameMax int
	ending   bool // buf has the last frame.
	taken    chan struct{}
}

type largeBody struct {
	*dispatch.Stream
	channel uint16
	at      int
}

func (o *output) init(c *conn) {
	o.conn, o.signal, o.finished, o.taken = c, make(chan struct{}, 1), make(chan struct{}), make(chan struct{}, 1)
}

func poke(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// wake has a channel drained. Any goroutine may call it.
func (o *output) wake(ch *channel) {
	o.readyMu.Lock()
	if !ch.ready {
		ch.ready, o.ready = true, append(o.ready, ch)
	}
	o.readyMu.Unlock()
	poke(o.signal)
}

// notify sends a method on channel 0, and never waits. Any goroutine may call it.
func (o *output) notify(m wire.Method) {
	o.readyMu.Lock()
	o.notices = append(o.notices[max(0, len(o.notices)-1):], m) // Only the latest two matter.
	o.readyMu.Unlock()
	poke(o.signal)
}

func (o *output) send(channel uint16, m wire.Method) error {
	return o.add(func(buf []byte) []byte { return wire.AppendMethod(buf, channel, m) })
}

// add queues frames for the reader, which then waits if the client is far behind.
func (o *output) add(encode func([]byte) []byte) error {
	o.mu.Lock()
	if !o.ending {
		o.buf = encode(o.buf)
	}
	for poke(o.signal); len(o.buf) > maxReplyBytes; o.mu.Lock() {
		o.mu.Unlock()
		select {
		case <-o.taken:
		case <-o.conn.ctx.Done():
			return context.Cause(o.conn.ctx)
		}
	}
	o.mu.Unlock()
	return nil
}

// finish queues the last confirms of a channel that has been closed, and drains it no more.
func (o *output) finish(ch *channel) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !ch.finished && !o.ending {
		ch.Drain((*sink)(ch))
	}
	ch.finished = true
}

// end writes what is queued, and then last unless it is nil, and stops the writer.
func (o *output) end(last wire.Method) {
	_ = o.conn.socket.SetWriteDeadline(time.Now().Add(closeTimeout))
	o.mu.Lock()
	if o.ending = true; last != nil {
		o.buf = wire.AppendMethod(o.buf, 0, last)
	}
	o.mu.Unlock()
	poke(o.signal)
	<-o.finished
	o.readyMu.Lock()
	defer o.readyMu.Unlock()
	if o.pulse != nil {
		o.pulse.Stop()
		o.pulse = nil
	}
}

// beat sends a heartbeat whenever nothing else has been written for the given time.
func (o *output) beat(every time.Duration) {
	o.readyMu.Lock()
	defer o.readyMu.Unlock()
	var seen int64
	o.pulse = time.AfterFunc(every, func() {
		o.mu.Lock()
		if total := o.total.Load(); total <= seen && len(o.buf) == 0 && !o.ending {
			o.buf, seen = wire.AppendHeartbeat(o.buf), total+wire.FrameOverhead
			poke(o.signal)
		} else {
			seen = total
		}
		o.mu.Unlock()
		o.readyMu.Lock()
		defer o.readyMu.Unlock()
		if o.pulse != nil {
			o.pulse.Reset(every)
		}
	})
}

func (o *output) run() {
	defer close(o.finished)
	var ready []*channel
	for range o.signal {
		o.readyMu.Lock()
		ready, o.ready = o.ready, ready[:0]
		for _, ch := range ready {
			ch.ready = false
		}
		notices := o.notices
		o.notices = nil
		o.readyMu.Unlock()

		last, err := o.round(ready, notices)
		if clear(ready); err != nil {
			o.conn.interrupt(err)
		}
		if last || err != nil {
			return
		}
	}
}

// round gathers and writes once.
func (o *output) round(ready []*channel, notices []wire.Method) (last bool, err error) {
	o.mu.Lock()
	if last = o.ending; !last {
		for _, m := range notices {
			o.buf = wire.AppendMethod(o.buf, 0, m)
		}
		if budget := o.conn.in.budget; len(ready) > 0 && len(o.buf) < writeBytes && budget.Take(2*writeBytes) {
			pooled, _ := writeBuffers.Get().(*[2 * writeBytes]byte)
			defer budget.Give(2 * writeBytes)
			defer writeBuffers.Put(pooled)
			o.buf, o.limit = append(pooled[:0], o.buf...), writeBytes
		} else {
			o.limit = leanWriteBytes
		}
		o.drain(ready)
	}
	buf, large := o.buf, o.large
	o.buf, o.large = nil, nil
	o.mu.Unlock()
	poke(o.taken)

	if large != nil {
		if err := o.write(buf[:large.at]); err != nil {
			return last, err
		}
		if err := o.stream(large); err != nil {
			return last, err
		}
		buf = buf[large.at:]
	}
	return last, o.write(buf)
}

func (o *output) full() bool { return len(o.buf) >= o.limit || o.large != nil }

// drain lets channels fill the buffer. Those that get no turn go first next time.
func (o *output) drain(ready []*channel) {
	for i, ch := range ready {
		if more := !ch.finished && ch.Drain((*sink)(ch)); more || o.full() {
			for _, waiting := range slices.Concat(ready[i+1:], ready[i:i+1]) {
				o.wake(waiting)
			}
			return
		}
	}
}

// stream writes a large body. If the connection is closing it stops between two frames.
func (o *output) stream(body *largeBody) error {
	var frames []byte
	for ctx := o.conn.ctx; ctx.Err() == nil; {
		piece, err := body.Next(ctx)
		if piece == nil && (err == nil || ctx.Err() != nil) {
			break
		}
		if err == nil {
			frames = wire.AppendBody(frames[:0], body.channel, piece, o.frameMax)
			err = o.write(frames)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *output) write(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	n, err := o.conn.socket.Write(b)
	o.total.Add(int64(n))
	return err
}
