package link

import (
	"context"
	"time"
)

// streamPatience is how long a stream may make no progress.
const streamPatience = 2 * time.Minute

// RemoteError is the text of an error that the other node's handler returned.
type RemoteError string

func (e RemoteError) Error() string { return string(e) }

type reply struct {
	payload []byte
	err     error
}

// Pending is a call that has been sent.
type Pending struct {
	link   *link
	number uint32
	reply  chan reply
}

// Begin sends a call, whose request is the parts joined. On the Append and
// Bulk lanes it returns once they are written.
func (m *Mesh) Begin(to ID, on Lane, method uint8, parts ...[]byte) (Pending, error) {
	l := m.linkTo(to)
	if l == nil {
		return Pending{}, ErrDown
	}
	l.mu.Lock()
	if l.calls == nil {
		l.mu.Unlock()
		return Pending{}, ErrDown
	}
	l.lastCall++
	p := Pending{link: l, number: l.lastCall, reply: make(chan reply, 1)}
	l.calls[p.number] = p.reply
	l.mu.Unlock()
	l.send(&l.lanes[on], frameCall, method, p.number, parts...) // A failure closes the link, which ends the call.
	return p, nil
}

// Wait returns the call's answer.
func (p Pending) Wait(ctx context.Context) ([]byte, error) {
	select {
	case r := <-p.reply:
		return r.payload, r.err
	case <-ctx.Done():
		p.link.finish(p.number, reply{})
		return nil, ctx.Err()
	}
}

// Call sends a call and waits for its answer.
func (m *Mesh) Call(ctx context.Context, to ID, on Lane, method uint8, parts ...[]byte) ([]byte, error) {
	p, err := m.Begin(to, on, method, parts...)
	if err != nil {
		return nil, err
	}
	return p.Wait(ctx)
}

func (l *link) serve(n *lane, method uint8, call uint32, req []byte) {
	answer, err := l.peer.mesh.handler.Serve(l.ctx, l.peer.id, method, req)
	if err != nil {
		l.send(n, frameError, method, call, []byte(err.Error()))
		return
	}
	l.send(n, frameReply, method, call, answer)
}

func (l *link) finish(call uint32, r reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if waiter := l.calls[call]; waiter != nil {
		delete(l.calls, call)
		waiter <- r
	}
}

func (l *link) failCalls() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, waiter := range l.calls {
		waiter <- reply{err: ErrDown}
	}
	l.calls = nil
}

// Stream is a connection of its own to a linked node. It breaks when the link
// does, or when it makes no progress.
type Stream struct {
	conn    *conn
	release func() bool
}

func (l *link) stream(c *conn) *Stream {
	return &Stream{conn: c, release: context.AfterFunc(l.ctx, c.drop)}
}

// OpenStream connects to the node's ServeStream.
func (m *Mesh) OpenStream(ctx context.Context, to ID) (*Stream, error) {
	l := m.linkTo(to)
	if l == nil {
		return nil, ErrDown
	}
	var via *peer
	if l.relayed {
		via = l.peer.relay()
	}
	c, _, err := l.peer.open(ctx, via, hello{Purpose: forStream})
	if err != nil {
		return nil, err
	}
	return l.stream(c), nil
}

func (p *peer) serveStream(c *conn) {
	l := p.link.Load()
	if l == nil {
		c.drop()
		return
	}
	s := l.stream(c)
	defer s.Close()
	p.mesh.handler.ServeStream(l.ctx, p.id, s)
}

func (s *Stream) Read(p []byte) (int, error) {
	if err := s.conn.SetReadDeadline(time.Now().Add(streamPatience)); err != nil {
		return 0, err
	}
	return s.conn.Read(p)
}

func (s *Stream) Write(p []byte) (int, error) {
	if err := s.conn.SetWriteDeadline(time.Now().Add(streamPatience)); err != nil {
		return 0, err
	}
	if err := s.conn.send(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close may be called from any goroutine, and more than once.
func (s *Stream) Close() {
	s.release()
	s.conn.drop()
}
