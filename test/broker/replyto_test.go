package broker

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

const replyTo = "amq.rabbitmq.reply-to"

func TestReplyToBetweenEveryPairOfNodes(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, nil)
	for clientNode := range 3 {
		client := Open(t, clientNode)
		replies := client.AutoAck(replyTo, nil)
		for serverNode := range 3 {
			server := Open(t, serverNode)
			client.Send("", q, amqp.Publishing{ReplyTo: replyTo, Body: []byte("ping")})
			address := server.Drain(q, "ping")[0].ReplyTo
			large := strings.Repeat("x", 300_000)
			server.Put(address, "first", large, "last")
			replies.Expect("first", large, "last")
		}
	}
}

func TestReplyToKeepsClientsApart(t *testing.T) {
	t.Parallel()
	server, conn := Open(t, 0), Dial(t, 1)
	q := server.Queue(nil)
	replies := map[string]*Consumer{}
	for _, body := range []string{"a", "b"} {
		client := conn.Open()
		replies[body] = client.AutoAck(replyTo, nil)
		client.Send("", q, amqp.Publishing{ReplyTo: replyTo, Body: []byte(body)})
	}
	for _, d := range server.Drain(q, "a", "b") {
		server.Put(d.ReplyTo, string(d.Body))
	}
	for body, c := range replies {
		c.Only(body)
	}
}

func TestReplyToAClientThatLeft(t *testing.T) {
	t.Parallel()
	server, client := Open(t, 0), Open(t, 1)
	q := server.Queue(nil)
	client.AutoAck(replyTo, nil)
	client.Send("", q, amqp.Publishing{ReplyTo: replyTo, Body: []byte("ping")})
	address := server.Drain(q, "ping")[0].ReplyTo
	Equal(t, "consumers", server.Inspect(address).Consumers, 1)
	OK(t, client.Conn.Close())
	server.QueueGone(address)
	server.Put(address, "dropped")
	server.Put(replyTo+".not-an-address", "dropped")
}

func TestReplyToMisuse(t *testing.T) {
	t.Parallel()
	conn := Dial(t, 1)
	_, err := conn.Open().Consume(replyTo, "", false, false, false, false, nil)
	Refused(t, err, 406)

	twice := conn.Open()
	twice.AutoAck(replyTo, nil)
	_, err = twice.Consume(replyTo, "", true, false, false, false, nil)
	Refused(t, err, 406)

	deaf := conn.Open()
	OK(t, deaf.Publish("", "nowhere", false, false, amqp.Publishing{ReplyTo: replyTo}))
	deaf.Fails(406)
}
