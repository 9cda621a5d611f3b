// Priorities shows a standby consumer that gets only what the primary has no room for.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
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

	// Without a prefetch the primary would always have room.
	check(ch.Qos(2, 0, false))
	standby, err := ch.Consume(q.Name, "standby", false, false, false, false, nil)
	check(err)
	primary, err := ch.Consume(q.Name, "primary", false, false, false, false, amqp.Table{"x-priority": 10})
	check(err)

	offer := func(job string) (d amqp.Delivery) {
		check(ch.Publish("", q.Name, false, false, amqp.Publishing{Body: []byte(job)}))
		select {
		case d = <-primary:
		case d = <-standby:
		}
		fmt.Printf("%s goes to %s\n", d.Body, d.ConsumerTag)
		return d
	}
	first := offer("job 1")
	offer("job 2")
	offer("job 3")
	check(first.Ack(false))
	fmt.Println("primary finishes job 1")
	offer("job 4")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
