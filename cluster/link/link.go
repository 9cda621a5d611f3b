package link

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/internal/wait"
)

// Lane is one of a link's connections.
type Lane uint8

// The lanes of a link.
const (
	// Control carries pings, votes and other small, urgent calls.
	Control Lane = iota
	// Append carries Raft's entries.
	Append
	// Bulk carries all other calls.
	Bulk
	data
	laneCount
)

// A frame is its payload's length (4 bytes), its kind, a method, a call
// number (4 bytes) and the payload.
const (
	frameHeader   = 10
	maxFrameBytes = 1 << 30
	// maxQueuedBytes is the most that a lane holds for a peer that does not
	// read. Beyond it the link is closed.
	maxQueuedBytes = 512 << 20
	// keptBufferBytes is the largest buffer that a lane keeps for reuse.
	keptBufferBytes = 4 << 20
)

const (
	frameData = iota
	frameCall
	frameReply
	frameError
	framePing
	framePong
	frameKeepalive
)

var (
	errReplaced = errors.New("a new link replaces it")
	errBacklog  = errors.New("the node does not read what is sent")
)

// link is one set of connections to a peer. It is never reopened.
type link struct {
	peer     *peer
	boot     uint64
	relayed  bool
	since    time.Duration
	lanes    [laneCount]lane
	cluster  atomic.Uint64
	answered atomic.Int64
	report   atomic.Pointer[report]

	ctx     context.Context
	cancel  context.CancelFunc
	closing sync.Once
	drained chan struct{} // Closed after the last Receive.

	mu       sync.Mutex
	lastCall uint32
	calls    map[uint32]chan reply // Nil once the link is closed.
}

// lane frames one connection. Senders on the control and data lanes must not
// block, so they queue for a writer. On the others the sender writes, which
// saves a copy and a goroutine switch.
type lane struct {
	conn *conn
	// idle counts the keepalive periods that the reader has spent waiting for
	// a frame. It is negative while the reader is busy with one.
	idle atomic.Int32

	mu     sync.Mutex
	queued []byte
	wake   wait.Bell // Nil if senders write.
}

// install makes conns the link to the peer.
func (p *peer) install(conns [laneCount]*conn, h hello, relayed bool) {
	m := p.mesh
	l := &link{peer: p, boot: h.Boot, relayed: relayed, drained: make(chan struct{}), calls: map[uint32]chan reply{}}
	l.ctx, l.cancel = context.WithCancel(m.ctx)
	l.cluster.Store(h.Cluster)
	l.report.Store(&report{})
	for i, c := range conns {
		l.lanes[i].conn = c
	}
	l.lanes[Control].wake, l.lanes[data].wake = wait.NewBell(), wait.NewBell()

	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.last; old != nil {
		old.close(errReplaced)
		<-old.drained
	}
	l.since = Now()
	p.heard.Store(int64(l.since))
	p.refused.Store(false)
	p.last = l
	p.link.Store(l)
	m.cfg.Logger.Info("link up", "peer", p.id, "addr", h.Addr, "relayed", relayed)
	for i := range l.lanes {
		n := &l.lanes[i]
		if n.wake != nil {
			m.tasks.Go(func() { l.close(l.write(n)) })
		}
		m.tasks.Go(func() {
			if Lane(i) == data {
				defer close(l.drained)
				m.handler.LinkUp(p.id)
			}
			l.close(l.read(n))
		})
	}
	m.pingAll()
	m.handler.Changed()
}

func (l *link) close(cause error) {
	l.closing.Do(func() {
		m := l.peer.mesh
		l.peer.link.CompareAndSwap(l, nil)
		l.cancel()
		for i := range l.lanes {
			l.lanes[i].conn.drop()
		}
		l.failCalls()
		if m.ctx.Err() == nil {
			m.cfg.Logger.Info("link down", "peer", l.peer.id, "reason", cause)
		}
		l.peer.wake.Ring()
		m.handler.Changed()
	})
}

// send puts one frame on a lane, and reports whether the link took it.
func (l *link) send(n *lane, kind, method uint8, call uint32, parts ...[]byte) bool {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	n.mu.Lock()
	n.queued = binary.BigEndian.AppendUint32(n.queued, uint32(size))
	n.queued = binary.BigEndian.AppendUint32(append(n.queued, kind, method), call)
	var err error
	switch {
	case n.wake == nil:
		err = n.conn.send(n.queued, parts...)
		n.queued = n.queued[:0]
	case len(n.queued)+size > maxQueuedBytes:
		err = errBacklog
		n.queued = n.queued[:len(n.queued)-frameHeader]
		n.conn.drop() // Under the lock, so that nothing later overtakes the lost frame.
	default:
		for _, part := range parts {
			n.queued = append(n.queued, part...)
		}
		n.wake.Ring()
	}
	n.mu.Unlock()
	if err != nil {
		// The reader closes the link: the caller may hold locks that the handler takes.
		n.conn.drop()
	}
	return err == nil
}

// write sends whatever was queued during the previous write.
func (l *link) write(n *lane) error {
	var batch []byte
	for {
		select {
		case <-n.wake:
		case <-l.ctx.Done():
			return l.ctx.Err()
		}
		n.mu.Lock()
		batch, n.queued = n.queued, batch[:0]
		n.mu.Unlock()
		if err := n.conn.send(batch); err != nil {
			return err
		}
		if cap(batch) > keptBufferBytes {
			batch = nil
		}
	}
}

func (l *link) read(n *lane) error {
	m := l.peer.mesh
	in := bufio.NewReaderSize(n.conn, 4<<10)
	var header [frameHeader]byte
	var reused []byte
	for {
		n.idle.Store(0)
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return err
		}
		size, kind := int(binary.BigEndian.Uint32(header[:])), header[4]
		method, call := header[5], binary.BigEndian.Uint32(header[6:])
		if size > maxFrameBytes {
			return fmt.Errorf("a frame of %d bytes is too large", size)
		}
		var payload []byte
		if kind == frameData && size <= keptBufferBytes {
			if size > cap(reused) {
				reused = make([]byte, min(2*size, keptBufferBytes))
			}
			payload = reused[:size]
		} else {
			payload = make([]byte, size)
		}
		if _, err := io.ReadFull(in, payload); err != nil {
			return err
		}
		n.idle.Store(-1)
		l.peer.heard.Store(int64(Now()))
		switch kind {
		case frameData:
			m.handler.Receive(l.peer.id, payload)
		case frameCall:
			m.tasks.Go(func() { l.serve(n, method, call, payload) })
		case frameReply:
			l.finish(call, reply{payload: payload})
		case frameError:
			l.finish(call, reply{err: RemoteError(payload)})
		case framePing, framePong:
			if err := l.pinged(kind, payload); err != nil {
				return err
			}
		case frameKeepalive:
		default:
			return fmt.Errorf("unknown frame kind %d", kind)
		}
	}
}

// Send queues a copy of msg on the data lane. It never blocks. Messages arrive
// in order, and are lost only if the link goes down.
func (m *Mesh) Send(to ID, msg []byte) bool {
	l := m.linkTo(to)
	return l != nil && l.send(&l.lanes[data], frameData, 0, 0, msg)
}
