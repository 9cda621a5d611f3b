package harness

import (
	"encoding/binary"
	"net"
	"sync/atomic"
)

// socket can put a prefetch size, which amqp091-go refuses to send, into the next basic.qos.
type socket struct {
	net.Conn
	prefetchSize atomic.Uint32
}

func (s *socket) Write(b []byte) (int, error) {
	const methodAt, sizeAt = 7, 11
	if len(b) >= sizeAt+4 && b[0] == MethodFrame && ID(binary.BigEndian.Uint32(b[methodAt:])) == BasicQos {
		binary.BigEndian.PutUint32(b[sizeAt:], s.prefetchSize.Swap(0))
	}
	return s.Conn.Write(b)
}

// Qos is the client's own, but takes a size too.
func (c *Chan) Qos(count, size int, global bool) error {
	c.Conn.socket.prefetchSize.Store(uint32(size))
	return c.Channel.Qos(count, 0, global)
}
