package harness

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Chan is a channel whose added methods stop the test on an error.
type Chan struct {
	*amqp.Channel
	Conn *Conn
	// Returns holds the basic.return methods received, and Cancels the tags of the broker's basic.cancel methods.
	Returns <-chan amqp.Return
	Cancels <-chan string

	t          *testing.T
	closed     <-chan *amqp.Error
	confirming bool
}

// Open opens a channel on a new connection to a node.
func Open(t *testing.T, node int) *Chan {
	t.Helper()
	return Dial(t, node).Open()
}

// Trio opens a channel on each node: one to declare, one to publish and one to consume.
func Trio(t *testing.T) (admin, pub, sub *Chan) {
	t.Helper()
	return Open(t, 0), Open(t, 1), Open(t, 2)
}

// Open opens another channel on the connection.
func (c *Conn) Open() *Chan {
	c.t.Helper()
	ch, err := c.Channel()
	OK(c.t, err)
	return &Chan{
		Channel: ch, Conn: c, t: c.t,
		Returns: ch.NotifyReturn(make(chan amqp.Return, 256)),
		Cancels: ch.NotifyCancel(make(chan string, 16)),
		closed:  ch.NotifyClose(make(chan *amqp.Error, 1)),
	}
}

// Fails checks that the broker closes the channel, and only the channel, with the given code
// and a text that holds each of the words.
func (c *Chan) Fails(code int, words ...string) {
	c.t.Helper()
	Refused(c.t, Await(c.t, "channel.close", c.closed), code, words...)
	c.Conn.Open()
}

// FailsConnection checks that the broker closes the whole connection with the given code.
func (c *Chan) FailsConnection(code int) {
	c.t.Helper()
	Refused(c.t, Await(c.t, "connection.close", c.closed), code)
	Eventually(c.t, "connection closed", true, c.Conn.IsClosed)
}

// Sync returns once the broker has read all that was sent on the channel, which must still be open.
func (c *Chan) Sync() {
	c.t.Helper()
	OK(c.t, c.ExchangeDeclarePassive("amq.direct", "direct", true, false, false, false, nil))
}

// QueueName returns a new name, and deletes the queue of that name when the test ends.
func QueueName(t *testing.T) string {
	name := Name(t)
	tidy(t, func(ch *Chan) { _, _ = ch.QueueDelete(name, false, false, false) })
	return name
}

// ExchangeName returns a new name, and deletes the exchange of that name when the test ends.
func ExchangeName(t *testing.T) string {
	name := Name(t)
	tidy(t, func(ch *Chan) { _ = ch.ExchangeDelete(name, false, false) })
	return name
}

// Queue declares a new durable queue.
func (c *Chan) Queue(args amqp.Table) string {
	c.t.Helper()
	return c.Declare(QueueName(c.t), args)
}

// Declare declares a durable queue of the given name.
func (c *Chan) Declare(name string, args amqp.Table) string {
	c.t.Helper()
	_, err := c.QueueDeclare(name, true, false, false, false, args)
	OK(c.t, err)
	Settle(c.t)
	return name
}

// DeadLettered declares a queue with the given arguments, and a second that takes its dead letters.
func (c *Chan) DeadLettered(args amqp.Table) (queue, dead string) {
	c.t.Helper()
	dead = c.Queue(nil)
	all := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead}
	maps.Copy(all, args)
	return c.Queue(all), dead
}

// Exchange declares a new durable exchange.
func (c *Chan) Exchange(kind string, args amqp.Table) string {
	c.t.Helper()
	name := ExchangeName(c.t)
	OK(c.t, c.ExchangeDeclare(name, kind, true, false, false, false, args))
	Settle(c.t)
	return name
}

// Bind binds a queue to an exchange.
func (c *Chan) Bind(queue, exchange, key string, args amqp.Table) {
	c.t.Helper()
	OK(c.t, c.QueueBind(queue, key, exchange, false, args))
	Settle(c.t)
}

// Bound declares a new durable queue and binds it to an exchange.
func (c *Chan) Bound(exchange, key string, args amqp.Table) string {
	c.t.Helper()
	queue := c.Queue(nil)
	c.Bind(queue, exchange, key, args)
	return queue
}

// Link binds one exchange to another.
func (c *Chan) Link(source, destination, key string) {
	c.t.Helper()
	OK(c.t, c.ExchangeBind(destination, key, source, false, nil))
	Settle(c.t)
}

// Text returns a persistent message.
func Text(body string) amqp.Publishing {
	return amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}
}

// Offer publishes in confirm mode and reports whether the broker acked.
func (c *Chan) Offer(exchange, key string, mandatory bool, msg amqp.Publishing) bool {
	c.t.Helper()
	return c.Outcome(c.Begin(exchange, key, mandatory, msg))
}

// Begin publishes in confirm mode without waiting.
func (c *Chan) Begin(exchange, key string, mandatory bool, msg amqp.Publishing) *amqp.DeferredConfirmation {
	c.t.Helper()
	if !c.confirming {
		OK(c.t, c.Confirm(false))
		c.confirming = true
	}
	confirm, err := c.PublishWithDeferredConfirm(exchange, key, mandatory, false, msg)
	OK(c.t, err)
	return confirm
}

// Outcome waits for a confirm and reports whether it is an ack.
func (c *Chan) Outcome(confirm *amqp.DeferredConfirmation) bool {
	c.t.Helper()
	select {
	case <-confirm.Done():
	case <-time.After(Patience):
		c.t.Fatal("timed out waiting for a confirm")
	}
	if c.IsClosed() {
		c.t.Fatalf("channel closed while waiting for a confirm: %v", <-c.closed)
	}
	return confirm.Acked()
}

// Send publishes a message and waits for its ack.
func (c *Chan) Send(exchange, key string, msg amqp.Publishing) {
	c.t.Helper()
	Equal(c.t, "publish acked", c.Offer(exchange, key, false, msg), true)
}

// Put sends each body to a queue.
func (c *Chan) Put(queue string, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		c.Send("", queue, Text(body))
	}
}

// Flood publishes n messages to a queue one behind the other, and then waits for their acks.
func (c *Chan) Flood(queue string, n int, message func(i int) amqp.Publishing) {
	c.t.Helper()
	confirms := make([]*amqp.DeferredConfirmation, n)
	for i := range confirms {
		confirms[i] = c.Begin("", queue, false, message(i))
	}
	for _, confirm := range confirms {
		Equal(c.t, "publish acked", c.Outcome(confirm), true)
	}
}

// Post publishes each body to a queue without waiting.
func (c *Chan) Post(queue string, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		OK(c.t, c.Publish("", queue, false, false, Text(body)))
	}
}

// Routes sends a mandatory message, and reports false if it came back before its ack.
func (c *Chan) Routes(exchange, key string, msg amqp.Publishing) bool {
	c.t.Helper()
	Equal(c.t, "publish acked", c.Offer(exchange, key, true, msg), true)
	if len(c.Returns) == 0 {
		return true
	}
	r := <-c.Returns
	Reply(c.t, int(r.ReplyCode), r.ReplyText, 312)
	return false
}

// Take polls basic.get for a message with the given body, and leaves it unacked.
func (c *Chan) Take(queue, body string) amqp.Delivery {
	c.t.Helper()
	return c.take(queue, body, false)
}

func (c *Chan) take(queue, body string, autoAck bool) (d amqp.Delivery) {
	c.t.Helper()
	Eventually(c.t, "a message in "+queue, true, func() (ok bool) {
		var err error
		d, ok, err = c.Get(queue, autoAck)
		OK(c.t, err)
		return ok
	})
	Equal(c.t, "body from "+queue, string(d.Body), body)
	return d
}

// Drain empties a queue, and checks that it held exactly these bodies in this order.
func (c *Chan) Drain(queue string, bodies ...string) (got []amqp.Delivery) {
	c.t.Helper()
	for _, body := range bodies {
		got = append(got, c.take(queue, body, true))
	}
	d, ok, err := c.Get(queue, true)
	OK(c.t, err)
	if ok {
		c.t.Fatalf("unexpected message %.80q in %s", d.Body, queue)
	}
	return got
}

// StaysEmpty checks that nothing is in a queue or arrives there.
func (c *Chan) StaysEmpty(queue string) {
	c.t.Helper()
	time.Sleep(Quiet)
	c.Drain(queue)
}

// Inspect declares a queue passively.
func (c *Chan) Inspect(queue string) amqp.Queue {
	c.t.Helper()
	q, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	OK(c.t, err)
	return q
}

// Ready polls until a queue has n ready messages.
func (c *Chan) Ready(queue string, n int) {
	c.t.Helper()
	Eventually(c.t, "ready messages", n, func() int { return c.Inspect(queue).Messages })
}

// Consumers polls until a queue has n consumers.
func (c *Chan) Consumers(queue string, n int) {
	c.t.Helper()
	Eventually(c.t, "consumers", n, func() int { return c.Inspect(queue).Consumers })
}

// QueueGone polls until a queue no longer exists.
func (c *Chan) QueueGone(name string) {
	c.t.Helper()
	c.gone(name, func(ch *Chan) error {
		_, err := ch.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	})
}

// ExchangeGone polls until an exchange no longer exists.
func (c *Chan) ExchangeGone(name string) {
	c.t.Helper()
	c.gone(name, func(ch *Chan) error {
		return ch.ExchangeDeclarePassive(name, "direct", true, false, false, false, nil)
	})
}

func (c *Chan) gone(name string, probe func(*Chan) error) {
	c.t.Helper()
	Eventually(c.t, name+" not found", true, func() bool {
		ch := c.Conn.Open()
		defer ch.Close()
		var e *amqp.Error
		return errors.As(probe(ch), &e) && e.Code == 404
	})
}

// Prefetch sets the limit for consumers started from now on.
func (c *Chan) Prefetch(count int) {
	c.t.Helper()
	OK(c.t, c.Qos(count, 0, false))
}

// Consumer is a running subscription.
type Consumer struct {
	Tag        string
	Deliveries <-chan amqp.Delivery
	t          *testing.T
}

// Subscribe starts a consumer that acknowledges by hand.
func (c *Chan) Subscribe(queue string, args amqp.Table) *Consumer {
	c.t.Helper()
	return c.subscribe(queue, false, args)
}

// AutoAck starts a consumer that does not acknowledge.
func (c *Chan) AutoAck(queue string, args amqp.Table) *Consumer {
	c.t.Helper()
	return c.subscribe(queue, true, args)
}

func (c *Chan) subscribe(queue string, autoAck bool, args amqp.Table) *Consumer {
	c.t.Helper()
	tag := Name(c.t)
	deliveries, err := c.Consume(queue, tag, autoAck, false, false, false, args)
	OK(c.t, err)
	return &Consumer{Tag: tag, Deliveries: deliveries, t: c.t}
}

// Merge returns a consumer that receives the deliveries of all the given ones. It ends when they all have.
func Merge(consumers ...*Consumer) *Consumer {
	t, merged := consumers[0].t, make(chan amqp.Delivery)
	var forwarders sync.WaitGroup
	for _, c := range consumers {
		forwarders.Go(func() {
			for d := range c.Deliveries {
				select {
				case merged <- d:
				case <-t.Context().Done():
					return
				}
			}
		})
	}
	go func() {
		forwarders.Wait()
		close(merged)
	}()
	return &Consumer{Deliveries: merged, t: t}
}

// Exactly returns the next n deliveries, and checks that nothing follows.
func (c *Consumer) Exactly(n int) []amqp.Delivery {
	c.t.Helper()
	got := make([]amqp.Delivery, n)
	for i := range got {
		got[i] = Await(c.t, fmt.Sprintf("delivery %d of %d", i+1, n), c.Deliveries)
	}
	c.Silent()
	return got
}

// Next returns the next delivery.
func (c *Consumer) Next() amqp.Delivery {
	c.t.Helper()
	return Await(c.t, "a delivery", c.Deliveries)
}

// Expect checks that the next deliveries have these bodies.
func (c *Consumer) Expect(bodies ...string) (got []amqp.Delivery) {
	c.t.Helper()
	for _, body := range bodies {
		d := Await(c.t, "delivery of "+body, c.Deliveries)
		Equal(c.t, "delivered body", string(d.Body), body)
		got = append(got, d)
	}
	return got
}

// Only is Expect, and also checks that nothing follows.
func (c *Consumer) Only(bodies ...string) []amqp.Delivery {
	c.t.Helper()
	got := c.Expect(bodies...)
	c.Silent()
	return got
}

// Silent checks that the consumer stays subscribed and receives nothing.
func (c *Consumer) Silent() {
	c.t.Helper()
	select {
	case d, ok := <-c.Deliveries:
		if !ok {
			c.t.Fatal("the consumer ended")
		}
		c.t.Fatalf("unexpected delivery %.80q", d.Body)
	case <-time.After(Quiet):
	}
}
