package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Patience bounds the wait for a node to become ready or to exit.
const Patience = 60 * time.Second

// MaxNodes is the size of the largest cluster.
const MaxNodes = 5

// Options describe a cluster. The zero value is three nodes with default settings.
type Options struct {
	Nodes int
	// Flags and Env (as NAME=value) go to every node. ROOST_* variables of this process do not.
	Flags, Env []string
	// Dir is where the cluster makes its own directory. The default is the system's place for temporary files.
	Dir string
}

// Cluster is a set of nodes named n0, n1 and so on.
type Cluster struct {
	Nodes []*Node
	// Dir holds a directory for each node, and goes at Close.
	Dir string
	// Ports has room for further listeners.
	Ports *Ports

	guard *guard
}

// Start starts a cluster and waits until every node is ready.
func Start(options Options) (*Cluster, error) {
	c, err := Prepare(options)
	if err != nil {
		return nil, err
	}
	if err := c.StartAll(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, c.Logs()), c.Close())
	}
	return c, nil
}

// Prepare gives a cluster its ports and directories, and starts nothing.
func Prepare(options Options) (*Cluster, error) {
	size := options.Nodes
	if size == 0 {
		size = 3
	}
	if size < 1 || size > MaxNodes {
		return nil, fmt.Errorf("a cluster has 1 to %d nodes, not %d", MaxNodes, size)
	}
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	c := &Cluster{}
	if c.Ports, err = ReservePorts(); err != nil {
		return nil, err
	}
	if c.Dir, err = os.MkdirTemp(options.Dir, "roost-cluster-"); err != nil {
		return nil, errors.Join(err, c.Ports.Close())
	}
	// The pause lets the nodes' own guards end them first.
	if c.guard, err = atExit("sh", "-c", `sleep 1; rm -rf "$0"`, c.Dir); err != nil {
		return nil, errors.Join(err, c.Ports.Close(), os.Remove(c.Dir))
	}

	secret := "ROOST_CLUSTER_SECRET=" + rand.Text() + rand.Text()
	var join []string
	for i := range size {
		name := "n" + strconv.Itoa(i)
		n := &Node{
			Index: i, Name: name, Binary: binary,
			AMQPAddr: c.Ports.Next(), HTTPAddr: c.Ports.Next(), ClusterAddr: c.Ports.Next(),
			DataDir: filepath.Join(c.Dir, name), LogFile: filepath.Join(c.Dir, name+".log"),
			Flags: slices.Clone(options.Flags), Env: append([]string{secret}, options.Env...),
		}
		c.Ports.Next() // Roost also uses the port after its cluster address.
		c.Nodes, join = append(c.Nodes, n), append(join, n.ClusterAddr)
	}
	if size > 1 {
		for _, n := range c.Nodes {
			n.JoinFlags = []string{"--join", strings.Join(join, ","), "--bootstrap-expect", strconv.Itoa(size)}
		}
	}
	return c, nil
}

// StartAll starts every node that is not running, and waits until all are ready.
func (c *Cluster) StartAll() error {
	for _, n := range c.Nodes {
		if !n.Running() {
			if err := n.Launch(); err != nil {
				return err
			}
		}
	}
	for _, n := range c.Nodes {
		if err := n.AwaitReady(); err != nil {
			return err
		}
	}
	return nil
}

// KillAll sends SIGKILL to every node at once, and waits until they are gone.
func (c *Cluster) KillAll() { Kill(c.Nodes...) }

// Kill is KillAll for some nodes.
func Kill(nodes ...*Node) {
	for _, n := range nodes {
		n.sendKill()
	}
	for _, n := range nodes {
		n.Kill()
	}
}

// URLs returns the nodes' AMQP URLs.
func (c *Cluster) URLs() []string {
	var urls []string
	for _, n := range c.Nodes {
		urls = append(urls, n.URL())
	}
	return urls
}

// Logs returns the end of each node's log.
func (c *Cluster) Logs() string {
	const shown = 60
	var b strings.Builder
	for _, n := range c.Nodes {
		lines := slices.Collect(strings.Lines(n.Log()))
		first := max(0, len(lines)-shown)
		// The cause of a crash comes before its stack traces.
		if at := slices.IndexFunc(lines, crashLine.MatchString); at >= 0 {
			first = max(0, at-shown/4)
		}
		fmt.Fprintf(&b, "--- log of %s, from line %d of %d\n%s", n.Name, first+1, len(lines),
			strings.Join(lines[first:min(first+shown, len(lines))], ""))
	}
	return b.String()
}

// Crashes reports the nodes that have panicked or raced, or have exited without being told to.
func (c *Cluster) Crashes() error {
	var errs []error
	for _, n := range c.Nodes {
		errs = append(errs, n.crash())
	}
	return errors.Join(errs...)
}

// Close kills the nodes and deletes their data.
func (c *Cluster) Close() error {
	c.KillAll()
	err := errors.Join(os.RemoveAll(c.Dir), c.Ports.Close())
	c.guard.dismiss()
	return err
}
