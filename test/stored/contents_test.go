package stored

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

var definitions = json.RawMessage(`{
	"vhosts": [{"name": "shop"}],
	"users": [{"name": "ann", "password": "her password", "tags": ["monitoring"]}],
	"permissions": [{"user": "ann", "vhost": "shop", "configure": "^$", "write": ".*", "read": ".*"}],
	"policies": [{"vhost": "shop", "name": "cap", "pattern": "^capped$", "apply-to": "queues", "priority": 1,
		"definition": {"max-length": 1, "overflow": "reject-publish"}}],
	"exchanges": [
		{"vhost": "shop", "name": "events", "type": "topic", "durable": true},
		{"vhost": "shop", "name": "front", "type": "headers", "durable": true}],
	"queues": [
		{"vhost": "shop", "name": "orders", "durable": true,
			"arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}},
		{"vhost": "shop", "name": "timed", "durable": true,
			"arguments": {"x-message-ttl": 1000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}},
		{"vhost": "shop", "name": "ranked", "durable": true, "arguments": {"x-max-priority": 5}},
		{"vhost": "shop", "name": "capped", "durable": true},
		{"vhost": "shop", "name": "dead", "durable": true}],
	"bindings": [
		{"vhost": "shop", "source": "events", "destination": "orders", "destination_type": "queue", "routing_key": "order.*"},
		{"vhost": "shop", "source": "front", "destination": "events", "destination_type": "exchange", "routing_key": "",
			"arguments": {"x-match": "all", "region": "north"}}]
}`)

var (
	detailed = amqp.Publishing{
		Headers: amqp.Table{"count": int32(7), "tags": []any{"a", true}}, ContentType: "text/plain", DeliveryMode: amqp.Persistent,
		CorrelationId: "c1", MessageId: "m1", Timestamp: time.Unix(1_700_000_000, 0), Body: []byte("detailed"),
	}
	// large is stored in several parts.
	large = bytes.Repeat([]byte("0123456789abcdef"), 3<<20/16)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open logs in as the stored user.
func open(t *testing.T, n *rig.Node) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial("amqp://ann:her%20password@" + n.AMQPAddr + "/shop")
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	ch, err := conn.Channel()
	must(t, err)
	must(t, ch.Confirm(false))
	return ch
}

func confirmed(t *testing.T, ch *amqp.Channel, exchange, key string, m amqp.Publishing) bool {
	t.Helper()
	confirm, err := ch.PublishWithDeferredConfirm(exchange, key, false, false, m)
	must(t, err)
	return confirm.Wait()
}

func send(t *testing.T, ch *amqp.Channel, exchange, key string, m amqp.Publishing) {
	t.Helper()
	if !confirmed(t, ch, exchange, key, m) {
		t.Fatalf("a publish to %q was not confirmed", key)
	}
}

func get(t *testing.T, ch *amqp.Channel, queue string) amqp.Delivery {
	t.Helper()
	d, ok, err := ch.Get(queue, false)
	if must(t, err); !ok {
		t.Fatalf("%s is empty", queue)
	}
	return d
}

func awaitDepth(t *testing.T, ch *amqp.Channel, queue string, want int) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(10 * time.Millisecond) {
		q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		if must(t, err); q.Messages == want {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s has %d messages, want %d", queue, q.Messages, want)
		}
	}
}
