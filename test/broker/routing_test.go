package broker

import (
	"strings"
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestConsistentHash(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("x-consistent-hash", nil)
	light, heavy := admin.Bound(x, "10", nil), pub.Bound(x, "40", nil)
	one, two := sub.AutoAck(light, nil), sub.AutoAck(heavy, nil)
	const keys = 300
	for _, ch := range []*Chan{admin, pub, sub} {
		for _, key := range numbers(0, keys) {
			OK(t, ch.Publish(x, key, false, false, Text("a")))
		}
	}
	got, owner := Merge(one, two).Exactly(3*keys), map[string]string{}
	for _, d := range got {
		if earlier, ok := owner[d.RoutingKey]; ok && earlier != d.ConsumerTag {
			t.Fatalf("key %s went to both queues", d.RoutingKey)
		}
		owner[d.RoutingKey] = d.ConsumerTag
	}
	if counts := byConsumer(got); counts[one.Tag] == 0 || counts[two.Tag] < 2*counts[one.Tag] {
		t.Fatalf("weights 10 and 40 got %d and %d messages", counts[one.Tag], counts[two.Tag])
	}
}

func TestConsistentHashNeedsANumericWeight(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	Refused(t, ch.QueueBind(ch.Queue(nil), "heavy", ch.Exchange("x-consistent-hash", nil), false, nil), 406)
}

// A matcher that backtracks would need about 10^28 steps for the key that does not match.
func TestTopicPatternsAreNotExponential(t *testing.T) {
	t.Parallel()
	Cluster(t) // Another broker might never come back from this.
	admin, pub, sub := Trio(t)
	x := admin.Exchange("topic", nil)
	q := admin.Bound(x, strings.Repeat("#.a.", 30)+"z", nil)
	admin.Bind(q, x, strings.Repeat("#.*.", 30)+"z", nil)
	key := strings.Repeat("a.", 120)
	Equal(t, "routed", pub.Routes(x, key+"y", Text("no")), false)
	pub.Send(x, key+"z", Text("yes"))
	sub.Drain(q, "yes")
}

func TestUnbindHoldsOnEveryNodeAtOnce(t *testing.T) {
	t.Parallel()
	channels := []*Chan{Open(t, 0), Open(t, 1), Open(t, 2)}
	x, q := channels[0].Exchange("topic", nil), channels[0].Queue(nil)
	for i := range 15 {
		admin, pub := channels[i%3], channels[(i+1)%3]
		admin.Bind(q, x, "a.*", nil)
		Equal(t, "routed when bound", pub.Routes(x, "a.b", Text("a")), true)
		OK(t, admin.QueueUnbind(q, "a.*", x, nil))
		Equal(t, "routed when unbound", pub.Routes(x, "a.b", Text("a")), false)
	}
}

func TestFanoutCopiesAreSettledApart(t *testing.T) {
	t.Parallel()
	channels := []*Chan{Open(t, 0), Open(t, 1), Open(t, 2)}
	x := channels[0].Exchange("fanout", nil)
	var queues []string
	for i := range 15 {
		queues = append(queues, channels[i%3].Bound(x, "", nil))
	}
	for _, body := range numbers(0, 5) {
		channels[1].Send(x, "", Text(body))
	}
	_, err := channels[2].QueueDelete(queues[0], false, false, false)
	OK(t, err)
	for _, q := range queues[1:] {
		channels[2].Drain(q, numbers(0, 5)...)
	}
}

func TestOrderHoldsAcrossExchanges(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	x := admin.Exchange("fanout", nil)
	q := admin.Bound(x, "", nil)
	sub.Bound(x, "", nil)
	for i, body := range numbers(0, 2000) {
		OK(t, pub.Publish([]string{"", x, x}[i%3], q, false, false, Text(body)))
	}
	sub.AutoAck(q, nil).Only(numbers(0, 2000)...)
}
