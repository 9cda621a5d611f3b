package cluster

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/roostmq/roost/internal/wait"
)

// fault is what a firewall does between two nodes.
type fault int

const (
	pass fault = iota
	drop
	reject
)

// network dials loopback through a firewall. Nodes go by their gossip addresses.
type network struct {
	mu     sync.Mutex
	faults map[[2]string]fault
	conns  []*wire
}

func ends(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

func (w *network) fault(between [2]string) fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.faults[between]
}

func (w *network) cut(a, b *testNode, f fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	between := ends(a.config.ClusterAddr, b.config.ClusterAddr)
	if w.faults == nil {
		w.faults = map[[2]string]fault{}
	}
	w.faults[between] = f
	for _, c := range w.conns {
		if c.between == between && f == reject {
			c.Conn.Close()
		}
	}
}

func (w *network) isolate(n *testNode, from []*testNode, f fault) {
	for _, other := range from {
		w.cut(n, other, f)
	}
}

func (w *network) heal() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.faults)
}

func (w *network) dialer(from string) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, addr string) (net.Conn, error) {
		to := netip.MustParseAddrPort(addr)
		between := ends(from, netip.AddrPortFrom(to.Addr(), to.Port()-1).String())
		for w.fault(between) == drop {
			if !wait.Pause(ctx, nil, 5*time.Millisecond) {
				return nil, ctx.Err()
			}
		}
		raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.faults[between] == reject {
			raw.Close()
			return nil, syscall.ECONNREFUSED
		}
		c := &wire{Conn: raw, network: w, between: between}
		c.open, c.close = context.WithCancel(context.Background())
		w.conns = append(w.conns, c)
		return c, nil
	}
}

// wire holds back everything, its own closing included, while packets are dropped.
type wire struct {
	net.Conn
	network *network
	between [2]string
	open    context.Context
	close   context.CancelFunc
}

func (c *wire) await(ctx context.Context) error {
	for c.network.fault(c.between) == drop && wait.Pause(ctx, nil, 5*time.Millisecond) {
	}
	return ctx.Err()
}

func (c *wire) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if closed := c.await(c.open); closed != nil {
		return 0, closed
	}
	return n, err
}

func (c *wire) Write(p []byte) (int, error) {
	if err := c.await(c.open); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c *wire) Close() error {
	c.close()
	_ = c.SetDeadline(time.Now())
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), testPatience)
		defer cancel()
		_ = c.await(ctx)
		c.Conn.Close()
	}()
	return nil
}
