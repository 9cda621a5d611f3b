package link

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"time"
)

var errRestarted = errors.New("the node has restarted")

// arrival is a link of which only some lanes have been accepted.
type arrival struct {
	number uint64
	conns  [laneCount]*conn
	done   chan struct{}
}

func (m *Mesh) accept() {
	for {
		raw, err := m.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			m.warn("cannot accept a cluster link", "error", err)
			time.Sleep(maxRedial)
			continue
		}
		m.tasks.Go(func() { m.welcome(m.secure(raw, tls.Server)) })
	}
}

// welcome is the accepting end of the handshake.
func (m *Mesh) welcome(c *conn) {
	ctx, cancel := context.WithTimeout(m.ctx, handshakeTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, c.drop)
	h, err := readHello(c)
	if err != nil {
		return
	}
	answer := m.hello()
	if err := m.admit(h); err != nil {
		m.warn("refused a cluster link", "from", h.Addr, "error", err)
		answer.Refusal = err.Error()
	}
	from := ID(h.Node)
	meant := h.Purpose == forTunnel || ID(h.Target) == m.cfg.ID
	if writeHello(c, answer) != nil || answer.Refusal != "" || !meant || from == m.cfg.ID {
		return
	}
	p := m.peer(from)
	p.locate(h.Addr, h.Boot)
	switch {
	case h.Purpose == forKnock:
		p.knocked(h.Boot)
	case h.Purpose == forLane && h.Lane < laneCount && stop():
		p.arrive(ctx, c, h)
	case h.Purpose == forStream && stop():
		p.serveStream(c)
	case h.Purpose == forTunnel && stop():
		m.tunnel(ctx, c, ID(h.Target))
	}
}

func (p *peer) knocked(boot uint64) {
	if l := p.link.Load(); l != nil && l.boot != boot {
		l.close(errRestarted)
	}
	p.refused.Store(false)
	if p.dials() {
		p.wake.Ring()
	}
}

// arrive adds a lane to its link, and waits until the link is whole or given up.
func (p *peer) arrive(ctx context.Context, c *conn, h hello) {
	p.mu.Lock()
	if p.arriving == nil || p.arriving.number != h.Link {
		p.arriving = &arrival{number: h.Link, done: make(chan struct{})}
	}
	a := p.arriving
	a.conns[h.Lane] = c
	whole := !slices.Contains(a.conns[:], nil)
	if whole {
		p.arriving = nil
	}
	p.mu.Unlock()
	if whole {
		close(a.done)
		p.install(a.conns, h, h.Relayed)
		return
	}
	select {
	case <-a.done:
	case <-ctx.Done():
		c.drop()
	}
}

// tunnel joins c to a node that this one is linked to, and copies bytes that
// it cannot read until either end, or that link, closes.
func (m *Mesh) tunnel(ctx context.Context, c *conn, target ID) {
	defer c.drop()
	l := m.linkTo(target)
	if l == nil {
		return
	}
	onward, err := l.peer.dial(ctx)
	if err != nil {
		return
	}
	hangUp := func() {
		c.drop()
		_ = onward.Close()
	}
	defer context.AfterFunc(l.ctx, hangUp)()
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Either end finds out by the hang-up.
		hangUp()
	}
	m.tasks.Go(func() { pump(c, onward) })
	pump(onward, c)
}
