package amqp

import (
	"slices"
	"sync"
	"syscall"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/roostmq/roost/amqp/wire"
)

// writeBytes is how much one write gathers; leanWriteBytes is for when the budget is spent, or the reader writes.
const (
	writeBytes     = 256 << 10
	leanWriteBytes = 8 << 10
)

// writer is the turn to write, and what goes with it.
type writer struct {
	turn     sync.Mutex
	raw      syscall.RawConn // Nil unless the socket is plain TCP.
	draining []*channel
	next     gathered
}

// gathered is frames that are ready for the socket.
type gathered struct {
	buf    []byte
	large  *largeBody
	last   bool
	pooled []byte
}

func (o *output) run() {
	defer close(o.finished)
	for range o.signal {
		o.turn.Lock()
		if o.next.buf == nil {
			o.gather(writeBytes)
		} else {
			o.signal.Ring() // First what the reader left.
		}
		last, err := o.next.last, o.writeNext()
		if o.discardNext(); err != nil {
			o.conn.interrupt(err)
		}
		if last || err != nil {
			return // Keeping the turn.
		}
		o.turn.Unlock()
	}
}

// borrow has the reader write what f causes, if the socket takes that at once.
// For a client that waits for each delivery, waking the writer costs more than the delivery does.
func (o *output) borrow(f func() error) error {
	if o.raw == nil {
		return f()
	}
	o.readyMu.Lock()
	o.borrowed = true
	o.readyMu.Unlock()
	err := f()
	o.readyMu.Lock()
	o.borrowed = false
	due := len(o.ready) > 0
	if o.readyMu.Unlock(); due && !o.writeNow() {
		o.signal.Ring()
	}
	return err
}

// writeNow reports whether it has left the writer nothing to do.
func (o *output) writeNow() bool {
	if !o.turn.TryLock() {
		return false
	}
	defer o.turn.Unlock()
	if o.next.buf != nil {
		return false
	}
	if o.gather(leanWriteBytes); o.next.large != nil || o.next.last {
		return false
	}
	if len(o.next.buf) > 0 {
		_ = o.raw.Write(func(fd uintptr) bool { // The writer will meet any error again.
			n, _ := syscall.Write(int(fd), o.next.buf)
			o.next.buf = o.next.buf[max(n, 0):]
			o.total.Add(int64(max(n, 0)))
			return true
		})
		o.conn.in.spinner.socket = o.raw
	}
	if len(o.next.buf) > 0 {
		return false
	}
	o.discardNext()
	return true
}

// gather fills next, up to about limit bytes.
func (o *output) gather(limit int) {
	o.readyMu.Lock()
	o.draining, o.ready = o.ready, o.draining[:0]
	for _, ch := range o.draining {
		ch.ready = false
	}
	notices := o.notices
	o.notices = nil
	o.readyMu.Unlock()

	o.mu.Lock()
	if o.next.last = o.ending; !o.ending {
		for _, m := range notices {
			o.buf = wire.AppendMethod(o.buf, 0, m)
		}
		if o.limit = leanWriteBytes; len(o.draining) > 0 && len(o.buf) < writeBytes && o.conn.in.budget.Take(2*writeBytes) {
			o.next.pooled = pool.Get(2 * writeBytes)
			o.buf, o.limit = append(o.next.pooled[:0], o.buf...), limit
		}
		o.drain(o.draining)
	}
	o.next.buf, o.next.large, o.buf, o.large = o.buf, o.large, nil, nil
	o.mu.Unlock()
	clear(o.draining)
	o.taken.Ring()
}

func (o *output) writeNext() error {
	buf := o.next.buf
	if large := o.next.large; large != nil {
		if err := o.write(buf[:large.at]); err != nil {
			return err
		}
		if err := o.stream(large); err != nil {
			return err
		}
		buf = buf[large.at:]
	}
	return o.write(buf)
}

func (o *output) discardNext() {
	if o.next.pooled != nil {
		pool.Put(o.next.pooled)
		o.conn.in.budget.Give(2 * writeBytes)
	}
	o.next = gathered{}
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
	frames := pool.Get(writeBytes)
	defer func() { pool.Put(frames) }()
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
