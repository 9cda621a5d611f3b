package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/roostmq/roost/test/load/generator"
)

type figures = generator.Figures

// benchCase is one thing measured.
type benchCase struct {
	suite, name string
	shape       shape
	alone       bool // It needs a new cluster for each run, and spoils it.
	peer        peerPart
	deadline    time.Duration // Beyond the measured times. The default is three minutes.
	goals       []goal        // The figures for the table. The JSON file has the others too.
	run         func(context.Context, *trial) (figures, error)
}

// peerPart says when RabbitMQ runs a case.
type peerPart int

const (
	always peerPart = iota
	ifLong
	never
)

// shape is a kind of cluster. Cases of equal shape share one.
type shape struct {
	nodes   int
	tls     bool   // One node only.
	env     string // A setting for Roost, as NAME=value.
	purpose string // Keeps apart cases that would disturb others.
}

var (
	threeNodes = shape{nodes: 3}
	// crowded clusters keep the queues that their cases declare.
	crowded = shape{nodes: 3, purpose: "many queues"}
)

// goal is what one of Roost's figures must meet.
type goal struct {
	figure string
	kind   goalKind
	bound  float64
}

type goalKind int

const (
	shown       goalKind = iota // No goal.
	timesBetter                 // Than RabbitMQ.
	atMost
	atLeast
)

func show(figure string) goal { return goal{figure: figure} }

func (g goal) String() string {
	return []string{"", fmt.Sprintf("%gx", g.bound), fmt.Sprintf("<= %g", g.bound), fmt.Sprintf(">= %g", g.bound)}[g.kind]
}

// trial is one run of a case on one cluster.
type trial struct {
	options
	*cluster
	name string // Unique in the cluster, for what the case declares.
}

// scaled applies -scale to a number of things.
func (t *trial) scaled(n int) int { return max(1, int(math.Round(float64(n)*t.scale))) }

// load is the generator's default load, aimed at the cluster.
func (t *trial) load() generator.Config {
	c := generator.Defaults()
	c.Name, c.Type, c.Warmup, c.Length = t.name, t.queueType(), t.warmup, t.length
	c.URLs, c.PIDs = t.urls(), t.pids()
	return c
}

func allCases() ([]*benchCase, error) {
	core, err := workloads(coreWorkloads)
	if err != nil {
		return nil, err
	}
	wide, err := workloads(wideWorkloads)
	if err != nil {
		return nil, err
	}
	var all []*benchCase
	for _, suite := range []struct {
		name  string
		cases []*benchCase
	}{
		{"core", core},
		{"protocol", protocolCases()},
		{"dispatch", dispatchCases()},
		{"backlog", backlogCases()},
		{"cluster", append(failoverCases(), crowdCases()...)},
		{"distant", distantCases()},
		{"admin", adminCases()},
		{"wide", append(wide, coldDrainCase(), soakCase())},
	} {
		for _, c := range suite.cases {
			c.suite, c.deadline = suite.name, cmp.Or(c.deadline, 3*time.Minute)
			all = append(all, c)
		}
	}
	return all, nil
}

// choose returns the cases that the names select, in their usual order.
func choose(names []string) ([]*benchCase, error) {
	all, err := allCases()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, "-") {
			return nil, fmt.Errorf("put %s before the names of suites and cases", name)
		}
		if !slices.ContainsFunc(all, func(c *benchCase) bool { return c.answersTo(name) }) {
			return nil, fmt.Errorf("no suite or case is called %q: see -list", name)
		}
	}
	return slices.DeleteFunc(all, func(c *benchCase) bool { return !slices.ContainsFunc(names, c.answersTo) }), nil
}

func (c *benchCase) answersTo(name string) bool {
	matched, _ := path.Match(name, c.name) // A bad pattern matches nothing.
	return matched || name == c.suite || name == "all"
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// retry calls try until it succeeds, and returns its last error if ctx ends first.
func retry(ctx context.Context, every time.Duration, try func() error) error {
	for {
		if err := try(); err == nil || pause(ctx, every) != nil {
			return err
		}
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

// percentOver says by how many percent value exceeds base.
func percentOver(value, base float64) float64 { return 100 * (value/base - 1) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
