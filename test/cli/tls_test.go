package cli

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

// identity is a self-signed certificate for 127.0.0.1.
type identity struct {
	tls.Certificate
	certFile, keyFile string
}

func newIdentity(t *testing.T) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	id := &identity{certFile: filepath.Join(t.TempDir(), "cert.pem"), keyFile: filepath.Join(t.TempDir(), "key.pem")}
	must(t, os.WriteFile(id.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	must(t, os.WriteFile(id.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}), 0o600))
	id.Certificate, err = tls.LoadX509KeyPair(id.certFile, id.keyFile)
	must(t, err)
	return id
}

func TestTLS(t *testing.T) {
	t.Parallel()
	server, known, stranger, anonymous := newIdentity(t), newIdentity(t), newIdentity(t), new(identity)
	roots := x509.NewCertPool()
	roots.AddCert(server.Leaf)
	for name, c := range map[string]struct {
		flags    []string
		admitted map[*identity]bool
	}{
		"no client certificates": {nil, map[*identity]bool{anonymous: true}},
		"required": {
			[]string{"--tls-client-ca", known.certFile},
			map[*identity]bool{known: true, stranger: false, anonymous: false},
		},
		"optional": {
			[]string{"--tls-client-ca", known.certFile, "--tls-client-auth", "optional"},
			map[*identity]bool{known: true, stranger: false, anonymous: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := rig.Idle(t, rig.Options{Nodes: 1, Flags: c.flags})
			amqps, https := cluster.Ports.Next(), cluster.Ports.Next()
			must(t, cluster.Nodes[0].Start("--amqps-addr", amqps, "--https-addr", https, "--tls-cert", server.certFile, "--tls-key", server.keyFile))
			secure := []string{"--url", "https://" + https, "--client-cert", known.certFile, "--client-key", known.keyFile}
			sh := shell{t: t}
			sh.fails("--ca-cert", append([]string{"status"}, secure...)...)
			sh = sh.with("ROOST_CA_CERT=" + server.certFile)
			sh.ok(append([]string{"queues", "declare", "q"}, secure...)...)
			sh.ok(append([]string{"publish", "q", "over TLS"}, secure...)...)
			for client, want := range c.admitted {
				config := &tls.Config{RootCAs: roots, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
					return &client.Certificate, nil
				}}
				conn, amqpErr := amqp.DialTLS("amqps://guest:guest@"+amqps+"/", config.Clone())
				if amqpErr == nil {
					must(t, conn.Close())
				}
				web := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
				response, httpErr := web.Get("https://" + https + "/readyz")
				if httpErr == nil {
					must(t, response.Body.Close())
				}
				if (amqpErr == nil) != want || (httpErr == nil) != want {
					t.Errorf("certificate %q, admitted %v: AMQP %v, HTTP %v", client.certFile, want, amqpErr, httpErr)
				}
			}
		})
	}
}

func TestBadTLSFilesAreRefusedByName(t *testing.T) {
	a, b := newIdentity(t), newIdentity(t)
	serve := []string{"serve", "--amqp-addr=off", "--http-addr=off", "--amqps-addr", reservePorts(t).Next(), "--tls-cert", a.certFile}
	launch(t, t.TempDir(), append(serve, "--tls-key", b.keyFile)...).fails("--tls-key")
	launch(t, t.TempDir(), append(serve, "--tls-key", a.keyFile, "--tls-client-ca", a.keyFile)...).fails("--tls-client-ca")
}
