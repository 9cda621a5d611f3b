package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

var client = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Ready reports why the node cannot serve, or nil if /readyz answers 200.
func (n *Node) Ready() error {
	request, err := http.NewRequest(http.MethodGet, "http://"+n.HTTPAddr+"/readyz", nil)
	if err != nil {
		return err
	}
	return exchange(request, nil)
}

// AwaitReady polls Ready.
func (n *Node) AwaitReady() error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		err := n.Ready()
		switch {
		case err == nil:
			return nil
		case !n.Running():
			return fmt.Errorf("%s exited before it was ready", n.Name)
		case time.Now().After(deadline):
			return fmt.Errorf("%s is not ready after %v: %w", n.Name, Patience, err)
		}
	}
}

// API calls the HTTP API as guest. The path starts after /api. The request and reply are JSON; either may be nil.
func (n *Node) API(method, path string, request, reply any) error {
	var body io.Reader
	if request != nil {
		encoded, err := json.Marshal(request)
		if err != nil {
			return err
		}
		body = bytes.NewReader(encoded)
	}
	r, err := http.NewRequest(method, "http://"+n.HTTPAddr+"/api"+path, body)
	if err != nil {
		return err
	}
	r.SetBasicAuth("guest", "guest")
	r.Header.Set("Content-Type", "application/json")
	return exchange(r, reply)
}

func exchange(request *http.Request, reply any) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s: %s: %s", request.Method, request.URL, response.Status, bytes.TrimSpace(body))
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(body, reply)
}

// Placement says where a queue is, by node name.
type Placement struct {
	Leader  string   `json:"leader"`
	Members []string `json:"members"`
}

// Placement asks the node where a queue is.
func (n *Node) Placement(vhost, queue string) (p Placement, err error) {
	err = n.API(http.MethodGet, "/queues/"+url.PathEscape(vhost)+"/"+url.PathEscape(queue), nil, &p)
	return p, err
}

// Leader waits until a running node says that it leads a queue of the vhost "/", and returns that node.
// A frozen node delays the answer: ask the others with [Node.Placement].
func (c *Cluster) Leader(queue string) (*Node, error) {
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		var errs []error
		for _, n := range c.Nodes {
			if !n.Running() {
				continue
			}
			p, err := n.Placement("/", queue)
			if err == nil && p.Leader == n.Name {
				return n, nil
			}
			errs = append(errs, err)
		}
		if time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("no node leads %s after %v", queue, Patience), errors.Join(errs...))
		}
	}
}
