package harness

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// Patience bounds the wait for something that must happen.
	Patience = 30 * time.Second
	// Quiet is how long to watch for something that must not happen.
	Quiet = 250 * time.Millisecond
	// lifetime bounds a connection, so that a missing reply fails one test and does not hang the run.
	lifetime = 3 * Patience
)

// URI returns the parsed address of a node.
func URI(t *testing.T, node int) amqp.URI {
	t.Helper()
	uri, err := amqp.ParseURI(URL(t, node))
	OK(t, err)
	return uri
}

// Name returns a name that nothing else has.
func Name(t *testing.T) string { return t.Name() + "-" + rand.Text()[:10] }

// OK stops the test on an error.
func OK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// Equal stops the test unless got and want have the same type and value.
func Equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.200v (%T), want %.200v (%T)", what, show(got), got, show(want), want)
	}
}

func show(v any) string { return fmt.Sprintf("%+v", v) }

// Eventually polls until get returns want.
func Eventually[T comparable](t *testing.T, what string, want T, get func() T) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		got := get()
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: still %v, want %v", what, got, want)
		}
	}
}

// Await returns the next value from c.
func Await[T any](t *testing.T, what string, c <-chan T) (v T) {
	t.Helper()
	select {
	case v, ok := <-c:
		if ok {
			return v
		}
		t.Fatalf("closed while waiting for %s", what)
	case <-time.After(Patience):
		t.Fatalf("timed out waiting for %s", what)
	}
	return v
}

var constants = map[int]string{
	312: "NO_ROUTE", 320: "CONNECTION_FORCED", 403: "ACCESS_REFUSED", 404: "NOT_FOUND", 405: "RESOURCE_LOCKED",
	406: "PRECONDITION_FAILED", 501: "FRAME_ERROR", 502: "SYNTAX_ERROR", 503: "COMMAND_INVALID",
	504: "CHANNEL_ERROR", 505: "UNEXPECTED_FRAME", 530: "NOT_ALLOWED", 540: "NOT_IMPLEMENTED",
}

// Reply checks a reply code, and that the text starts with the code's constant.
func Reply(t *testing.T, code int, text string, want int) {
	t.Helper()
	if code != want || !strings.HasPrefix(text, constants[want]) {
		t.Fatalf("got reply %d %q, want %d %s", code, text, want, constants[want])
	}
}

// Refused checks that err is the broker's refusal with the given code, and that its text holds each of the words.
func Refused(t *testing.T, err error, code int, words ...string) {
	t.Helper()
	var e *amqp.Error
	if !errors.As(err, &e) {
		t.Fatalf("got error %v, want %d %s", err, code, constants[code])
	}
	Reply(t, e.Code, e.Reason, code)
	for _, word := range words {
		if !strings.Contains(e.Reason, word) {
			t.Fatalf("the reply %q does not name %q", e.Reason, word)
		}
	}
}

// Conn is a connection that closes when the test ends.
type Conn struct {
	*amqp.Connection
	t      *testing.T
	socket *socket
}

// Dial connects to a node.
func Dial(t *testing.T, node int) *Conn {
	t.Helper()
	c, err := DialConfig(t, URL(t, node), amqp.Config{})
	OK(t, err)
	return c
}

// DialConfig connects with the given settings.
func DialConfig(t *testing.T, url string, config amqp.Config) (c *Conn, err error) {
	c = &Conn{t: t}
	config.Locale = "en_US"
	config.Dial = func(network, addr string) (net.Conn, error) {
		conn, err := amqp.DefaultDial(Patience)(network, addr)
		c.socket = &socket{Conn: conn}
		return c.socket, err
	}
	if c.Connection, err = amqp.DialConfig(url, config); err != nil {
		return nil, err
	}
	watchdog := time.AfterFunc(lifetime, c.Drop)
	t.Cleanup(func() {
		_ = c.CloseDeadline(time.Now().Add(5 * time.Second)) // The test may have closed it, or its node.
		watchdog.Stop()
	})
	return c, nil
}

// Drop closes the socket without the closing handshake.
func (c *Conn) Drop() { c.socket.Close() }

// Serves checks that a node accepts a new client and carries a message.
func Serves(t *testing.T, node int) {
	t.Helper()
	ch := Open(t, node)
	q := ch.Queue(nil)
	ch.Put(q, "alive")
	ch.Drain(q, "alive")
}

// Deaths returns the entries of a message's x-death header, latest first.
func Deaths(t *testing.T, d amqp.Delivery, want int) (deaths []amqp.Table) {
	t.Helper()
	entries, _ := d.Headers["x-death"].([]any)
	for _, entry := range entries {
		if table, ok := entry.(amqp.Table); ok {
			deaths = append(deaths, table)
		}
	}
	if len(deaths) != want {
		t.Fatalf("want %d x-death entries, got headers %v", want, d.Headers)
	}
	return deaths
}

// Has checks that got holds every field of want.
func Has(t *testing.T, got, want amqp.Table) {
	t.Helper()
	for name, value := range want {
		Equal(t, name, got[name], value)
	}
}
