package workload

import (
	"errors"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/chaos/history"
)

var errNoNode = errors.New("the node takes no clients")

// session is one connection, with a first channel.
type session struct {
	log     *history.Log
	node    string
	number  int
	socket  net.Conn
	conn    *amqp.Connection
	channel *amqp.Channel
	failure sync.Once
}

// visit plays a role on a new connection, and records its failure.
func (w *Workload) visit(node string, role func(*session) error) error {
	s := &session{log: w.log, node: node, number: w.number()}
	err := w.open(s)
	if errors.Is(err, errNoNode) {
		return err
	}
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.sessions, s)
	}()
	if err == nil {
		err = s.handshake()
	}
	if err == nil {
		err = role(s)
	}
	if err == nil {
		err = s.conn.Close()
	}
	if err != nil {
		s.fail(err)
	}
	return err
}

// open dials under the lock, so that Sever misses no connection. Loopback answers at once.
func (w *Workload) open(s *session) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.addrs[s.node] == "" {
		return errNoNode
	}
	s.record(history.Event{Kind: history.Connect})
	if s.socket, err = net.DialTimeout("tcp", w.addrs[s.node], time.Second); err == nil {
		w.sessions[s] = struct{}{}
	}
	return err
}

func (s *session) handshake() (err error) {
	login := &amqp.PlainAuth{Username: "guest", Password: "guest"}
	if s.conn, err = amqp.Open(s.socket, amqp.Config{SASL: []amqp.Authentication{login}, Vhost: "/", Locale: "en_US"}); err != nil {
		return err
	}
	s.channel, err = s.conn.Channel()
	return err
}

func (s *session) record(e history.Event) {
	e.Node, e.Conn = s.node, s.number
	s.log.Add(e)
}

// fail records the connection's first error, and ends it.
func (s *session) fail(err error) {
	s.failure.Do(func() {
		s.record(history.Event{Kind: history.Fail, Text: err.Error()})
		if s.socket != nil {
			s.socket.Close()
		}
	})
}

// closure explains the end of a channel, from what NotifyClose has.
func closure(closed <-chan *amqp.Error) error {
	select {
	case err := <-closed:
		if err != nil {
			return err
		}
	default:
	}
	return errors.New("the broker cancelled a consumer or closed its channel")
}
