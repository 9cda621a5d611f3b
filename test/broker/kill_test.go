package broker

import (
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

// Each round needs the last round's victim for its majority, so that node must have caught up.
func TestKillEachNodeUnderLoad(t *testing.T) {
	t.Parallel()
	c := Own(t, rig.Options{})
	for victim, n := range c.Nodes {
		together(t, map[string]scenario{
			n.Name + " leads":     unbrokenStream(victim, victim+1, victim+2),
			n.Name + " follows":   unbrokenStream(victim+1, victim+2, victim+1),
			n.Name + " publishes": brokenStream(victim, victim+1),
		}, kill(n), restart(n))
	}
}

func TestRollingRestartUnderLoad(t *testing.T) {
	t.Parallel()
	c := Own(t, rig.Options{})
	for victim, n := range c.Nodes {
		together(t, map[string]scenario{n.Name: unbrokenStream(victim, victim+1, victim+2)}, n.Stop, restart(n))
	}
}

func TestFreezeLeaderUnderLoad(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{}).Nodes[0]
	together(t, map[string]scenario{
		"stream": unbrokenStream(0, 1, 2),
		"frozen consumer": func(t *testing.T, next func() bool) {
			q, frozen, other := queueOn(t, 0, nil), Open(t, 0), Open(t, 1)
			other.Put(q, "a")
			stale := frozen.Subscribe(q, nil)
			stale.Expect("a")
			next()
			Equal(t, "redelivered", other.Take(q, "a").Redelivered, true)
			other.Put(q, "b")
			next()
			Eventually(t, "the fenced node closed its client", true, frozen.Conn.IsClosed)
			for d := range stale.Deliveries {
				t.Errorf("the fenced node delivered %q", d.Body)
			}
			OK(t, n.AwaitReady())
			Open(t, 0).Drain(q, "b")
		},
	}, n.Freeze, n.Thaw)
}

// unbrokenStream checks that clients of healthy nodes see the faults only as pauses.
func unbrokenStream(leader, publishVia, consumeVia int) scenario {
	return func(t *testing.T, next func() bool) {
		q := queueOn(t, leader, nil)
		f, p := follow(t, consumeVia, q), publishTo(t, publishVia, q)
		p.advances(t)
		for next() {
			p.advances(t)
		}
		sent, err := p.stop()
		OK(t, err)
		f.reaches(t, sent)
		OK(t, f.ch.Close())
		Open(t, publishVia).StaysEmpty(q)
	}
}

// brokenStream checks that what a killed node confirmed is kept.
func brokenStream(victim, survivor int) scenario {
	return func(t *testing.T, next func() bool) {
		q := queueOn(t, victim, nil)
		p := publishTo(t, victim, q)
		p.advances(t)
		next()
		confirmed, _ := p.stop()
		survivors(t, survivor, q, 0, confirmed)
	}
}

func TestKillEndsWhatANodeHeld(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{}).Nodes[0]
	held := func(leader int) scenario {
		return func(t *testing.T, next func() bool) {
			q, doomed := queueOn(t, leader, amqp.Table{"x-max-unacked": 2}), Open(t, 0)
			fill(t, 1, q, 4)
			doomed.Subscribe(q, nil).Only("0", "1")
			heir := Open(t, 2).Subscribe(q, nil)
			heir.Silent()
			next()
			for _, d := range heir.Only("0", "1") {
				Equal(t, "redelivered", d.Redelivered, true)
				ack(t, d)
			}
			heir.Only("2", "3")
			Open(t, 1).Consumers(q, 1)
		}
	}
	together(t, map[string]scenario{
		"messages of its own queue": held(0),
		"messages of another queue": held(1),
		"exclusive queue": func(t *testing.T, next func() bool) {
			q, other := exclusiveQueue(t, Open(t, 0)), Open(t, 1)
			x := other.Exchange("fanout", nil)
			next()
			other.QueueGone(q)
			Equal(t, "routed", other.Routes("", q, Text("a")), false)
			next()
			back := Open(t, 0)
			back.QueueGone(q)
			back.Bind(exclusiveQueue(t, back), x, "", nil)
			Equal(t, "routed", other.Routes(x, "", Text("a")), true)
		},
		"exclusive consumer": func(t *testing.T, next func() bool) {
			q := queueOn(t, 1, nil)
			_, err := Open(t, 0).Consume(q, "", false, true, false, false, nil)
			OK(t, err)
			next()
			heir := Open(t, 2)
			heir.Consumers(q, 0)
			_, err = heir.Consume(q, "", false, true, false, false, nil)
			OK(t, err)
		},
		"single active consumer": func(t *testing.T, next func() bool) {
			q := queueOn(t, 1, amqp.Table{"x-single-active-consumer": true})
			active, standby := Open(t, 0).Subscribe(q, nil), Open(t, 2).Subscribe(q, nil)
			fill(t, 1, q, 2)
			active.Expect("0", "1")
			next()
			standby.Only("0", "1")
		},
		"auto-delete queue": func(t *testing.T, next func() bool) {
			q, admin := Name(t), Open(t, 1)
			_, err := admin.QueueDeclare(q, true, true, false, false, nil)
			OK(t, err)
			Open(t, 0).Subscribe(q, nil)
			next()
			admin.QueueGone(q)
		},
		"declares go on without it": func(t *testing.T, next func() bool) {
			admin := Open(t, 1)
			gone := admin.Queue(nil)
			next()
			x := admin.Exchange("topic", nil)
			q := admin.Bound(x, "a.*", nil)
			admin.Put(q, "while away")
			_, err := admin.QueueDelete(gone, false, false, false)
			OK(t, err)
			next()
			back := Open(t, 0)
			back.Send(x, "a.b", Text("after"))
			back.Drain(q, "while away", "after")
			Equal(t, "routed to the deleted queue", back.Routes("", gone, Text("a")), false)
		},
	}, kill(n), restart(n))
}

func TestNoConfirmWithoutAMajority(t *testing.T) {
	t.Parallel()
	c := Own(t, rig.Options{})
	pub := Open(t, 0)
	q := pub.Queue(nil)
	pub.Flood(q, 3, numbered)
	c.Nodes[1].Kill()
	c.Nodes[2].Kill()
	// The node may already have closed the connection, which refuses the publish.
	confirm, err := pub.PublishWithDeferredConfirm("", q, false, false, numbered(3))
	Eventually(t, "ready without a majority", false, func() bool { return c.Nodes[0].Ready() == nil })
	time.Sleep(Quiet)
	if err == nil && confirm.Acked() {
		t.Fatal("one node of three confirmed a message")
	}
	OK(t, c.StartAll())
	survivors(t, 0, q, 0, 3)
}

// Two of five nodes hold no replica of a given queue.
func TestFiveNodesServeEveryQueue(t *testing.T) {
	t.Parallel()
	c := Own(t, rig.Options{Nodes: 5})
	q := queueOn(t, 0, nil)
	placement, err := c.Nodes[0].Placement("/", q)
	OK(t, err)
	Equal(t, "members", len(placement.Members), 3)
	var outside []int
	for _, n := range c.Nodes {
		if !slices.Contains(placement.Members, n.Name) {
			outside = append(outside, n.Index)
		}
	}
	f, p := follow(t, outside[0], q), publishTo(t, outside[1], q)
	p.advances(t)
	c.Nodes[0].Kill()
	p.advances(t)
	sent, err := p.stop()
	OK(t, err)
	f.reaches(t, sent)
}

func TestQueueIsLedWhereItWasDeclared(t *testing.T) {
	t.Parallel()
	c := Cluster(t)
	for _, home := range c.Nodes {
		q := queueOn(t, home.Index, nil)
		for _, asked := range c.Nodes {
			got, err := asked.Placement("/", q)
			OK(t, err)
			slices.Sort(got.Members)
			Equal(t, "placement by "+asked.Name, got, rig.Placement{Leader: home.Name, Members: []string{"n0", "n1", "n2"}})
		}
	}
}
