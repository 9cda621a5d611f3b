package amqp

import (
	"errors"
	"sync"
	"syscall"
	"time"
)

const (
	// spinTime lets a nearby client wake and answer, on a busy virtual machine too.
	spinTime = 120 * time.Microsecond
	// maxSpinSkips bounds the chances that pass between two tries on a client that is too slow.
	maxSpinSkips = 256
)

// spinner polls the socket of a client that answers deliveries at once, which saves waking a thread for each.
type spinner struct {
	// turn is shared by a server's connections, so that polling takes one core at most.
	turn *sync.Mutex
	// socket is set for one read, by the reader when it has written a delivery.
	socket        syscall.RawConn
	skip, backoff int
}

// read returns 0 if nothing came in time, and leaves errors to the ordinary read that follows.
func (s *spinner) read(buf []byte) (n int) {
	socket := s.socket
	if s.socket = nil; socket == nil {
		return 0
	}
	if s.skip > 0 {
		s.skip--
		return 0
	}
	if !s.turn.TryLock() {
		return 0
	}
	defer s.turn.Unlock()
	_ = socket.Read(func(fd uintptr) bool {
		for began := time.Now(); ; {
			var err error
			if n, err = syscall.Read(int(fd), buf); !errors.Is(err, syscall.EAGAIN) || time.Since(began) > spinTime {
				return true
			}
		}
	})
	if n > 0 {
		s.backoff /= 2
		return n
	}
	s.skip, s.backoff = s.backoff, min(2*s.backoff+1, maxSpinSkips)
	return 0
}
