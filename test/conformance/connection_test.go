package conformance

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestConnectionHandshake(t *testing.T) {
	t.Parallel()
	for node := range 3 {
		conn, err := DialConfig(t, URL(t, node), amqp.Config{ChannelMax: 10, FrameSize: 16384})
		OK(t, err)
		Equal(t, "version", []int{conn.Major, conn.Minor}, []int{0, 9})
		Equal(t, "offers en_US", slices.Contains(conn.Locales, "en_US"), true)
		for _, name := range []string{"product", "version"} {
			value, _ := conn.Properties[name].(string)
			Equal(t, "states its "+name, value != "", true)
		}
		conn.Open().Sync()
		OK(t, conn.Close())
	}
}

func TestConnectionCapabilities(t *testing.T) {
	t.Parallel()
	capabilities, _ := Dial(t, 0).Properties["capabilities"].(amqp.Table)
	Has(t, capabilities, amqp.Table{
		"authentication_failure_close": true,
		"basic.nack":                   true,
		"connection.blocked":           true,
		"consumer_cancel_notify":       true,
		"consumer_priorities":          true,
		"direct_reply_to":              true,
		"exchange_exchange_bindings":   true,
		"per_consumer_qos":             true,
		"publisher_confirms":           true,
	})
}

// This uses a raw socket because the client library reports any hang-up during login as 403.
func TestConnectionBadLogin(t *testing.T) {
	t.Parallel()
	w := Socket(t, 1)
	w.Login("not-" + URI(t, 1).Password)
	w.Fails(403)
}

func TestConnectionUnknownVhost(t *testing.T) {
	t.Parallel()
	_, err := DialConfig(t, URL(t, 2), amqp.Config{Vhost: Name(t)})
	Refused(t, err, 530)
}

func TestConnectionLossRequeuesUnacked(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Put(q, "a", "b")
	sub.Subscribe(q, nil).Expect("a", "b")
	sub.Conn.Drop()
	for _, d := range admin.Drain(q, "a", "b") {
		Equal(t, "redelivered", d.Redelivered, true)
	}
}
