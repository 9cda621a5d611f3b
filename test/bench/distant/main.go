//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/roostmq/roost/test/load/generator"
	"github.com/roostmq/roost/test/rig"
)

const (
	nodes = 3
	// user is also the password. guest would be refused, since the clients are not on loopback.
	user = "bench"
)

var (
	binary    = flag.String("roost", "roost", "the broker's `binary`")
	parent    = flag.String("dir", "", "`directory` for the nodes' data")
	publisher = flag.Int("publisher", 0, "the publisher's `node`; node 0 leads")
	consumer  = flag.Int("consumer", 0, "the consumer's `node`")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var loads []generator.Config
	if err := json.NewDecoder(os.Stdin).Decode(&loads); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(*parent, "distant-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := prepare(dir)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, c.Crashes()); err != nil {
			err = fmt.Errorf("%w\n%s", err, c.Logs())
		}
		c.KillAll()
	}()
	if err := c.StartAll(); err != nil {
		return err
	}

	rtt, err := measureRoundTrip(farIP(0) + ":15672")
	if err != nil {
		return err
	}
	results := map[string]generator.Figures{"network": {"rtt_us": float64(rtt.Microseconds())}}
	for _, load := range loads {
		if results[load.Name], err = measure(ctx, c, load); err != nil {
			return fmt.Errorf("%s: %w", load.Name, err)
		}
	}
	return json.NewEncoder(os.Stdout).Encode(results)
}

// prepare makes the network, and for each node a script that starts it in its namespace.
func prepare(dir string) (*rig.Cluster, error) {
	pids, err := newNetwork()
	if err != nil {
		return nil, err
	}
	env := []string{
		"BINARY=" + *binary, "ROOST_CLUSTER_SECRET=" + rand.Text(), "ROOST_DEFAULT_USER=" + user, "ROOST_DEFAULT_PASS=" + user,
		"ROOST_JOIN=" + farIP(0) + ":25672," + farIP(1) + ":25672," + farIP(2) + ":25672", "ROOST_BOOTSTRAP_EXPECT=" + strconv.Itoa(nodes),
	}
	c := &rig.Cluster{}
	for i, pid := range pids {
		name := "n" + strconv.Itoa(i)
		home := filepath.Join(dir, name)
		if err := os.WriteFile(home+".sh", fmt.Appendf(nil, "#!/bin/sh\nexec nsenter --net --target %d \"$BINARY\" \"$@\"\n", pid), 0o700); err != nil {
			return nil, err
		}
		c.Nodes = append(c.Nodes, &rig.Node{
			Index: i, Name: name, Binary: home + ".sh", DataDir: home, LogFile: home + ".log", Env: env,
			AMQPAddr: nearIP(i) + ":5672", HTTPAddr: nearIP(i) + ":15672", ClusterAddr: farIP(i) + ":25672",
			Flags: []string{"--http-addr", ":15672"}, // The round trip is measured against this port.
		})
	}
	return c, nil
}

func measure(ctx context.Context, c *rig.Cluster, load generator.Config) (generator.Figures, error) {
	// With Away, the generator declares on the first URL, publishes on the second and consumes on the third.
	load.Away, load.URLs, load.PIDs = true, nil, nil
	for _, node := range []int{0, *publisher, *consumer} {
		load.URLs = append(load.URLs, "amqp://"+user+":"+user+"@"+c.Nodes[node].AMQPAddr+"/")
	}
	running, err := generator.Start(ctx, load)
	if err != nil {
		return nil, err
	}
	defer running.Stop()
	if err := running.WarmUp(); err != nil {
		return nil, err
	}
	figures, err := running.Window(running.For(load.Length))
	if err != nil {
		return nil, err
	}
	return figures, errors.Join(checkLeader(c.Nodes[0], load.Queue(0)), running.Finish(ctx))
}

// checkLeader keeps a figure from being filed under the wrong placement.
func checkLeader(n *rig.Node, queue string) error {
	client := http.Client{Timeout: 10 * time.Second}
	response, err := client.Get("http://" + user + ":" + user + "@" + n.HTTPAddr + "/api/queues/%2F/" + queue)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var placement rig.Placement
	if err := json.NewDecoder(response.Body).Decode(&placement); err != nil {
		return err
	}
	if placement.Leader != n.Name || len(placement.Members) != nodes {
		return fmt.Errorf("%s has the leader %q and the members %q", queue, placement.Leader, placement.Members)
	}
	return nil
}
