//go:build linux

package firewall

import (
	"net"
	"slices"
)

func (f *Firewall) relayPackets(to int) {
	packet := make([]byte, 64<<10)
	for {
		n, source, err := f.packets[to].ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		from := slices.IndexFunc(f.nodes, func(n Node) bool { return n.Real == source })
		f.mu.Lock()
		passes := from >= 0 && f.rules[Route{from, to}] == Pass
		f.mu.Unlock()
		if passes {
			_, _ = f.packets[from].WriteToUDPAddrPort(packet[:n], f.nodes[to].Real) // UDP may lose it.
		}
	}
}

func (f *Firewall) accept(l *net.TCPListener, to int, target *net.TCPAddr) {
	for {
		caller, err := l.AcceptTCP()
		if err != nil {
			return
		}
		f.tasks.Go(func() { f.relay(caller, to, target) })
	}
}

func (f *Firewall) relay(caller *net.TCPConn, to int, target *net.TCPAddr) {
	defer reset(caller)
	route := Route{f.dialler(caller), to}
	if route.From < 0 { // It has hung up already.
		return
	}
	defer f.track(caller, route)()
	if !f.await(route) {
		return
	}
	callee, err := net.DialTCP("tcp4", nil, target)
	if err != nil {
		return
	}
	defer reset(callee)
	defer f.track(callee, route.reverse())()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.pump(callee, caller, route.reverse())
	}()
	f.pump(caller, callee, route)
	<-done
}

// track puts a socket under the rules, until the returned function is called.
func (f *Firewall) track(socket *net.TCPConn, route Route) (forget func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sockets[socket] = route; f.closed || f.rules[route] == Reject {
		reset(socket)
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.sockets, socket)
	}
}

// pump passes on bytes, and then the end of the connection, whenever the route is open.
func (f *Firewall) pump(from, to *net.TCPConn, route Route) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if !f.await(route) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// await waits until a route is open, and reports false if the firewall closes first.
func (f *Firewall) await(route Route) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for !f.closed && f.rules[route] != Pass {
		f.changed.Wait()
	}
	return !f.closed
}

func reset(socket *net.TCPConn) {
	_ = socket.SetLinger(0) // Fails only if it is closed.
	socket.Close()
}
