package rig

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come in blocks from below the range that Linux and macOS give to outgoing connections,
// so the kernel cannot hand a dead node's port to someone else.
const (
	firstPort  = 20000
	blockPorts = 64
	blocks     = 190
)

// Ports is a block of free loopback ports. Listening on the block's first port
// keeps every other user of this package, in any process, out of the whole block.
type Ports struct {
	claim     net.Listener
	next, end int
}

// ReservePorts claims a block of 63 consecutive ports that are free for TCP and UDP.
func ReservePorts() (*Ports, error) {
	for _, block := range rand.Perm(blocks) {
		first := firstPort + block*blockPorts
		claim, err := net.Listen("tcp", loopback(first))
		if err != nil {
			continue
		}
		if free(first+1, first+blockPorts) {
			return &Ports{claim: claim, next: first + 1, end: first + blockPorts}, nil
		}
		claim.Close()
	}
	return nil, errors.New("no free block of loopback ports")
}

// Next returns the block's next port, as host:port. It panics when the block is used up.
func (p *Ports) Next() string {
	if p.next == p.end {
		panic("rig: the block of ports is used up")
	}
	p.next++
	return loopback(p.next - 1)
}

// Close gives the block back.
func (p *Ports) Close() error { return p.claim.Close() }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// free probes TCP by dialling. A probing listener could be inherited for a moment
// by a child that another goroutine is starting, and so still hold the port when the node wants it.
func free(first, end int) bool {
	for port := first; port < end; port++ {
		if conn, err := net.Dial("tcp", loopback(port)); err == nil {
			conn.Close()
			return false
		}
		socket, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			return false
		}
		socket.Close()
	}
	return true
}
