package link

import (
	"net"
	"strings"

	"golang.org/x/sys/unix"
)

// avoidPacing has a link use CUBIC, Linux's own default, on a host that is set
// to BBR. BBR meters a burst of entries out with timers, which costs both ends
// processor time. Any other choice of the operator's stands, and so does BBR if
// the kernel refuses.
func avoidPacing(c net.Conn) {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return
	}
	raw, _ := tcp.SyscallConn() // It fails only for a nil connection.
	_ = raw.Control(func(fd uintptr) {
		if name, _ := unix.GetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION); strings.HasPrefix(name, "bbr") {
			_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "cubic")
		}
	})
}
