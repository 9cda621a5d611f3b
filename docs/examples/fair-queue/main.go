// Fair-queue is a work queue in which the next free worker gets the next job.
// With arguments it sends them as jobs, each a number of seconds. Without, it is a worker.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func main() {
	conn, err := amqp.Dial(cmp.Or(os.Getenv("AMQP_URL"), "amqp://guest:guest@127.0.0.1:5672/"))
	check(err)
	defer conn.Close()
	ch, err := conn.Channel()
	check(err)
	_, err = ch.QueueDeclare("example.jobs", true, false, false, false, nil)
	check(err)
	if jobs := os.Args[1:]; len(jobs) > 0 {
		send(ch, jobs)
	} else {
		work(ch)
	}
}

func send(ch *amqp.Channel, jobs []string) {
	check(ch.Confirm(false))
	for _, job := range jobs {
		confirm, err := ch.PublishWithDeferredConfirm("", "example.jobs", false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(job)})
		check(err)
		if !confirm.Wait() {
			log.Fatalf("job %s was not confirmed", job)
		}
	}
}

func work(ch *amqp.Channel) {
	// One unacked job at a time, so that none waits behind a long one.
	check(ch.Qos(1, 0, false))
	jobs, err := ch.Consume("example.jobs", "", false, false, false, false, nil)
	check(err)
	fmt.Println("waiting for jobs")
	for job := range jobs {
		seconds, err := strconv.ParseFloat(string(job.Body), 64)
		if err != nil {
			fmt.Printf("rejected %s\n", job.Body)
			check(job.Reject(false))
			continue
		}
		fmt.Printf("started %s\n", job.Body)
		time.Sleep(time.Duration(seconds * float64(time.Second)))
		// If the worker dies before this, another gets the job.
		check(job.Ack(false))
		fmt.Printf("finished %s\n", job.Body)
	}
	log.Fatal("the subscription ended")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
