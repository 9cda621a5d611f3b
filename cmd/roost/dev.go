package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"
)

const (
	maxDevNodes     = 9
	devStartTimeout = 2 * time.Minute
)

type devCommand struct {
	Nodes       int    `default:"3" help:"How many nodes to run."`
	DataDir     string `placeholder:"DIR" type:"path" default:"${state}" help:"The cluster keeps its data in dev-NODES under this directory. Default: ${default}."`
	AMQPPort    int    `name:"amqp-port" default:"5672" help:"The first node's AMQP port. The others follow it."`
	HTTPPort    int    `name:"http-port" default:"15672" help:"The first node's HTTP port. The others follow it."`
	ClusterPort int    `default:"25672" help:"The first node's cluster port. Each node takes two."`
}

func (d *devCommand) Validate() error {
	if d.Nodes < 1 || d.Nodes > maxDevNodes {
		return fmt.Errorf("--nodes: want 1 to %d", maxDevNodes)
	}
	return nil
}

func (d *devCommand) Run() error {
	if err := d.checkPorts(); err != nil {
		return err
	}
	// Each size has its own directory: a cluster cannot restart with most of its members missing.
	dir := filepath.Join(d.DataDir, fmt.Sprintf("dev-%d", d.Nodes))
	nodes, err := d.plan(dir)
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	exits := make(chan *devNode, len(nodes))
	for _, node := range nodes {
		if err := node.start(ctx); err != nil {
			return err
		}
		running.Go(func() {
			node.wait()
			exits <- node
		})
	}
	fmt.Printf("Starting %d node(s). Data and logs are in %s\n", len(nodes), dir)
	if err := awaitReady(ctx, nodes, exits); err != nil || ctx.Err() != nil {
		return err
	}
	printURLs(nodes)

	for range nodes {
		node := <-exits
		if ctx.Err() != nil {
			fmt.Println("Stopping.")
			return nil
		}
		fmt.Printf("%s has stopped (%s). To bring it back:\n  %s\n", node.name, node.process.ProcessState, node.commandLine())
	}
	return errors.New("every node has stopped")
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// checkPorts makes sure that a broker which is already running is not taken for one of ours.
func (d *devCommand) checkPorts() error {
	for _, ports := range []struct {
		flag         string
		first, count int
	}{{"--amqp-port", d.AMQPPort, d.Nodes}, {"--http-port", d.HTTPPort, d.Nodes}, {"--cluster-port", d.ClusterPort, 2 * d.Nodes}} {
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

func (d *devCommand) plan(dir string) ([]*devNode, error) {
	secret, err := devSecret(dir)
	if err != nil {
		return nil, err
	}
	join := make([]string, d.Nodes)
	for i := range join {
		join[i] = loopback(d.ClusterPort + 2*i)
	}
	nodes := make([]*devNode, d.Nodes)
	for i := range nodes {
		name := fmt.Sprintf("n%d", i+1)
		home := filepath.Join(dir, name)
		nodes[i] = &devNode{name: name, dir: home, settings: map[string]any{
			"node-name":        name,
			"data-dir":         filepath.Join(home, "data"),
			"amqp-addr":        loopback(d.AMQPPort + i),
			"http-addr":        loopback(d.HTTPPort + i),
			"cluster-addr":     join[i],
			"advertise-addr":   join[i],
			"join":             join,
			"bootstrap-expect": d.Nodes,
			"cluster-secret":   secret,
		}}
	}
	return nodes, nil
}

// devSecret returns the cluster's secret, which is made at its first start.
func devSecret(dir string) (string, error) {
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

func awaitReady(ctx context.Context, nodes []*devNode, exits <-chan *devNode) error {
	deadline, poll := time.After(devStartTimeout), time.Tick(50*time.Millisecond)
	for len(nodes) > 0 {
		select {
		case node := <-exits:
			if ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("%s did not start: %s (see %s)", node.name, node.lastLogLine(), node.logFile())
		case <-deadline:
			return fmt.Errorf("%s is not ready after %v (see %s)", nodes[0].name, devStartTimeout, nodes[0].logFile())
		case <-poll:
			for len(nodes) > 0 && nodes[0].ready() {
				nodes = nodes[1:]
			}
		}
	}
	return nil
}

func printURLs(nodes []*devNode) {
	login := "guest:guest"
	if user := os.Getenv("ROOST_DEFAULT_USER"); user != "" {
		login = user + ":PASSWORD"
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tAMQP\tHTTP\tPID")
	for _, node := range nodes {
		fmt.Fprintf(table, "%s\tamqp://%s@%s/\thttp://%s/\t%d\n",
			node.name, login, node.settings["amqp-addr"], node.settings["http-addr"], node.process.Process.Pid)
	}
	fmt.Fprintln(table, "\nThe cluster is ready. Press Ctrl-C to stop it.")
	_ = table.Flush()
}
