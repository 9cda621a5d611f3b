package main

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/roostmq/roost/cmd/roost/remote"
)

type tlsSettings struct {
	AMQPAddr   listenAddr `name:"amqps-addr" default:"off" help:"Listener for AMQP over TLS, or off."`
	HTTPAddr   listenAddr `name:"https-addr" default:"off" help:"Listener for HTTPS, or off."`
	Cert       string     `name:"tls-cert" placeholder:"FILE" predictor:"file" help:"The node's certificate chain, in PEM."`
	Key        string     `name:"tls-key" placeholder:"FILE" predictor:"file" help:"Its private key, in PEM."`
	ClientCA   string     `name:"tls-client-ca" placeholder:"FILE" predictor:"file" help:"Authorities, in PEM, that sign client certificates. Without it none is asked for."`
	ClientAuth string     `name:"tls-client-auth" default:"required" enum:"required,optional" help:"With --tls-client-ca, whether a client certificate is required or optional."`
}

func (t *tlsSettings) listens() bool { return t.AMQPAddr != "" || t.HTTPAddr != "" }

// check refuses settings that would look like TLS and protect nothing.
func (t *tlsSettings) check() error {
	switch {
	case t.listens() && (t.Cert == "" || t.Key == ""):
		return errors.New("--amqps-addr and --https-addr need --tls-cert and --tls-key")
	case !t.listens() && t.Cert+t.Key+t.ClientCA != "":
		return errors.New("--tls-cert, --tls-key and --tls-client-ca have no effect without --amqps-addr or --https-addr")
	}
	return nil
}

// load returns nil if no listener uses TLS.
func (t *tlsSettings) load() (*tls.Config, error) {
	if !t.listens() {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	if t.ClientCA == "" {
		return config, nil
	}
	if config.ClientCAs, err = remote.LoadAuthorities(t.ClientCA); err != nil {
		return nil, fmt.Errorf("--tls-client-ca: %w", err)
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	if t.ClientAuth == "optional" {
		config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	return config, nil
}
