package broker

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestTxSpansLeaders(t *testing.T) {
	t.Parallel()
	queues, ch := []string{queueOn(t, 0, nil), queueOn(t, 1, nil), queueOn(t, 2, nil)}, Open(t, 1)
	other := Open(t, 2)
	OK(t, ch.Tx())
	for _, q := range queues {
		ch.Post(q, "a", "b")
	}
	OK(t, ch.TxCommit())
	for _, q := range queues {
		Equal(t, "messages at commit-ok", other.Inspect(q).Messages, 2)
		other.Drain(q, "a", "b")
	}
}

func TestTxRejectsWaitForCommit(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q, dead := admin.DeadLettered(nil)
	pub.Put(q, "a", "b")
	OK(t, sub.Tx())
	a, b := sub.Take(q, "a"), sub.Take(q, "b")
	OK(t, a.Reject(false))
	OK(t, sub.TxRollback())
	OK(t, a.Reject(true)) // The rollback made its tag good again.
	OK(t, b.Reject(false))
	admin.StaysEmpty(q)
	admin.Drain(dead)
	OK(t, sub.TxCommit())
	admin.Drain(q, "a")
	admin.Drain(dead, "b")
}

func TestTxAcksFreePrefetchAtCommit(t *testing.T) {
	t.Parallel()
	q, sub := queueOn(t, 0, nil), Open(t, 1)
	fill(t, 2, q, 3)
	OK(t, sub.Tx())
	sub.Prefetch(1)
	c := sub.Subscribe(q, nil)
	ack(t, c.Expect("0")...)
	c.Silent()
	OK(t, sub.TxCommit())
	c.Only("1")
}

func TestTxCloseRollsBack(t *testing.T) {
	t.Parallel()
	admin, pub, ch := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a")
	OK(t, ch.Tx())
	ack(t, ch.Take(q, "a"))
	ch.Post(q, "b")
	OK(t, ch.Close())
	admin.Drain(q, "a")
	admin.StaysEmpty(q)
}

func TestTxReturnsComeBeforeCommitOk(t *testing.T) {
	t.Parallel()
	ch := Open(t, 1)
	OK(t, ch.Tx())
	OK(t, ch.Publish("", Name(t), true, false, Text("a")))
	OK(t, ch.TxCommit())
	Equal(t, "returns", len(ch.Returns), 1)
}

func TestTxRefusedByAFullQueue(t *testing.T) {
	t.Parallel()
	q, ch := queueOn(t, 0, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}), Open(t, 1)
	fill(t, 2, q, 1)
	OK(t, ch.Tx())
	ch.Post(q, "a")
	Refused(t, ch.TxCommit(), 406)
	Open(t, 2).Drain(q, "0")
}

func TestTxAndConfirmsExcludeEachOther(t *testing.T) {
	t.Parallel()
	one, two := Open(t, 0), Open(t, 1)
	OK(t, one.Tx())
	Refused(t, one.Confirm(false), 406)
	OK(t, two.Confirm(false))
	Refused(t, two.Tx(), 406)
}
