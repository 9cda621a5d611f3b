// Window shows a consumer that controls its own flow, although it acknowledges nothing.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/amqp/window"
)

func main() {
	conn, err := amqp.Dial(cmp.Or(os.Getenv("AMQP_URL"), "amqp://guest:guest@127.0.0.1:5672/"))
	check(err)
	defer conn.Close()
	ch, err := conn.Channel()
	check(err)
	// The queue goes with its last consumer.
	q, err := ch.QueueDeclare("", false, true, false, false, nil)
	check(err)
	for i := range 8 {
		check(ch.Publish("", q.Name, false, false, amqp.Publishing{Body: fmt.Appendf(nil, "reading %d", i+1)}))
	}

	// Auto-ack ignores prefetch, so without a window all eight would arrive at once.
	readings, err := window.Consume(ch, q.Name, window.Options{Size: 2, AutoAck: true})
	check(err)
	take := func(n int) {
		for range n {
			d, err := readings.Receive(context.Background())
			check(err)
			fmt.Printf("took %s\n", d.Body)
		}
	}
	take(3)

	check(readings.Stop())
	q, err = ch.QueueDeclarePassive(q.Name, false, true, false, false, nil)
	check(err)
	fmt.Printf("stopped with %d in the queue\n", q.Messages)

	check(readings.Start())
	take(5)
	check(readings.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
