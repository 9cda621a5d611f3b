package conformance

import (
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestChannelErrorSparesOtherChannels(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	c := sub.Subscribe(q, nil)
	doomed := sub.Conn.Open()
	_, _, _ = doomed.Get(Name(t), true)
	doomed.Fails(404)
	pub.Put(q, "a")
	c.Expect("a")
}

func TestChannelCloseRequeuesOnlyUnacked(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c")
	got := sub.Subscribe(q, nil).Expect("a", "b", "c")
	OK(t, got[1].Ack(false))
	sub.Leave(q)
	admin.Consumers(q, 0)
	admin.Drain(q, "a", "c")
}

func TestChannelHasItsOwnDeliveryTags(t *testing.T) {
	t.Parallel()
	admin, pub, one := Trio(t)
	two := one.Conn.Open()
	q := admin.Queue(nil)
	pub.Put(q, "a", "b", "c", "d")
	Equal(t, "first tag", one.Take(q, "a").DeliveryTag, uint64(1))
	Equal(t, "first tag on another channel", two.Take(q, "b").DeliveryTag, uint64(1))
	Equal(t, "second tag", one.Take(q, "c").DeliveryTag, uint64(2))
	Equal(t, "tag of a delivery after two gets", one.Subscribe(q, nil).Next().DeliveryTag, uint64(3))
}
