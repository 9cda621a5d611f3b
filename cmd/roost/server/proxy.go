package server

import (
	"net"
	"net/netip"
	"slices"

	"github.com/pires/go-proxyproto"
)

// proxyListener reads the PROXY protocol from the listed proxies, and from nobody else.
type proxyListener struct {
	net.Listener
	proxies []netip.Prefix
	policy  proxyproto.Policy
}

func (l proxyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	peer := addrPort(conn.RemoteAddr()).Addr()
	if !slices.ContainsFunc(l.proxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		return conn, nil
	}
	return proxiedConn{proxyproto.NewConn(conn, proxyproto.WithPolicy(l.policy))}, nil
}

// proxiedConn is a connection from a listed proxy.
type proxiedConn struct{ *proxyproto.Conn }

// RemoteAddr waits for the header, and returns the client's address. Since that
// decides whether guest may log in, it is a loopback address only if a proxy on
// this machine has vouched for it. The library alone would fall back on the
// proxy's own address, which may be loopback too.
func (c proxiedConn) RemoteAddr() net.Addr {
	proxy := addrPort(c.Raw().RemoteAddr())
	if header := c.ProxyHeader(); header != nil && header.Command.IsProxy() {
		client := addrPort(header.SourceAddr)
		// Where a header is optional, the proxy may be passing on one that its client wrote.
		vouched := c.ProxyHeaderPolicy == proxyproto.REQUIRE && proxy.Addr().IsLoopback()
		if client.IsValid() && (vouched || !client.Addr().IsLoopback()) {
			return net.TCPAddrFromAddrPort(client)
		}
	}
	if proxy.Addr().IsLoopback() {
		proxy = netip.AddrPortFrom(netip.IPv4Unspecified(), proxy.Port())
	}
	return net.TCPAddrFromAddrPort(proxy)
}

// addrPort is invalid for anything but a TCP address.
func addrPort(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	at := tcp.AddrPort()
	return netip.AddrPortFrom(at.Addr().Unmap().WithZone(""), at.Port())
}
