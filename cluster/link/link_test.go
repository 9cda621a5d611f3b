package link

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/roostmq/roost/test/rig"
)

// echo answers calls and streams with what it gets.
type echo struct{}

func (echo) Serve(_ context.Context, _ ID, _ uint8, req []byte) ([]byte, error) { return req, nil }
func (echo) ServeStream(_ context.Context, _ ID, s *Stream)                     { _, _ = io.Copy(s, s) }
func (echo) Receive(ID, []byte)                                                 {}
func (echo) LinkUp(ID)                                                          {}
func (echo) Changed()                                                           {}
func (echo) Answered()                                                          {}

func listen(t *testing.T, id ID, cluster uint64, secret string, seeds ...string) *Mesh {
	t.Helper()
	ports, err := rig.ReservePorts()
	must(t, err)
	m, err := Listen(Config{
		ID: id, Cluster: cluster, Secret: secret, Addr: ports.Next(), Seeds: seeds,
		Silence: 10 * time.Second, Sent: func(int) {}, Logger: slog.New(slog.DiscardHandler),
	}, echo{})
	must(t, err)
	m.Start()
	t.Cleanup(func() {
		_ = m.Close() // A test may have closed it.
		ports.Close()
	})
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func TestALinkCarriesCallsStreamsAndNoticesUntilThePortRefuses(t *testing.T) {
	a := listen(t, 1, 7, "secret")
	b := listen(t, 2, 0, "secret", a.Addr())
	b.Announce([]byte("notice"))
	until(t, "the notice arrives", func() bool { return string(a.State(2).Notice) == "notice" })
	for _, lane := range []Lane{Control, Append, Bulk} {
		if got, err := a.Call(t.Context(), 2, lane, 0, []byte("he"), []byte("llo")); err != nil || string(got) != "hello" {
			t.Errorf("lane %d: got %q, %v", lane, got, err)
		}
	}
	s, err := a.OpenStream(t.Context(), 2)
	must(t, err)
	defer s.Close()
	_, err = s.Write([]byte("ping"))
	must(t, err)
	if got, err := io.ReadAll(io.LimitReader(s, 4)); err != nil || string(got) != "ping" {
		t.Errorf("got %q, %v", got, err)
	}

	must(t, b.Close())
	until(t, "the port refuses", func() bool { return a.State(2).Refused })
	if _, err := a.Call(t.Context(), 2, Control, 0); !errors.Is(err, ErrDown) {
		t.Errorf("got %v", err)
	}
}

func TestHandshakesAreRefusedByName(t *testing.T) {
	a := listen(t, 1, 7, "secret")
	for want, other := range map[string]*Mesh{
		"different cluster secret":            listen(t, 2, 7, "another secret"),
		"belongs to cluster 0000000000000008": listen(t, 3, 8, "secret"),
	} {
		p := other.peer(1)
		p.locate(a.addr, 0)
		if err := p.knock(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	raw, err := net.Dial("tcp", a.addr)
	must(t, err)
	c := a.secure(raw, tls.Client)
	defer c.drop()
	must(t, writeHello(c, hello{Version: 99, Node: 4, Target: 1, Purpose: forLane}))
	if answer, err := readHello(c); err != nil || !strings.Contains(answer.Refusal, "protocol version 99 is not supported") {
		t.Errorf("got %+v, %v", answer, err)
	}
	if linked := a.Linked(); len(linked) > 0 {
		t.Errorf("linked to %v", linked)
	}
}
