// Shared-prefetch bounds a worker's jobs with one limit over three queues.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func main() {
	conn, err := amqp.Dial(cmp.Or(os.Getenv("AMQP_URL"), "amqp://guest:guest@127.0.0.1:5672/"))
	check(err)
	defer conn.Close()
	ch, err := conn.Channel()
	check(err)

	// With global set, the limit covers all the channel's consumers, whichever nodes lead their queues.
	check(ch.Qos(3, 0, true))

	var (
		mu            sync.Mutex
		running, most int
		jobs          sync.WaitGroup
	)
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		running += change
		most = max(most, running)
	}
	work := func(job amqp.Delivery) {
		defer jobs.Done()
		count(+1)
		time.Sleep(100 * time.Millisecond)
		count(-1)
		fmt.Printf("finished %s\n", job.Body)
		check(job.Ack(false))
	}

	for _, kind := range []string{"email", "report", "thumbnail"} {
		// The queue goes with its last consumer.
		q, err := ch.QueueDeclare("", false, true, false, false, nil)
		check(err)
		for i := range 4 {
			jobs.Add(1)
			check(ch.Publish("", q.Name, false, false, amqp.Publishing{Body: fmt.Appendf(nil, "%s %d", kind, i+1)}))
		}
		deliveries, err := ch.Consume(q.Name, "", false, false, false, false, nil)
		check(err)
		go func() {
			for job := range deliveries {
				go work(job) // Only the broker limits how many run.
			}
		}()
	}
	jobs.Wait()
	fmt.Printf("at most %d ran at once\n", most)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
