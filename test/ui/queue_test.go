//go:build ui

package ui

import (
	"fmt"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestLifeOfAQueue(t *testing.T) {
	b, ch := asGuest(t, "exchanges"), Open(t, 1)
	b.click("Declare an exchange")
	b.fill("Name", "shop")
	b.choose("Type", "topic")
	b.choose("Vhost", "/")
	b.submit("Declare")
	b.sees("Exchange in / shop", "topic durable")

	b.click("Queues")
	b.click("Declare a queue")
	b.fill("Name", "orders")
	b.choose("Vhost", "/")
	b.addEntry("Add argument", "x-max-length", "many")
	b.click("Declare")
	b.sees("The value of x-max-length must be a number.")
	b.screenshot("declare")
	b.fill("Value", "100")
	b.submit("Declare")
	b.sees("Queue in / orders", "Idle.", "x-max-length 100")

	b.click("Add binding")
	b.fill("From exchange", "shop")
	b.fill("Routing key", "order.#")
	b.submit("Bind")
	b.click("shop")
	b.sees("queue orders order.#")
	b.click("Publish")
	b.fill("Routing key", "refund")
	b.click("Publish")
	b.sees("Not routed")
	b.fill("Routing key", "order.new")
	b.fill("Body", "two teapots")
	b.addEntry("Add header", "customer", "9007199254740993")
	b.choose("Type", "number")
	b.click("Publish")
	b.sees("Published and confirmed")
	b.screenshot("publish")
	b.submit("Close")

	b.click("orders")
	b.sees("No consumers. 1 message waiting")
	b.click("Browse")
	b.click("two teapots")
	b.sees("Routing key order.new", "customer 9007199254740993")
	b.screenshot("browse")
	browsed := ch.Take("orders", "two teapots")
	Equal(t, "redelivered after browsing", browsed.Redelivered, false)
	Equal(t, "header", browsed.Headers["customer"], int64(9007199254740993))
	OK(t, browsed.Nack(false, true))
	ch.Ready("orders", 1)

	b.click("Purge")
	b.submit("Cancel")
	ch.Ready("orders", 1)
	b.click("Purge")
	b.submit("Purge")
	ch.Ready("orders", 0)

	b.click("Unbind")
	b.submit("Unbind")
	Equal(t, "routed after unbinding", ch.Routes("shop", "order.new", Text("lost")), false)

	ch.Put("orders", "last")
	b.expectFailures("400", "404")
	b.click("Delete")
	b.click("Only if empty")
	b.click("Delete")
	b.await("the refusal", "return all('[role=alert]').some((e) => text(e).includes('empty'))")
	b.screenshot("delete")
	b.click("Only if empty")
	b.submit("Delete")
	b.sees("Queue deleted.")
	ch.QueueGone("orders")

	b.visit("exchanges/%2F/shop")
	b.click("Delete")
	b.submit("Delete")
	ch.ExchangeGone("shop")
}

func TestBrowsingAndTaking(t *testing.T) {
	ch := Open(t, 1)
	q := ch.Queue(nil)
	ch.Flood(q, 25, func(i int) amqp.Publishing { return Text(fmt.Sprintf("body-%02d", i)) })
	b := asGuest(t, "queues/%2F/"+q)
	b.click("Browse")
	b.sees("body-00", "body-19")
	b.click("Next")
	b.sees("body-20", "body-24", "Page 2")
	b.seesNo("body-19")

	b.click("Take messages")
	b.choose("Then", "Remove them for good")
	b.click("Take")
	b.sees("Took 1 message.", "body-00")
	ch.Ready(q, 24)

	b.submit("Close")
	b.click("Publish")
	b.fill("Body", "/wD+")
	b.click("The body is in base64")
	b.click("Publish")
	b.sees("Published and confirmed")
	b.submit("Close")
	b.click("Browse again")
	b.sees("Page 1")
	b.click("Next")
	b.sees("/wD+ base64", "3 B")
}

func TestWhyAQueueDoesNotDrain(t *testing.T) {
	home, away := Open(t, 1), Open(t, 2)
	q := home.Queue(nil)
	home.Flood(q, 10, func(i int) amqp.Publishing { return Text(strconv.Itoa(i)) })
	b := asGuest(t, "queues/%2F/"+q)
	b.sees("No consumers. 10 messages waiting", "Leader n1 3 of 3 replicas online")
	b.await("the oldest message's age", `return /Oldest message \d+ m?s/.test(text(document.body))`)

	home.Prefetch(3)
	home.Subscribe(q, nil).Exactly(3)
	away.Prefetch(1)
	away.Subscribe(q, nil).Exactly(1)
	b.sees("Ready 6", "Unacked 4", "Local deliveries 75%", "n1 local", "prefetch 3",
		"Held back. 6 messages waiting", "Each of 2 consumers waits for its own acks: it holds as many messages as its prefetch count allows.")
	b.await("a line in each chart", `return all('.chart').length === 2 && !all('.chart .empty').length`)
	b.sees("Ready 6 Unacked 4")
	b.screenshot("queue")

	b.visit("queues?name=" + q)
	b.sees(q + " / Held back n1")
}

func TestLongListsComeAPageAtATime(t *testing.T) {
	queues := make([]object, 1030)
	for i := range queues {
		queues[i] = object{"vhost": "many", "name": fmt.Sprintf("q%04d", i), "durable": true}
	}
	api(t, "POST", "/definitions", object{
		"vhosts": []object{{"name": "many"}}, "queues": queues,
		"permissions": []object{{"vhost": "many", "user": "guest", "configure": ".*", "write": ".*", "read": ".*"}},
	}, nil)
	t.Cleanup(func() { api(t, "DELETE", "/vhosts/many", nil, nil) })
	api(t, "POST", "/exchanges/many/amq.default/publish", object{"routing_key": "q0777", "payload": "x", "payload_encoding": "string"}, nil)

	b := asGuest(t, "queues")
	b.choose("Vhost", "Vhost: many")
	b.sees("1–50 of 1,030")
	Equal(t, "rows", script[int](b, "return all('tbody tr').length"), 50)
	b.click("Last")
	b.sees("1,001–1,030 of 1,030", "q1029")
	b.click("Ready")
	b.await("the deepest queue first", "return text(all('tbody tr')[0]).startsWith('q0777 No consumers')")
	b.screenshot("queues")
	b.fill("Filter by name", "q102")
	b.sees("10 of 1,030 in all")
	b.click("Regex")
	b.fill("Filter by name", "^q000[12]$")
	b.sees("2 of 1,030 in all")

	b.expectFailures("400")
	b.visit("queues?page=99")
	b.sees("1–50 of 1,030")
}
