package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/roostmq/roost/cmd/roost/console"
)

// Endpoint holds the flags that say where a node is.
type Endpoint struct {
	URL        string `group:"Connection" env:"ROOST_URL" placeholder:"URL" help:"Any node's HTTP address. Default: http://127.0.0.1:15672."`
	CACert     string `group:"Connection" name:"ca-cert" env:"ROOST_CA_CERT" placeholder:"FILE" predictor:"file" help:"Authorities to trust, in PEM, in place of the system's."`
	ClientCert string `group:"Connection" env:"ROOST_CLIENT_CERT" placeholder:"FILE" predictor:"file" help:"Certificate to show, in PEM."`
	ClientKey  string `group:"Connection" env:"ROOST_CLIENT_KEY" placeholder:"FILE" predictor:"file" help:"Its private key."`
}

// Login holds the flags that say where a node is, and who asks.
type Login struct {
	Endpoint
	User         string `group:"Connection" short:"u" env:"ROOST_USER" placeholder:"NAME" help:"Who logs in. Default: guest."`
	PasswordFile string `group:"Connection" env:"ROOST_PASSWORD_FILE" placeholder:"FILE" predictor:"file" help:"File that holds the password. Without it, ROOST_PASSWORD is used, or you are asked."`
}

func (e *Endpoint) url() (*url.URL, error) {
	text := cmp.Or(e.URL, ownListener("ROOST_HTTP_ADDR", "127.0.0.1:15672"))
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	// The error would quote the URL, which may hold a password.
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--url: want a node's HTTP address, such as http://127.0.0.1:15672")
	}
	return u, nil
}

// ownListener lets a command that shares a node's variables, as in its container, find that node.
func ownListener(variable, otherwise string) string {
	host, port, err := net.SplitHostPort(os.Getenv(variable))
	if err != nil {
		return otherwise
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

func (e *Endpoint) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	var err error
	if e.CACert != "" {
		if config.RootCAs, err = LoadAuthorities(e.CACert); err != nil {
			return nil, fmt.Errorf("--ca-cert: %w", err)
		}
	}
	if e.ClientCert+e.ClientKey != "" {
		certificate, err := tls.LoadX509KeyPair(e.ClientCert, cmp.Or(e.ClientKey, e.ClientCert))
		if err != nil {
			return nil, fmt.Errorf("--client-cert and --client-key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// LoadAuthorities reads a PEM file of certificates to trust.
func LoadAuthorities(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

// Secret says where a password may come from.
type Secret struct {
	// File is the value of the flag named Flag.
	File, Flag string
	Variable   string
}

// Complete finds the password of a user, who may have come with one from a URL.
func (s Secret) Complete(user *url.Userinfo) (*url.Userinfo, error) {
	name := cmp.Or(user.Username(), "guest")
	password, inURL := user.Password()
	var err error
	switch {
	case s.File != "":
		if password, err = console.ReadPassword(s.File); err != nil {
			err = fmt.Errorf("%s: %w", s.Flag, err)
		}
	case inURL:
	case os.Getenv(s.Variable) != "":
		password = os.Getenv(s.Variable)
	case name == "guest":
		password = "guest"
	case console.Interactive():
		password, err = console.AskPassword(fmt.Sprintf("Password of %s:", name))
	default:
		err = fmt.Errorf("no password for %q: set %s, or use %s", name, s.Variable, s.Flag)
	}
	return url.UserPassword(name, password), err
}

// credentials ranks --user above a URL's user, and that above a node's first administrator.
func (l *Login) credentials(user *url.Userinfo) (*url.Userinfo, error) {
	secret := Secret{File: l.PasswordFile, Flag: "--password-file", Variable: "ROOST_PASSWORD"}
	first := os.Getenv("ROOST_DEFAULT_USER")
	if name := cmp.Or(l.User, user.Username(), first); name != user.Username() {
		user = url.User(name)
	}
	if first != "" && user.Username() == first && os.Getenv(secret.Variable) == "" && os.Getenv("ROOST_DEFAULT_PASS") != "" {
		secret.Variable = "ROOST_DEFAULT_PASS"
	}
	return secret.Complete(user)
}
