//go:build deploy

package deploy

import (
	"context"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/load/client"
	"github.com/roostmq/roost/test/rig"
)

// batch is how many messages fill publishes and drain expects.
const batch = 1000

// connect opens a channel that is cut if the broker keeps it waiting.
func connect(t *testing.T, url string) *client.Channel {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	ch, err := client.Library(ctx, url, nil)
	ok(t, err)
	return ch
}

// fill declares a queue, which the node at url then leads, and publishes to it with confirms.
func fill(t *testing.T, url, queue string) {
	t.Helper()
	ch := connect(t, url)
	defer ch.Hangup()
	_, err := ch.QueueDeclare(queue, true, false, false, false, nil)
	ok(t, err)
	ok(t, ch.Confirm(false))
	confirms := make([]*amqp.DeferredConfirmation, batch)
	for i := range confirms {
		message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(strconv.Itoa(i))}
		confirms[i], err = ch.PublishWithDeferredConfirm("", queue, false, false, message)
		ok(t, err)
	}
	for i, confirm := range confirms {
		if !confirm.Wait() {
			t.Fatalf("message %d to %s was not confirmed", i, queue)
		}
	}
}

// drain checks that a queue holds what fill published, in order, and nothing else.
func drain(t *testing.T, url, queue string) {
	t.Helper()
	ch := connect(t, url)
	defer ch.Hangup()
	deliveries, err := ch.Consume(queue, "drain", false, false, false, false, nil)
	ok(t, err)
	for i := range batch {
		d, open := <-deliveries
		if !open || string(d.Body) != strconv.Itoa(i) {
			t.Fatalf("delivery %d from %s is %q; the channel is open: %t", i, queue, d.Body, open)
		}
		ok(t, d.Ack(false))
	}
	ok(t, ch.Cancel("drain", false))
	if extra, open := <-deliveries; open {
		t.Fatalf("%s also held %q", queue, extra.Body)
	}
}
