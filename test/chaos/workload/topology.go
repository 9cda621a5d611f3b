package workload

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/chaos/history"
)

// backlog has no consumer until the end, so its messages sit through every fault.
const backlog = "backlog"

// Queues describes the lasting queues to the checker.
var Queues = map[string]history.Queue{
	"ordered": {Ordered: true},
	backlog:   {Ordered: true},
	"work":    {DeadLetters: "dead"},
	"dead":    {},
	"copy":    {},
	"capped":  {MaxUnacked: 6, ConsumerMaxUnacked: 4},
}

// channels lists, for each of a node's consuming channels, its queues.
var channels = [][]string{{"ordered"}, {"work", "copy", "dead"}, {"capped"}}

// routes are the keys that publishers use in turn, and the queues bound to them.
var routes = []struct {
	key    string
	queues []string
	burst  int // The most messages sent at once.
}{
	{"ordered", []string{"ordered"}, 8},
	{"fork", []string{"work", "copy", backlog}, 8},
	{"capped", []string{"capped"}, 2},
}

const exchange = "amq.direct"

func arguments(q history.Queue) amqp.Table {
	// Without locality every node gets its share of deliveries.
	args := amqp.Table{"x-single-active-consumer": q.Ordered, "x-locality": "off"}
	if q.DeadLetters != "" {
		args["x-dead-letter-exchange"], args["x-dead-letter-routing-key"] = "", q.DeadLetters
	}
	if q.MaxUnacked > 0 {
		args["x-max-unacked"], args["x-consumer-max-unacked"] = q.MaxUnacked, q.ConsumerMaxUnacked
	}
	return args
}

func declare(ch *amqp.Channel, queue string) error {
	if _, err := ch.QueueDeclare(queue, true, false, false, false, arguments(Queues[queue])); err != nil {
		return err
	}
	for _, r := range routes {
		for _, bound := range r.queues {
			if bound == queue {
				return ch.QueueBind(queue, r.key, exchange, false, nil)
			}
		}
	}
	return nil
}

// body makes a message from its name, which it starts with. One in 500 spans many frames.
func body(m history.Message) []byte {
	random := rand.New(rand.NewPCG(uint64(m.Stream), uint64(m.Seq)))
	size := random.IntN(500)
	if random.IntN(500) == 0 {
		size = random.IntN(1 << 20)
	}
	b := binary.BigEndian.AppendUint64(nil, uint64(m.Stream)<<32|uint64(m.Seq))
	for len(b) < size {
		b = binary.BigEndian.AppendUint64(b, random.Uint64())
	}
	return b
}

// identify names a message, and says what is wrong with it.
func identify(b []byte) (m history.Message, flaw string) {
	if len(b) >= 8 {
		m = history.Message{Stream: int(binary.BigEndian.Uint32(b)), Seq: int(binary.BigEndian.Uint32(b[4:]))}
	}
	if !bytes.Equal(b, body(m)) {
		flaw = "a changed body"
	}
	return m, flaw
}
