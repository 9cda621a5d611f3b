package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"
)

// socket is a TCP connection that is reset when its context ends.
type socket struct {
	*net.TCPConn
	release func() bool
}

func dialSocket(ctx context.Context, address string) (*socket, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil, fmt.Errorf("%s is not a TCP address", address)
	}
	return &socket{tcp, context.AfterFunc(ctx, func() {
		_ = tcp.SetLinger(0) // Drop what the broker has not read.
		_ = tcp.Close()
	})}, nil
}

// Close also lets go of the context, which may outlive many connections.
func (s *socket) Close() error {
	s.release()
	return s.TCPConn.Close()
}

// dial connects to the host of uri, over TLS if its scheme is amqps.
func dial(ctx context.Context, uri amqp.URI, trust *tls.Config) (net.Conn, error) {
	conn, err := dialSocket(ctx, net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)))
	if err != nil {
		return nil, err
	}
	if uri.Scheme != "amqps" {
		return conn, nil
	}
	return tls.Client(conn, forHost(trust, uri.Host)), nil
}

func forHost(trust *tls.Config, host string) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if trust != nil {
		config = trust.Clone()
	}
	config.ServerName = host
	return config
}

// Channel is an amqp091-go channel on a connection of its own.
type Channel struct {
	*amqp.Channel
	conn *amqp.Connection
}

// Library opens a connection and a channel with amqp091-go. trust may be nil.
func Library(ctx context.Context, url string, trust *tls.Config) (*Channel, error) {
	uri, err := amqp.ParseURI(url)
	if err != nil {
		return nil, err
	}
	conn, err := amqp.DialConfig(url, amqp.Config{
		Locale:          "en_US",
		TLSClientConfig: forHost(trust, uri.Host),
		Dial:            func(_, address string) (net.Conn, error) { return dialSocket(ctx, address) },
	})
	if err != nil {
		return nil, err
	}
	ch, err := conn.Channel()
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Channel{ch, conn}, nil
}

// Hangup closes the connection politely, if it is still open.
func (c *Channel) Hangup() { _ = c.conn.Close() }
