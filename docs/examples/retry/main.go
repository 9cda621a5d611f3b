// Retry sends a failed job to a queue without consumers, whose TTL brings it back later.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	workQueue   = "example.work"
	waitQueue   = "example.wait"
	maxAttempts = 3
)

func main() {
	conn, err := amqp.Dial(cmp.Or(os.Getenv("AMQP_URL"), "amqp://guest:guest@127.0.0.1:5672/"))
	check(err)
	defer conn.Close()
	ch, err := conn.Channel()
	check(err)

	// Each queue dead-letters into the other, through the default exchange.
	_, err = ch.QueueDeclare(workQueue, true, false, false, false, amqp.Table{
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": waitQueue,
	})
	check(err)
	_, err = ch.QueueDeclare(waitQueue, true, false, false, false, amqp.Table{
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": workQueue, "x-message-ttl": 500,
	})
	check(err)

	for _, job := range []string{"flaky", "broken"} {
		check(ch.Publish("", workQueue, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(job)}))
	}
	jobs, err := ch.Consume(workQueue, "", false, false, false, false, nil)
	check(err)
	for left := 2; left > 0; {
		job := <-jobs
		attempt := rejections(job) + 1
		switch {
		case string(job.Body) == "flaky" && attempt == 2: // The real work goes here.
			fmt.Printf("%s: attempt %d succeeded\n", job.Body, attempt)
		case attempt == maxAttempts:
			fmt.Printf("%s: attempt %d failed, giving up\n", job.Body, attempt)
		default:
			fmt.Printf("%s: attempt %d failed\n", job.Body, attempt)
			check(job.Reject(false))
			continue
		}
		check(job.Ack(false))
		left--
	}
}

// rejections reads from the broker's x-death header how often a job has failed.
func rejections(job amqp.Delivery) int64 {
	deaths, _ := job.Headers["x-death"].([]any)
	for _, entry := range deaths {
		if death, _ := entry.(amqp.Table); death["queue"] == workQueue && death["reason"] == "rejected" {
			count, _ := death["count"].(int64)
			return count
		}
	}
	return 0
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
