package conformance

import (
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestTxPublishesWaitForCommit(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	c := sub.Subscribe(q, nil)
	OK(t, pub.Tx())
	pub.Post(q, "dropped")
	OK(t, pub.TxRollback())
	pub.Post(q, "a", "b")
	c.Silent()
	OK(t, pub.TxCommit())
	c.Only("a", "b")
}

func TestTxAcksWaitForCommit(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b")
	OK(t, sub.Tx())
	OK(t, sub.Take(q, "a").Ack(false))
	OK(t, sub.TxCommit())
	OK(t, sub.Take(q, "b").Ack(false))
	OK(t, sub.TxRollback())
	sub.Leave(q)
	admin.Drain(q, "b")
}

func TestTxMustBeSelected(t *testing.T) {
	t.Parallel()
	conn := Dial(t, 1)
	Refused(t, conn.Open().TxCommit(), 406)
	Refused(t, conn.Open().TxRollback(), 406)
}
