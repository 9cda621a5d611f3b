package link

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/roostmq/roost/internal/wait"
)

const (
	firstRedial = 2 * time.Millisecond
	maxRedial   = 250 * time.Millisecond
	// directHeadStart is how long the direct route is tried alone.
	directHeadStart = 150 * time.Millisecond
	// directRetry is how often a tunnelled link looks for the direct route.
	directRetry      = 2 * time.Second
	handshakeTimeout = 5 * time.Second
	// strangerTimeout is how long a silent node that is no member is dialled.
	strangerTimeout = time.Minute
)

var errNoAddress = errors.New("the node's address is not known")

// peer is another node, linked or not.
type peer struct {
	mesh    *Mesh
	id      ID
	wake    wait.Bell
	place   atomic.Pointer[place]
	link    atomic.Pointer[link]
	heard   atomic.Int64
	refused atomic.Bool
	member  atomic.Bool

	mu       sync.Mutex // Orders the replacement of links.
	last     *link
	arriving *arrival
}

// place is where one start of a node listens.
type place struct {
	addr, gossipAddr string
	boot             uint64
}

func (p *peer) locate(addr string, boot uint64) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return
	}
	number, err := strconv.Atoi(port)
	if err != nil {
		return
	}
	at := place{addr: addr, gossipAddr: net.JoinHostPort(host, strconv.Itoa(number-1)), boot: boot}
	if old := p.place.Swap(&at); old == nil || *old != at {
		p.wake.Ring()
	}
}

func (p *peer) dials() bool { return p.mesh.cfg.ID < p.id }

// maintain keeps the link up, and direct if it can be.
func (p *peer) maintain() {
	m, pause := p.mesh, firstRedial
	for m.ctx.Err() == nil {
		var retry <-chan time.Time
		switch l := p.link.Load(); {
		case l == nil:
			if !p.member.Load() && Now()-time.Duration(p.heard.Load()) > strangerTimeout {
				m.forget(p.id)
				return
			}
			p.connect()
			retry = time.After(pause)
			pause = min(2*pause, maxRedial)
		case l.relayed && p.dials():
			pause = firstRedial
			if p.knock(l.ctx, nil) == nil {
				p.establish(nil)
			}
			retry = time.After(directRetry)
		default:
			pause = firstRedial
		}
		select {
		case <-retry:
		case <-p.wake:
		case <-m.ctx.Done():
		}
	}
}

func (p *peer) connect() {
	if !p.dials() {
		_ = p.knock(p.mesh.ctx, nil) // knock records what it learns.
	} else if via, ok := p.route(); ok {
		p.establish(via)
	}
}

// route finds a way to the peer: direct (nil), or through a third node.
func (p *peer) route() (via *peer, ok bool) {
	ctx, cancel := context.WithCancel(p.mesh.ctx)
	var attempts sync.WaitGroup
	defer attempts.Wait()
	defer cancel()
	direct := make(chan error, 1)
	attempts.Go(func() { direct <- p.knock(ctx, nil) })
	relayed := make(chan error, 1)
	pending := 1
	// The timer keeps firing, as a third node may gain its link at any time.
	tick := time.NewTicker(directHeadStart)
	defer tick.Stop()
	for pending > 0 {
		select {
		case err := <-direct:
			if err == nil {
				return nil, true
			}
			pending--
		case err := <-relayed:
			if err == nil {
				return via, true
			}
			pending--
			continue
		case <-tick.C:
		}
		if via == nil {
			if via = p.relay(); via != nil {
				pending++
				attempts.Go(func() { relayed <- p.knock(ctx, via) })
			}
		}
	}
	return nil, false
}

// relay picks a node that has direct links to both this node and the peer.
func (p *peer) relay() *peer {
	var able []*peer
	for _, other := range *p.mesh.peers.Load() {
		if l := other.link.Load(); l != nil && !l.relayed && slices.Contains(l.report.Load().direct, p.id) {
			able = append(able, other)
		}
	}
	if len(able) == 0 {
		return nil
	}
	return able[rand.IntN(len(able))]
}

// knock says hello and hangs up. It is cut short after the silence limit, so
// that a packet lost in a partition does not delay the healing.
func (p *peer) knock(ctx context.Context, via *peer) error {
	ctx, cancel := context.WithTimeout(ctx, p.mesh.cfg.Silence)
	defer cancel()
	c, _, err := p.open(ctx, via, hello{Purpose: forKnock})
	if err == nil {
		c.drop()
	}
	if via != nil {
		return err
	}
	var reason refusal
	if errors.As(err, &reason) || errors.Is(err, errWrongSecret) {
		p.mesh.warn("cannot link to a node", "peer", p.id, "error", err)
	}
	refused := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errOtherNode)
	if p.refused.Swap(refused) != refused {
		p.mesh.handler.Changed()
	}
	return err
}

// establish opens every lane by one route.
func (p *peer) establish(via *peer) {
	var (
		conns   [laneCount]*conn
		answers [laneCount]hello
		dials   sync.WaitGroup
	)
	number := rand.Uint64()
	for lane := range laneCount {
		dials.Go(func() {
			// A failure leaves its lane nil.
			conns[lane], answers[lane], _ = p.open(p.mesh.ctx, via, hello{Purpose: forLane, Lane: lane, Link: number})
		})
	}
	dials.Wait()
	if slices.Contains(conns[:], nil) {
		dropAll(conns)
		return
	}
	p.install(conns, answers[Control], via != nil)
}

func dropAll(conns [laneCount]*conn) {
	for _, c := range conns {
		if c != nil {
			c.drop()
		}
	}
}

// open makes one connection to the peer, directly or through via.
func (p *peer) open(ctx context.Context, via *peer, want hello) (*conn, hello, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	want.Target, want.Relayed = uint64(p.id), via != nil
	if via == nil {
		raw, err := p.dial(ctx)
		if err != nil {
			return nil, hello{}, err
		}
		return p.greet(ctx, raw, want)
	}
	raw, err := via.dial(ctx)
	if err != nil {
		return nil, hello{}, err
	}
	tunnel, _, err := via.greet(ctx, raw, hello{Purpose: forTunnel, Target: uint64(p.id)})
	if err != nil {
		return nil, hello{}, err
	}
	return p.greet(ctx, tunnel, want)
}

func (p *peer) dial(ctx context.Context) (net.Conn, error) {
	at := p.place.Load()
	if at == nil {
		return nil, errNoAddress
	}
	return p.mesh.cfg.Dial(ctx, at.addr)
}

// greet is the dialling end of the handshake. It closes raw if it fails.
func (p *peer) greet(ctx context.Context, raw net.Conn, want hello) (_ *conn, answer hello, err error) {
	c := p.mesh.secure(raw, tls.Client)
	stop := context.AfterFunc(ctx, c.drop)
	defer func() {
		if !stop() && err == nil {
			err = ctx.Err()
		}
		if err != nil {
			c.drop()
		}
	}()
	h := p.mesh.hello()
	h.Purpose, h.Lane, h.Link, h.Target, h.Relayed = want.Purpose, want.Lane, want.Link, want.Target, want.Relayed
	if err := writeHello(c, h); err != nil {
		return nil, answer, err
	}
	if answer, err = readHello(c); err != nil {
		return nil, answer, err
	}
	switch {
	case answer.Version == ProtocolVersion && ID(answer.Node) != p.id:
		return nil, answer, errOtherNode
	case answer.Refusal != "":
		return nil, answer, refusal(answer.Refusal)
	}
	if err := p.mesh.admit(answer); err != nil {
		return nil, answer, err
	}
	return c, answer, nil
}
