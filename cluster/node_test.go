package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/raftlog"
)

func TestOneNodeKeepsItsDataThroughRestartsAndPowerCuts(t *testing.T) {
	c := newCluster(t, 1, func(cfg *Config) { cfg.Secret = "" })
	n := c.nodes[0]
	for round, end := range []func(){func() { c.stop(n) }, func() { c.crash(n) }} {
		name := fmt.Sprint("q", round)
		c.declare(n, name)
		c.storeEverywhere(100)
		end()
		c.start(n)
		if s := c.settle(); len(s.Groups) != 1+groupsPerNode {
			t.Fatalf("got %d groups", len(s.Groups))
		}
		c.wantQueue(name, n)
		c.verify()
	}
}

func TestThreeNodesLoseNothingWhenAllLosePowerAndMove(t *testing.T) {
	c := newCluster(t, 3)
	for _, n := range c.settle().Nodes {
		if n.Leads != 4 || n.Replicas != 12 || n.State != StateRunning || n.Version != "test" || n.MemoryUsed == 0 {
			t.Errorf("got %+v", n)
		}
	}
	for range 3 {
		c.storeEverywhere(1000)
	}
	c.declare(c.nodes[1], "q")
	c.crash(c.nodes...)
	for _, n := range c.nodes {
		n.config.ClusterAddr = c.address()
	}
	c.start(c.nodes[2], c.nodes[0], c.nodes[1])
	c.settle()
	c.wantQueue("q", c.nodes...)
	c.verify()
}

func TestAWriteHoldsOnEveryNodeOnceItReturns(t *testing.T) {
	c := newCluster(t, 3)
	var clients sync.WaitGroup
	ctx, group := c.ctx(), c.homeOf(c.nodes[0])
	for client := range 20 {
		clients.Go(func() {
			for i := range 25 {
				name := fmt.Sprintf("q%d.%d", client, i)
				result, err := c.nodes[client%3].Write(ctx, catalog.DeclareQueue{Vhost: "/", Name: name, Group: group})
				if err != nil || result.Err != nil || c.nodes[0].View().Queue("/", name).ID != result.Queue {
					t.Errorf("declare %s: %+v, %v", name, result, err)
				}
				c.wantQueue(name, c.nodes...)
			}
		})
	}
	clients.Wait()
	for _, n := range c.nodes {
		result, err := n.Write(ctx, catalog.DeclareQueue{Vhost: "nowhere", Name: "q", Group: group})
		if err != nil || result.Err == nil {
			t.Errorf("a declare in a missing vhost gave %+v, %v", result, err)
		}
	}
}

func TestMessagesAndCalls(t *testing.T) {
	c := newCluster(t, 2)
	a, b := c.nodes[0], c.nodes[1]
	want := []string{"first", strings.Repeat("x", 5<<20), "", "last"}
	for _, msg := range want {
		if !a.Send(b.ID(), []byte(msg)) {
			t.Fatal("the link refused a message")
		}
	}
	c.until("the messages arrive in order", func() bool { return slices.Equal(b.app.events().received, want) })

	b.Handle("echo", func(_ context.Context, from NodeID, req []byte) ([]byte, error) {
		if len(req) == 0 {
			return nil, errors.New("say something")
		}
		return fmt.Appendf(nil, "%s %s", from, req), nil
	})
	for _, n := range c.nodes {
		if got, err := n.Call(c.ctx(), b.ID(), "echo", []byte("hi")); err != nil || string(got) != n.ID().String()+" hi" {
			t.Errorf("got %q, %v", got, err)
		}
		if _, err := n.Call(c.ctx(), b.ID(), "echo", nil); err == nil || err.Error() != "say something" {
			t.Errorf("got %v", err)
		}
	}

	c.network.cut(a, b, reject)
	c.until("sending fails", func() bool { return !a.Send(b.ID(), nil) })
	upsA, upsB := a.app.events().linkUps, b.app.events().linkUps
	c.network.heal()
	c.until("both ends hear of the new link", func() bool { return a.app.events().linkUps > upsA && b.app.events().linkUps > upsB })
}

func TestTheLocalGroupLastsOneSession(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	g := n.View().Node(n.ID()).LocalGroup
	m := n.app.machine(g)
	number, data := c.blob(100)
	m.replica.Propose(m.leading(), data)
	c.until("the entry is applied", func() bool { return len(m.numbers()) == 1 })
	ref, _ := m.ref(number)
	if got, err := n.LocalBlob(g, ref, nil); err != nil || !bytes.Equal(got, data) || m.replica.Group() != g {
		t.Fatalf("got %q, %v", got, err)
	}
	n.lease.revoke("enough")
	c.until("a new session begins", func() bool { return n.app.events().began == 2 })
	if _, err := n.LocalBlob(g, ref, nil); !errors.Is(err, raftlog.ErrMissing) || len(n.app.machine(g).numbers()) > 0 {
		t.Errorf("the old session's entry is still there: %v", err)
	}
}
