package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

const replyQueue = "amq.rabbitmq.reply-to"

// replyAddress returns the address that a server sees in the client's requests.
func replyAddress(client *Chan) string {
	q := client.Queue(nil)
	client.Send("", q, amqp.Publishing{ReplyTo: replyQueue, Body: []byte("ping")})
	return client.Drain(q, "ping")[0].ReplyTo
}

func TestReplyToWaitsForCommit(t *testing.T) {
	t.Parallel()
	client, server := Open(t, 0), Open(t, 1)
	replies := client.AutoAck(replyQueue, nil)
	address := replyAddress(client)
	OK(t, server.Tx())
	OK(t, server.Publish("", address, false, false, Text("rolled back")))
	OK(t, server.TxRollback())
	OK(t, server.Publish("", address, false, false, Text("committed")))
	replies.Silent()
	OK(t, server.TxCommit())
	replies.Only("committed")
}

func TestReplyToCopiesAndHidesBCC(t *testing.T) {
	t.Parallel()
	client, server := Open(t, 0), Open(t, 1)
	replies, audit := client.AutoAck(replyQueue, nil), server.Queue(nil)
	server.Send("", replyAddress(client), amqp.Publishing{Headers: amqp.Table{"BCC": []any{audit}}, Body: []byte("pong")})
	Equal(t, "BCC", replies.Expect("pong")[0].Headers["BCC"], nil)
	server.Drain(audit, "pong")
}

func TestReplyToMalformedAddressIsReturned(t *testing.T) {
	t.Parallel()
	Equal(t, "routed", Open(t, 0).Routes("", replyQueue+".junk", Text("pong")), false)
}

func TestReplyToAsLastDeclaredQueue(t *testing.T) {
	t.Parallel()
	client := Open(t, 0)
	_, err := client.QueueDeclare(replyQueue, false, false, false, false, nil)
	OK(t, err)
	replies := client.AutoAck("", nil)
	client.Put(replyAddress(client), "pong")
	replies.Expect("pong")
}
