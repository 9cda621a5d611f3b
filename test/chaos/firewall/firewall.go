//go:build linux

package firewall

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

// Action is what happens to the packets from one node to another.
type Action int

// The actions.
const (
	Pass Action = iota
	Drop
	Reject
)

func (a Action) String() string { return [...]string{"pass", "drop", "reject"}[a] }

// Route is one direction between two nodes, by their indexes.
type Route struct{ From, To int }

func (r Route) reverse() Route { return Route{r.To, r.From} }

// Node says where a node is. Each address stands for its port and the next.
type Node struct {
	Real, Advertised netip.AddrPort
	// PID returns the node's process, or 0.
	PID func() int
}

// Firewall carries all traffic between some nodes.
type Firewall struct {
	nodes   []Node
	packets []*net.UDPConn
	tasks   sync.WaitGroup

	mu        sync.Mutex
	changed   sync.Cond
	closed    bool
	rules     map[Route]Action
	up        []bool
	listeners [][]net.Listener
	sockets   map[*net.TCPConn]Route // By the direction of what is read from them.
}

// New returns a firewall that passes everything, and takes every node to be down.
func New(nodes []Node) (*Firewall, error) {
	if err := canFindSockets(); err != nil {
		return nil, fmt.Errorf("this kernel does not say who owns a connection: %w", err)
	}
	f := &Firewall{
		nodes: nodes, up: make([]bool, len(nodes)), listeners: make([][]net.Listener, len(nodes)),
		sockets: map[*net.TCPConn]Route{},
	}
	f.changed.L = &f.mu
	for _, n := range nodes {
		socket, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(n.Advertised))
		if err != nil {
			f.Close()
			return nil, err
		}
		f.packets = append(f.packets, socket)
	}
	for to := range nodes {
		f.tasks.Go(func() { f.relayPackets(to) })
	}
	return f, nil
}

// SetUp says whether a node's process is running.
func (f *Firewall) SetUp(node int, up bool) error {
	return f.change(func() { f.up[node] = up })
}

// SetRules replaces all the rules at once. A route that has none passes.
func (f *Firewall) SetRules(rules map[Route]Action) error {
	return f.change(func() { f.rules = rules })
}

// Close ends every connection.
func (f *Firewall) Close() {
	_ = f.change(func() { f.closed = true }) // Only opening a port can fail.
	for _, socket := range f.packets {
		socket.Close()
	}
	f.tasks.Wait()
}

func (f *Firewall) change(edit func()) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	for node := range f.nodes {
		err = errors.Join(err, f.alignPorts(node))
	}
	for socket, route := range f.sockets {
		if f.closed || f.rules[route] == Reject {
			reset(socket)
		}
	}
	f.changed.Broadcast()
	return err
}

func (f *Firewall) alignPorts(node int) error {
	reachable := false
	for from := range f.nodes {
		reachable = reachable || from != node && f.rules[Route{from, node}] != Reject
	}
	if f.closed || !f.up[node] || !reachable {
		for _, l := range f.listeners[node] {
			l.Close()
		}
		f.listeners[node] = nil
		return nil
	}
	for offset := len(f.listeners[node]); offset < 2; offset++ {
		l, err := listen(port(f.nodes[node].Advertised, offset))
		if err != nil {
			return err
		}
		f.listeners[node] = append(f.listeners[node], l)
		f.tasks.Go(func() { f.accept(l, node, port(f.nodes[node].Real, offset)) })
	}
	return nil
}

// listen waits out a child process that is being started, and has a copy of the last listener until then.
func listen(addr *net.TCPAddr) (*net.TCPListener, error) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
		l, err := net.ListenTCP("tcp4", addr)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return l, err
		}
	}
}

func port(base netip.AddrPort, offset int) *net.TCPAddr {
	addr := net.TCPAddrFromAddrPort(base)
	addr.Port += offset
	return addr
}
