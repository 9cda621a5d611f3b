package generator

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/load/client"
)

// setUpClients is how many connections declare, bind and delete at once.
const setUpClients = 24

// Queue names the ith queue. With a fanout, stream s has queues s*Fanout and on.
func (c *Config) Queue(i int) string { return c.Name + "." + strconv.Itoa(i) }

func (c *Config) deadQueue(i int) string { return c.Queue(i) + ".dead" }

// exchange names the exchange of a stream: the default one, or its own.
func (c *Config) exchange(stream int) string {
	if c.Bindings == 0 && c.Fanout == 0 {
		return ""
	}
	return c.Name + ".x" + strconv.Itoa(stream)
}

// topic returns the nth binding's pattern, and a key that only it matches.
func topic(n int) (pattern, key string) {
	prefix := fmt.Sprintf("region%d.shop%d", n%100, n/100)
	key = prefix + ".order.created"
	return []string{key, prefix + ".*.created", prefix + ".#"}[n%3], key
}

func (c *Config) arguments() amqp.Table {
	args := amqp.Table{}
	if c.Type != "" {
		args["x-queue-type"] = c.Type
	}
	if c.Priorities > 0 && c.Type != "quorum" { // RabbitMQ's quorum queues have fixed priorities.
		args["x-max-priority"] = int64(c.Priorities)
	}
	maps.Copy(args, c.QueueArgs)
	return args
}

// DeadLetterArguments sends a queue's dead letters to the named queue, at least
// once on RabbitMQ too.
func DeadLetterArguments(target string) client.Table {
	return client.Table{
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": target,
		"x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish",
	}
}

func (c *Config) each(ctx context.Context, n int, do func(*client.Channel, int) error) error {
	return client.Each(ctx, c.URLs, c.Trust, setUpClients, n, do)
}

// Declare makes the queues, exchanges and bindings. Start calls it too.
func (c *Config) Declare(ctx context.Context) error {
	if err := c.each(ctx, c.Queues*c.copies(), c.declareQueue); err != nil {
		return fmt.Errorf("declare: %w", err)
	}
	time.Sleep(200 * time.Millisecond) // RabbitMQ's other nodes learn of a declaration late.
	return c.each(ctx, c.Queues*c.Bindings, func(ch *client.Channel, i int) error {
		pattern, _ := topic(i % c.Bindings)
		return ch.QueueBind(c.Queue(i/c.Bindings), pattern, c.exchange(i/c.Bindings), false, nil)
	})
}

func (c *Config) declareQueue(ch *client.Channel, i int) error {
	args := c.arguments()
	if c.DeadLetter {
		if _, err := ch.QueueDeclare(c.deadQueue(i), true, false, false, false, args); err != nil {
			return err
		}
		maps.Copy(args, DeadLetterArguments(c.deadQueue(i)))
	}
	if _, err := ch.QueueDeclare(c.Queue(i), true, false, false, false, args); err != nil {
		return err
	}
	switch exchange := c.exchange(i / c.copies()); {
	case c.Bindings > 0:
		return ch.ExchangeDeclare(exchange, "topic", true, false, false, false, nil)
	case c.Fanout > 0:
		if err := ch.ExchangeDeclare(exchange, "fanout", true, false, false, false, nil); err != nil {
			return err
		}
		return ch.QueueBind(c.Queue(i), "", exchange, false, nil)
	}
	return nil
}

// Delete removes what Declare made.
func (c *Config) Delete(ctx context.Context) error {
	return c.each(ctx, c.Queues*c.copies(), func(ch *client.Channel, i int) error {
		if exchange := c.exchange(i / c.copies()); exchange != "" && i%c.copies() == 0 {
			if err := ch.ExchangeDelete(exchange, false, false); err != nil {
				return err
			}
		}
		_, err := ch.QueueDelete(c.Queue(i), false, false, false)
		if err == nil && c.DeadLetter {
			_, err = ch.QueueDelete(c.deadQueue(i), false, false, false)
		}
		return err
	})
}
