//go:build ui

package ui

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func TestMovingALeader(t *testing.T) {
	c := Own(t, rig.Options{})
	q := Open(t, 1).Queue(nil)
	b := asGuestOn(t, c.Nodes[0], "queues/%2F/"+q)
	b.sees("Leader n1")
	b.click("Move leader")
	b.sees("this moves 1 queue: " + q)
	b.choose("From n1 to", "n2")
	b.screenshot("move-leader")
	b.submit("Move")
	b.sees("Leader n2")
	leader, err := c.Leader(q)
	OK(t, err)
	Equal(t, "leader", leader.Name, "n2")

	b.click("Cluster")
	b.sees("Leaders and replicas", "in step", "Memory", "Disk")
	b.screenshot("cluster")
	b.click("Drain")
	b.submit("Drain")
	b.sees("drained")
	b.click("Undrain")
	b.submit("Undrain")
	b.seesNo("drained Memory")
	OK(t, c.Nodes[0].AwaitReady())
}

func TestMissingNodesAndAlarms(t *testing.T) {
	c := Own(t, rig.Options{})
	ch := Open(t, 0)
	ch.Put(ch.Declare("kept", nil), "one")
	b := asGuestOn(t, c.Nodes[0], "")
	b.sees("Ready 1", "kept / No consumers n0")

	c.Nodes[2].Kill()
	b.sees("No answer from n2.", "its figures are not known", "n0 2 of 3")
	b.screenshot("node-down")
	b.click("Cluster")
	b.sees("offline")

	// A user who may not see the nodes still learns that an answer lacks one.
	api(t, "PUT", "/users/viewer", object{"password": "secret", "tags": "management"}, nil)
	b.click("Log out guest")
	b.logIn("viewer", "secret")
	b.visit("connections")
	b.sees("No answer from n2.")
	b.click("Log out viewer")
	b.logIn("guest", "guest")

	OK(t, c.Nodes[2].Launch("--disk-free-limit", "1000TiB"))
	b.sees("Disk alarm on n2.")
	b.seesNo("No answer from")
	b.screenshot("alarm")

	b.visit("queues/%2F/kept")
	b.sees("Ready 1")
	b.expectFailures("net::ERR_", "503")
	c.Nodes[1].Kill()
	c.Nodes[2].Kill()
	b.sees("Out of date since", "No answer from n1 and n2.")
	b.screenshot("no-majority")
	c.Nodes[0].Kill()
	b.sees("Out of date since", "does not answer", "Ready 1")
	b.screenshot("out-of-date")
	OK(t, c.StartAll())
	b.seesNo("Out of date")
	b.sees("Ready 1")
}

func TestConnectionsAndChannels(t *testing.T) {
	ch := Open(t, 2)
	q := ch.Queue(nil)
	ch.Prefetch(7)
	ch.Subscribe(q, nil)
	closed := ch.Conn.NotifyClose(make(chan *amqp.Error, 1))
	name := ch.Conn.LocalAddr().String() + " -> " + ch.Conn.RemoteAddr().String()

	b := asGuest(t, "connections")
	b.sees(name)
	b.screenshot("connections")
	b.click(name)
	b.sees("Node n2", "Client properties")
	b.screenshot("connection")
	b.click(name + " (1)")
	b.sees("Prefetch for each consumer 7", "Has room "+q)
	b.screenshot("channel")
	b.click(name)
	b.expectFailures("404")
	b.click("Close")
	b.fill("Reason", "going to lunch ☕")
	b.submit("Close connection")
	Refused(t, Await(t, "connection.close", closed), 320, "going to lunch ☕")
}
