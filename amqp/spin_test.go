package amqp

import (
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// spinRig is a server's input, and the client's end of its socket.
type spinRig struct {
	input
	client net.Conn
	arm    func()
}

func newSpinRig(t *testing.T) *spinRig {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	defer l.Close()
	client, err := net.Dial("tcp", l.Addr().String())
	must(err)
	server, err := l.AcceptTCP()
	must(err)
	t.Cleanup(func() { _ = errors.Join(client.Close(), server.Close()) })
	raw, err := server.SyscallConn()
	must(err)
	r := &spinRig{input: input{socket: server, spinner: spinner{turn: new(sync.Mutex)}}, client: client}
	r.arm = func() { r.spinner.socket = raw }
	return r
}

func TestSpinningFindsAnAnswerAndLeavesTheEndToTheOrdinaryRead(t *testing.T) {
	r, buf := newSpinRig(t), make([]byte, 16)
	if _, err := r.client.Write([]byte("ack")); err != nil {
		t.Fatal(err)
	}
	n := 0
	for deadline := time.Now().Add(30 * time.Second); n == 0 && time.Now().Before(deadline); n = r.spinner.read(buf) {
		r.arm()
	}
	if string(buf[:n]) != "ack" {
		t.Fatalf("read %q", buf[:n])
	}
	_ = r.client.Close()
	r.arm()
	if n, err := r.read(buf); n != 0 || !errors.Is(err, io.EOF) {
		t.Fatalf("after the client closed: %d bytes, %v", n, err)
	}
}

func TestASlowClientIsRarelySpunFor(t *testing.T) {
	const deliveries = 10 * maxSpinSkips
	r, tries := newSpinRig(t), 0
	for range deliveries {
		if r.arm(); r.spinner.skip == 0 {
			tries++
		}
		if n := r.spinner.read(make([]byte, 1)); n != 0 {
			t.Fatalf("read %d bytes from a silent client", n)
		}
	}
	if tries < 10 || tries > 20 {
		t.Fatalf("spun for %d of %d deliveries", tries, deliveries)
	}
}

func TestOneConnectionSpinsAtATime(t *testing.T) {
	r := newSpinRig(t)
	if _, err := r.client.Write([]byte("ack")); err != nil {
		t.Fatal(err)
	}
	r.spinner.turn.Lock()
	r.arm()
	if n := r.spinner.read(make([]byte, 16)); n != 0 || r.spinner.backoff != 0 {
		t.Fatalf("out of turn, it read %d bytes and backed off by %d", n, r.spinner.backoff)
	}
}
