package amqp

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/amqp/wire"
	"github.com/roostmq/roost/dispatch"
)

// A read buffer starts small. It grows for a frame, and for a busy client if the budget allows.
const (
	minReadBytes = 2 << 10
	maxReadBytes = 512 << 10
	// shrinkAfter is how long a grown buffer may go mostly unused.
	shrinkAfter = time.Second
)

// input reads frames from a socket.
type input struct {
	socket   net.Conn
	budget   *dispatch.Budget
	frameMax int
	total    atomic.Int64
	spinner  spinner

	buf     []byte
	unread  []byte // Within buf.
	need    int    // The size of the frame that unread begins.
	filled  bool   // The last read left no room.
	usedAt  time.Time
	charged int
}

// next returns the next frame, if all of it has been read. It is valid until fill.
func (in *input) next() (f wire.Frame, ok bool, err error) {
	f, in.need, err = wire.ParseFrame(in.unread, in.frameMax)
	if err != nil || in.need > len(in.unread) {
		return f, false, frameError(err)
	}
	in.unread = in.unread[in.need:]
	return f, true, nil
}

// fill reads once.
func (in *input) fill(ctx context.Context, deadline time.Time) error {
	in.resize()
	// In this order, an interruption is either seen here or moves the deadline afterwards.
	if err := in.socket.SetReadDeadline(deadline); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	kept := copy(in.buf, in.unread)
	n, err := in.read(in.buf[kept:])
	in.unread, in.filled = in.buf[:kept+n], kept+n == len(in.buf)
	if in.total.Add(int64(n)); len(in.buf) > minReadBytes && kept+n > len(in.buf)/16 {
		in.usedAt = time.Now()
	}
	if n > 0 {
		return nil // An error comes again with the next read.
	}
	return err
}

func (in *input) read(buf []byte) (int, error) {
	if n := in.spinner.read(buf); n > 0 {
		return n, nil
	}
	return in.socket.Read(buf)
}

func (in *input) resize() {
	switch size := len(in.buf); {
	case size == 0:
		in.buf = make([]byte, minReadBytes)
	case in.filled && size < maxReadBytes && in.budget.Take(min(4*size, maxReadBytes)):
		in.release()
		in.charged = min(4*size, maxReadBytes)
		in.buf, in.usedAt = make([]byte, in.charged), time.Now()
	case in.filled && in.need > size:
		in.buf, in.usedAt = make([]byte, min(4*size, in.need)), time.Now()
	case size > minReadBytes && len(in.unread) == 0 && time.Since(in.usedAt) > shrinkAfter:
		in.release()
		in.buf = make([]byte, minReadBytes)
	}
}

func (in *input) release() {
	in.budget.Give(in.charged)
	in.charged = 0
}

// frame waits for the next frame.
func (in *input) frame(ctx context.Context, deadline time.Time) (wire.Frame, error) {
	for {
		f, ok, err := in.next()
		if ok || err != nil {
			return f, err
		}
		if err := in.fill(ctx, deadline); err != nil {
			return f, err
		}
	}
}

// awaitCloseOK reads until the client answers a close, hangs up or runs out of
// time. Closing a socket with unread input would reset it, and could lose the reason.
func (in *input) awaitCloseOK() {
	for deadline := time.Now().Add(closeTimeout); ; {
		f, ok, err := in.next()
		if id := wire.PeekID(f.Payload); f.Type == wire.FrameMethod && (id == wire.IDConnectionCloseOK || id == wire.IDConnectionClose) {
			return
		}
		if err != nil {
			in.unread = nil
		}
		if !ok && in.fill(context.Background(), deadline) != nil {
			return
		}
	}
}
