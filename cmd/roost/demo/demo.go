package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/local"
	"github.com/roostmq/roost/cmd/roost/remote"
)

const (
	frameInterval = 50 * time.Millisecond
	// patience bounds the wait for something that should take a moment.
	patience = 30 * time.Second
)

// Command is roost demo.
type Command struct {
	Step time.Duration `default:"5s" help:"How long each part runs."`
}

// tour is a run of the demo.
type tour struct {
	step  time.Duration
	nodes []*local.Node
	conns []*amqp.Connection // One to each node.
	// fail ends the tour's context, with the reason.
	fail context.CancelCauseFunc
}

func (c *Command) Run() error {
	interrupt, stop := console.UntilInterrupt()
	defer stop()
	if err := c.run(interrupt); interrupt.Err() == nil {
		return err
	}
	return nil
}

func (c *Command) run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "roost-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("Starting a throwaway cluster of three nodes.")
	// The user's own ROOST_* variables stay out. The demo needs little disk, and /tmp often has little.
	cluster, err := local.Start(ctx, freeLayout(), dir, []string{"ROOST_DISK_FREE_LIMIT=0"})
	if err != nil {
		return err
	}
	defer cluster.Stop()

	t := &tour{step: c.Step, nodes: cluster.Nodes}
	ctx, t.fail = context.WithCancelCause(ctx)
	defer t.fail(nil)
	for _, node := range t.nodes {
		conn, err := amqp.Dial("amqp://guest:guest@" + node.AMQPAddr())
		if err != nil {
			return err
		}
		defer conn.Close()
		t.conns = append(t.conns, conn)
	}
	orders, err := t.startOrders(ctx)
	if err != nil {
		return err
	}
	for _, part := range []func(context.Context) error{orders.showLocality, t.showSharedPrefetch, orders.showFailover, orders.showTally} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	fmt.Println("\nThe cluster and its data go now. For one that stays, run `roost dev`.")
	return nil
}

// freeLayout picks ports below the range that systems give to outgoing connections.
func freeLayout() (layout local.Layout) {
	for range 100 {
		first := 16000 + rand.IntN(3900)
		layout = local.Layout{Nodes: 3, AMQPPort: first, HTTPPort: first + 3, ClusterPort: first + 6}
		if layout.CheckPorts() == nil {
			break
		}
	}
	return layout
}

// watch draws frames for at least as long as given, and until one is complete. The last stays on screen.
func watch(ctx context.Context, atLeast time.Duration, frame func() (text string, complete bool)) error {
	live, start := console.NewLive(os.Stdout), time.Now()
	for tick := time.Tick(frameInterval); ; {
		text, complete := frame()
		if late := time.Since(start) > atLeast+patience; late || complete && time.Since(start) >= atLeast {
			live.Clear()
			if fmt.Print(text); !complete {
				return errors.New("the cluster did not do what the demo expects")
			}
			return nil
		}
		live.Show(text)
		select {
		case <-tick:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// leader asks a node which one leads a queue. It returns "" while none does.
func leader(ask *local.Node, queue string) (string, error) {
	api, err := (&remote.Login{Endpoint: remote.Endpoint{URL: "http://guest:guest@" + ask.HTTPAddr()}}).Client()
	if err != nil {
		return "", err
	}
	api.Quiet = true
	var group struct{ Leader string }
	err = api.Get(remote.Path("queues", "/", queue, "leader"), &group)
	return group.Leader, err
}
