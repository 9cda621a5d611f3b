package main

import (
	"context"

	"github.com/roostmq/roost/test/rig"
)

type roostProcesses struct{ *rig.Cluster }

func (c *cluster) prepareRoost(s shape) error {
	options := rig.Options{Nodes: s.nodes, Dir: c.home}
	if s.env != "" {
		options.Env = []string{s.env}
	}
	nodes, err := rig.Prepare(options)
	if err != nil {
		return err
	}
	if s.tls {
		c.tlsAddr = nodes.Ports.Next()
		nodes.Nodes[0].Flags = []string{"--amqps-addr", c.tlsAddr, "--tls-cert", c.certificateFile(), "--tls-key", c.certificateFile()}
	}
	for _, n := range nodes.Nodes {
		c.members = append(c.members, member{
			name: n.Name, dataDir: n.DataDir, amqpAddr: n.AMQPAddr, httpAddr: n.HTTPAddr, metricsAddr: n.HTTPAddr,
		})
	}
	c.processes = roostProcesses{nodes}
	return nil
}

func (r roostProcesses) pids() (pids []int) {
	for _, n := range r.Nodes {
		pids = append(pids, n.PID())
	}
	return pids
}

func (r roostProcesses) kill(_ context.Context, nodes ...int) error {
	if len(nodes) == len(r.Nodes) {
		r.KillAll()
	}
	for _, node := range nodes {
		r.Nodes[node].Kill()
	}
	return nil
}

func (r roostProcesses) terminate(_ context.Context, node int) error { return r.Nodes[node].Stop() }
func (r roostProcesses) revive(context.Context) error                { return r.StartAll() }
func (r roostProcesses) crashes() error                              { return r.Crashes() }
func (r roostProcesses) logs() string                                { return r.Logs() }
func (r roostProcesses) stop() error                                 { return r.Close() }
