package main

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"
)

// serveCommand holds every setting of a node. docs/configuration.md lists them.
type serveCommand struct {
	Config   string `group:"Node" placeholder:"FILE" predictor:"file" help:"TOML file of settings. Flags and variables override it."`
	NodeName string `group:"Node" placeholder:"NAME" help:"Name, unique in the cluster. Default: the host's name at first start."`
	DataDir  string `group:"Node" placeholder:"DIR" type:"path" predictor:"dir" default:"${state}/data" help:"Where the node keeps its data. Default: ${default}."`

	Definitions string `group:"Node" placeholder:"FILE" predictor:"file" help:"Definitions in RabbitMQ's JSON form, to import at each start."`

	AMQPAddr    listenAddr `group:"Clients" name:"amqp-addr" env:"ROOST_AMQP_ADDR" default:"127.0.0.1:5672" help:"AMQP listener, or off."`
	HTTPAddr    listenAddr `group:"Clients" name:"http-addr" env:"ROOST_HTTP_ADDR" default:"127.0.0.1:15672" help:"HTTP listener, or off."`
	DefaultUser string     `group:"Clients" placeholder:"NAME" help:"First administrator of a new cluster, in place of guest."`
	DefaultPass string     `group:"Clients" placeholder:"PASSWORD" help:"That user's password. Prefer the variable or the file."`

	ProxyProtocolFrom []network `group:"Clients" placeholder:"IP|CIDR" help:"Proxies whose connections start with a PROXY protocol header."`

	TLS tlsSettings `group:"TLS" embed:""`

	ClusterAddr     string        `group:"Cluster" default:"127.0.0.1:25672" help:"Listener for other nodes. The next port is used too."`
	AdvertiseAddr   string        `group:"Cluster" placeholder:"HOST[:PORT]" help:"The cluster address as other nodes reach it."`
	Join            []string      `group:"Cluster" placeholder:"HOST:PORT" help:"Cluster addresses of other nodes. It may include this one."`
	BootstrapExpect int           `group:"Cluster" placeholder:"N" help:"How many nodes found a new cluster together."`
	ClusterSecret   string        `group:"Cluster" placeholder:"SECRET" help:"Secret that all nodes share. Prefer the variable or the file."`
	Replicas        int           `group:"Cluster" default:"3" help:"Copies of each queue."`
	Zone            string        `group:"Cluster" placeholder:"NAME" help:"Rack or availability zone. Replicas are spread over zones."`
	FailureTimeout  time.Duration `group:"Cluster" default:"2s" help:"How long a node may be silent before the others go on without it."`

	ConsumerTimeout time.Duration `group:"Limits" default:"30m" help:"How long a consumer may hold a delivery. 0 is no limit."`
	MemoryLimit     memoryLimit   `group:"Limits" default:"60%" help:"Memory at which publishers are blocked: a size such as 512MiB, or a share of the machine or cgroup."`
	DiskFreeLimit   byteSize      `group:"Limits" default:"1GiB" help:"Free disk space below which publishers are blocked. 0 is no limit."`

	LogLevel  string     `group:"Diagnostics" default:"info" enum:"debug,info,warn,error" help:"One of ${enum}."`
	LogFormat string     `group:"Diagnostics" default:"text" enum:"text,json" help:"One of ${enum}."`
	DebugAddr listenAddr `group:"Diagnostics" default:"off" help:"Loopback listener for Go's profiler, or off."`

	// Supervised stops the node when standard input closes. That is how the
	// nodes of roost dev learn that it has gone, even if it was killed.
	Supervised bool `hidden:"" env:"-"`
}

// BeforeResolve is kong's hook for adding a source of values.
func (s *serveCommand) BeforeResolve(ctx *kong.Context) error { return useConfigFile(ctx) }

// Validate is kong's hook for checks that a value's type does not make. The
// rules for forming a cluster belong to package cluster.
func (s *serveCommand) Validate() error {
	for i, addr := range s.Join {
		s.Join[i] = strings.TrimSpace(addr)
		if err := checkHostPort(s.Join[i]); err != nil {
			return fmt.Errorf("--join: %w", err)
		}
	}
	if err := checkHostPort(s.ClusterAddr); err != nil {
		return fmt.Errorf("--cluster-addr: %w", err)
	}
	debugAddr, _ := netip.ParseAddrPort(string(s.DebugAddr))
	switch {
	case len(s.NodeName) > 255 || strings.ContainsFunc(s.NodeName, unicode.IsControl):
		return errors.New("--node-name: want at most 255 bytes, and no control characters")
	case s.DataDir == "":
		return errors.New("--data-dir: must not be empty")
	case s.AMQPAddr == "" && s.TLS.AMQPAddr == "":
		return errors.New("--amqp-addr: can be off only if --amqps-addr is set")
	case (s.DefaultUser == "") != (s.DefaultPass == ""):
		return errors.New("--default-user and --default-pass (ROOST_DEFAULT_USER, ROOST_DEFAULT_PASS): set both or neither")
	case s.BootstrapExpect < 0:
		return errors.New("--bootstrap-expect: must not be negative")
	case s.Replicas < 1:
		return errors.New("--replicas: must be at least 1")
	case s.FailureTimeout < 200*time.Millisecond:
		return errors.New("--failure-timeout: must be at least 200ms")
	case s.ConsumerTimeout != 0 && s.ConsumerTimeout < time.Millisecond:
		return errors.New("--consumer-timeout: must be 0, or at least 1ms")
	case s.DebugAddr != "" && !debugAddr.Addr().IsLoopback():
		return errors.New("--debug-addr: the profiler has no login, so it needs a loopback address such as 127.0.0.1:6060")
	}
	return s.TLS.check()
}
