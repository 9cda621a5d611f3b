package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/roostmq/roost/cluster/catalog"
)

const (
	defaultReplicas       = 3
	defaultFailureTimeout = 2 * time.Second
	minFailureTimeout     = 200 * time.Millisecond
	minSecretBytes        = 16
	maxNameBytes          = 255
)

// Config describes one node.
type Config struct {
	// Name is unique in the cluster. A new node that takes the name of an
	// unreachable member replaces that member.
	Name string
	// Zone steers placement: a group's replicas are spread over zones.
	Zone    string
	DataDir string
	// FS is the file system; nil means the operating system's.
	FS vfs.FS
	// ClusterAddr is where gossip listens. Links use the next port.
	ClusterAddr string
	// AdvertiseAddr is ClusterAddr as other nodes reach it: a host, or a host
	// and port. Empty means ClusterAddr.
	AdvertiseAddr string
	// Join lists the cluster addresses of other nodes. It may include this one.
	Join []string
	// BootstrapExpect is the number of nodes that found a new cluster. With
	// zero, a node founds one alone unless Join is set.
	BootstrapExpect int
	// Replicas is the number of copies of each group; zero means three.
	Replicas int
	// Secret authenticates and encrypts gossip and links. Without it the node
	// opens no cluster port.
	Secret string
	// FailureTimeout is how long a node may be silent before it is fenced;
	// zero means two seconds.
	FailureTimeout time.Duration
	// MemoryLimit and DiskFreeLimit are the alarms' thresholds in bytes; zero
	// turns an alarm off.
	MemoryLimit   int64
	DiskFreeLimit int64
	// Seed is written to a new cluster's catalog before any node is ready.
	Seed []catalog.Command
	// Version is shown in Status.
	Version    string
	Logger     *slog.Logger
	Registerer prometheus.Registerer
	// Dial opens the TCP connections of links; nil means net.Dialer. Tests
	// partition a cluster with it.
	Dial func(ctx context.Context, addr string) (net.Conn, error)

	// SegmentBytes lets tests truncate logs, and so need snapshots, with little data.
	SegmentBytes int64
}

// complete fills in defaults and refuses what cannot work.
func (c *Config) complete() error {
	if c.FS == nil {
		c.FS = vfs.Default
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Replicas == 0 {
		c.Replicas = defaultReplicas
	}
	if c.FailureTimeout == 0 {
		c.FailureTimeout = defaultFailureTimeout
	}
	switch {
	case c.Name == "" || len(c.Name) > maxNameBytes:
		return fmt.Errorf("the node name must be 1 to %d bytes long", maxNameBytes)
	case c.DataDir == "":
		return errors.New("the data directory is not set")
	case c.Replicas < 1:
		return errors.New("replicas must be at least 1")
	case c.BootstrapExpect < 0:
		return errors.New("bootstrap-expect must not be negative")
	case c.FailureTimeout < minFailureTimeout:
		return fmt.Errorf("the failure timeout must be at least %s", minFailureTimeout)
	case c.Secret == "" && (len(c.Join) > 0 || c.BootstrapExpect > 1):
		return errors.New("a cluster needs a secret: set ROOST_CLUSTER_SECRET to the same value on every node")
	case c.Secret != "" && len(c.Secret) < minSecretBytes:
		return fmt.Errorf("the cluster secret must be at least %d bytes long", minSecretBytes)
	case c.Secret != "" && c.ClusterAddr == "":
		return errors.New("the cluster address is not set")
	case len(c.Zone) > maxNameBytes:
		return fmt.Errorf("the zone must be at most %d bytes long", maxNameBytes)
	}
	first := []catalog.Command{catalog.PutNode{ID: 1, Name: c.Name}, catalog.Seed{Commands: c.Seed}}
	if _, err := new(catalog.View).Check(catalog.Batch{Commands: first}); err != nil {
		return err
	}
	return nil
}

// founders is how many nodes must meet to found a cluster; zero if this node
// only ever joins one.
func (c *Config) founders() int {
	if c.BootstrapExpect == 0 && len(c.Join) == 0 {
		return 1
	}
	return c.BootstrapExpect
}

// leaseTime is how long an answered ping counts toward the lease, and how long
// a link may be silent. The rest of the failure timeout is the safety margin.
func (c *Config) leaseTime() time.Duration { return c.FailureTimeout * 3 / 4 }

// patience is how long a node that is in touch may make no progress with the
// catalog or its disk. It is long, so that a slow disk ends no session.
func (c *Config) patience() time.Duration { return max(5*c.FailureTimeout, 5*time.Second) }
