package link

import (
	"bufio"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"sync"
)

const (
	readBytes   = 128 << 10
	writeBytes  = 512 << 10
	recordBytes = 16 << 10
)

var errWrongSecret = errors.New("the other node has a different cluster secret")

func deriveKey(secret, purpose string) ([]byte, error) {
	return hkdf.Key(sha256.New, []byte(secret), []byte("roost cluster"), purpose, 32)
}

// newTLSConfig serves for both ends. Every node derives the same key pair, and
// accepts only a peer that signs the handshake with it.
func newTLSConfig(secret string) (*tls.Config, error) {
	seed, err := deriveKey(secret, "link")
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := ed25519.PublicKey(private[ed25519.SeedSize:])
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, fmt.Errorf("make the link certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, //nolint:gosec // VerifyConnection pins the key.
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !public.Equal(s.PeerCertificates[0].PublicKey) {
				return errWrongSecret
			}
			return nil
		},
	}, nil
}

// socket buffers beneath TLS, which otherwise makes one system call for each
// 16 KiB record.
type socket struct {
	net.Conn
	in *bufio.Reader

	mu     sync.Mutex // TLS may write an alert from the reading goroutine.
	corked bool
	out    []byte
	sent   func(bytes int)
}

func (s *socket) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out = append(s.out, p...)
	if s.corked && len(s.out) < writeBytes {
		return len(p), nil
	}
	return len(p), s.drain()
}

// cork holds back later writes, or releases what was held.
func (s *socket) cork(on bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = on
	return s.drain()
}

func (s *socket) drain() error {
	if len(s.out) == 0 {
		return nil
	}
	n, err := s.Conn.Write(s.out)
	s.sent(n)
	s.out = s.out[:0]
	return err
}

// conn is one encrypted connection. It takes one reader and one writer at a time.
type conn struct {
	net.Conn // The TLS connection.
	socket   *socket
	out      *bufio.Writer // Gathers small pieces into one record.
}

func (m *Mesh) secure(raw net.Conn, side func(net.Conn, *tls.Config) *tls.Conn) *conn {
	avoidPacing(raw)
	s := &socket{Conn: raw, in: bufio.NewReaderSize(raw, readBytes), sent: m.cfg.Sent}
	encrypted := side(s, m.tls)
	return &conn{Conn: encrypted, socket: s, out: bufio.NewWriterSize(encrypted, recordBytes)}
}

// send writes the pieces with as few system calls as it can.
func (c *conn) send(head []byte, parts ...[]byte) error {
	if err := c.socket.cork(true); err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	_, _ = c.out.Write(head)
	for _, part := range parts {
		_, _ = c.out.Write(part)
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	return c.socket.cork(false)
}

// Close skips TLS's goodbye, which could block; frames carry their own lengths.
func (c *conn) Close() error { return c.socket.Close() }

func (c *conn) drop() { _ = c.Close() }
