package amqp

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/dispatch"
	"github.com/roostmq/roost/internal/wait"
)

// maxReplyBytes is how far replies may run ahead of a client before the reader waits.
const maxReplyBytes = 256 << 10

// output is what a connection has to write.
type output struct {
	conn     *conn
	signal   wait.Bell
	finished chan struct{}
	total    atomic.Int64
	writer

	// readyMu is apart from mu so that waking never waits for encoding.
	readyMu sync.Mutex
	ready   []*channel
	notices []wire.Method
	pulse   *time.Timer
	// borrowed says that the reader is about to write, so the writer need not be woken.
	borrowed bool

	mu       sync.Mutex
	buf      []byte
	limit    int
	large    *largeBody // Goes between two frames of buf.
	frameMax int
	ending   bool // buf has the last frame.
	taken    wait.Bell
}

type largeBody struct {
	*dispatch.Stream
	channel uint16
	at      int
}

func (o *output) init(c *conn) {
	o.conn, o.signal, o.finished, o.taken = c, wait.NewBell(), make(chan struct{}), wait.NewBell()
	if tcp, ok := c.socket.(*net.TCPConn); ok {
		o.raw, _ = tcp.SyscallConn() // It fails only for a nil connection.
	}
}

// wake has a channel drained. Any goroutine may call it.
func (o *output) wake(ch *channel) {
	o.readyMu.Lock()
	if !ch.ready {
		ch.ready, o.ready = true, append(o.ready, ch)
	}
	borrowed := o.borrowed
	if o.readyMu.Unlock(); !borrowed {
		o.signal.Ring()
	}
}

// notify sends a method on channel 0, and never waits. Any goroutine may call it.
func (o *output) notify(m wire.Method) {
	o.readyMu.Lock()
	o.notices = append(o.notices[max(0, len(o.notices)-1):], m) // Only the latest two matter.
	o.readyMu.Unlock()
	o.signal.Ring()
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
	for o.signal.Ring(); len(o.buf) > maxReplyBytes; o.mu.Lock() {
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
	o.signal.Ring()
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
			o.signal.Ring()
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
