package remote

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/roostmq/roost/cmd/roost/console"
)

const (
	dialTimeout = 5 * time.Second
	// These are a little longer than the node's own limits, so that its error arrives first.
	requestTimeout = 35 * time.Second
	// LongTimeout is for importing and exporting definitions.
	LongTimeout = 5*time.Minute + 5*time.Second
)

// Client calls one node, from one goroutine.
type Client struct {
	// Timeout bounds each request.
	Timeout time.Duration
	// Quiet leaves out the warning that an answer lacks a node's figures, which is otherwise given once.
	Quiet bool

	login     Login
	base      *url.URL
	user      *url.Userinfo // Nil until it is needed, so that nobody is asked for nothing.
	tls       *tls.Config
	transport *http.Transport
}

// Client checks the flags. It does not connect.
func (l *Login) Client() (*Client, error) {
	base, err := l.url()
	if err != nil {
		return nil, err
	}
	config, err := l.tls()
	if err != nil {
		return nil, err
	}
	return &Client{Timeout: requestTimeout, login: *l, base: base, tls: config, transport: &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		DialContext:     (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig: config.Clone(),
	}}, nil
}

// Route is a path under /api, as plain names, and a query.
type Route struct {
	Names []string
	Query url.Values
}

// Path returns a route with no query.
func Path(names ...string) Route { return Route{Names: names, Query: url.Values{}} }

func (r Route) encode() (string, error) {
	if slices.Contains(r.Names, "") {
		return "", errors.New("a name must not be empty") // The path would mean something else.
	}
	path := "/api"
	for _, name := range r.Names {
		if strings.Trim(name, ".") == "" {
			path += "/" + strings.Repeat("%2E", len(name))
		} else {
			path += "/" + url.PathEscape(name)
		}
	}
	if len(r.Query) > 0 {
		path += "?" + r.Query.Encode()
	}
	return path, nil
}

// Get decodes an answer into each of replies.
func (c *Client) Get(route Route, replies ...any) error {
	return c.Do(http.MethodGet, route, nil, replies...)
}

// Do sends a body, as it is if it is a []byte and otherwise as JSON, and decodes any answer into each of replies.
func (c *Client) Do(method string, route Route, body any, replies ...any) error {
	path, err := route.encode()
	if err != nil {
		return err
	}
	content, verbatim := body.([]byte)
	if !verbatim && body != nil {
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	if c.user == nil {
		if c.user, err = c.login.credentials(c.base.User); err != nil {
			return err
		}
	}
	answer, err := c.exchange(method, path, content)
	if err != nil || len(answer) == 0 {
		return err
	}
	for _, reply := range replies {
		if err := json.Unmarshal(answer, reply); err != nil {
			return fmt.Errorf("%s does not answer as Roost does: %w; check --url", c.address(), err)
		}
	}
	return nil
}

// Ready asks /readyz, with no login.
func (c *Client) Ready() error {
	_, err := c.exchange(http.MethodGet, "/readyz", nil)
	return err
}

func (c *Client) address() string {
	return c.base.Scheme + "://" + c.base.Host + strings.TrimRight(c.base.EscapedPath(), "/")
}

func (c *Client) exchange(method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(method, c.address()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.user != nil {
		password, _ := c.user.Password()
		request.SetBasicAuth(c.user.Username(), password)
	}
	// A redirect would turn a change into a GET, which would seem to succeed.
	client := http.Client{Transport: c.transport, Timeout: c.Timeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if response.StatusCode/100 != 2 {
		return nil, c.refusal(response, answer)
	}
	if missing, _ := url.PathUnescape(response.Header.Get("Roost-Missing-Nodes")); missing != "" && !c.Quiet {
		c.Quiet = true
		console.Note("warning: no answer from %s, so some figures are missing", missing)
	}
	return answer, nil
}
