package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const startTimeout = 2 * time.Minute

// Layout is a cluster's size and ports.
type Layout struct {
	Nodes       int `default:"3" help:"How many nodes to run."`
	AMQPPort    int `name:"amqp-port" default:"5672" help:"The first node's AMQP port. The others follow it."`
	HTTPPort    int `name:"http-port" default:"15672" help:"The first node's HTTP port. The others follow it."`
	ClusterPort int `default:"25672" help:"The first node's cluster port. Each node takes two."`
}

// Cluster is a set of running nodes, named n1, n2 and so on.
type Cluster struct {
	Nodes []*Node

	exits   chan *Node
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start runs the nodes, with their data under dir and with env as their
// variables, and waits until all are ready. They stop when ctx ends.
func Start(ctx context.Context, layout Layout, dir string, env []string) (*Cluster, error) {
	if err := layout.CheckPorts(); err != nil {
		return nil, err
	}
	nodes, err := layout.plan(dir, env)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Nodes: nodes, exits: make(chan *Node, len(nodes))}
	ctx, c.cancel = context.WithCancel(ctx)
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends the nodes, and waits for them.
func (c *Cluster) Stop() {
	c.cancel()
	c.running.Wait()
}

func (c *Cluster) start(ctx context.Context) error {
	for _, node := range c.Nodes {
		if err := node.start(ctx); err != nil {
			return err
		}
		c.running.Go(func() {
			node.wait()
			c.exits <- node
		})
	}
	deadline, poll := time.After(startTimeout), time.Tick(50*time.Millisecond)
	for waiting := c.Nodes; len(waiting) > 0; {
		select {
		case node := <-c.exits:
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fmt.Errorf("%s did not start: %s (see %s)", node.Name, node.lastLogLine(), node.logFile())
		case <-deadline:
			return fmt.Errorf("%s is not ready after %v (see %s)", waiting[0].Name, startTimeout, waiting[0].logFile())
		case <-poll:
			for len(waiting) > 0 && waiting[0].ready() {
				waiting = waiting[1:]
			}
		}
	}
	return nil
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// CheckPorts makes sure that a broker which is already running is not taken for one of ours.
func (l Layout) CheckPorts() error {
	for _, ports := range []struct {
		flag         string
		first, count int
	}{{"--amqp-port", l.AMQPPort, l.Nodes}, {"--http-port", l.HTTPPort, l.Nodes}, {"--cluster-port", l.ClusterPort, 2 * l.Nodes}} {
		if ports.first < 1 {
			return fmt.Errorf("%s: %d is not a port", ports.flag, ports.first)
		}
		for i := range ports.count {
			listener, err := net.Listen("tcp", loopback(ports.first+i))
			if err != nil {
				return fmt.Errorf("%w; choose other ports with %s", err, ports.flag)
			}
			defer listener.Close()
		}
	}
	return nil
}

func (l Layout) plan(dir string, env []string) ([]*Node, error) {
	secret, err := secretIn(dir)
	if err != nil {
		return nil, err
	}
	join := make([]string, l.Nodes)
	for i := range join {
		join[i] = loopback(l.ClusterPort + 2*i)
	}
	nodes := make([]*Node, l.Nodes)
	for i := range nodes {
		name := fmt.Sprintf("n%d", i+1)
		home := filepath.Join(dir, name)
		nodes[i] = &Node{Name: name, dir: home, env: env, settings: map[string]any{
			"node-name":        name,
			"data-dir":         filepath.Join(home, "data"),
			"amqp-addr":        loopback(l.AMQPPort + i),
			"http-addr":        loopback(l.HTTPPort + i),
			"cluster-addr":     join[i],
			"advertise-addr":   join[i],
			"join":             join,
			"bootstrap-expect": l.Nodes,
			"cluster-secret":   secret,
		}}
	}
	return nodes, nil
}

// secretIn returns the cluster's secret, which is made at its first start.
func secretIn(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "secret")
	secret, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(secret) == 0) {
		secret = []byte(rand.Text() + rand.Text())
		err = os.WriteFile(path, secret, 0o600)
	}
	return string(secret), err
}
