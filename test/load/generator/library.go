package generator

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/load/client"
)

func (p *publisher) connectLibrary(ctx context.Context, url string) (func() error, error) {
	ch, err := client.Library(ctx, url, p.config.Trust)
	if err != nil {
		return nil, err
	}
	if p.config.Confirm > 0 {
		// Room for the whole window: the library's reader blocks on a full channel.
		confirms := ch.NotifyPublish(make(chan amqp.Confirmation, p.config.Confirm))
		p.spawn(func() error {
			for confirm := range confirms {
				if !confirm.Ack {
					return errors.New("the broker refused a publish")
				}
				p.confirm(int64(confirm.DeliveryTag), false)
			}
			return errors.New("a publisher's channel closed")
		})
		err = ch.Confirm(false)
	}
	return func() error { return p.publishLibrary(ctx, ch) }, err
}

func (p *publisher) publishLibrary(ctx context.Context, ch *client.Channel) error {
	body := make([]byte, p.config.Size)
	for p.await(ctx) > 0 {
		sequence := p.sent.Add(1) - 1
		copy(body, p.noise.body(sequence))
		Stamp{p.id, sequence, time.Since(epoch)}.write(body)
		e := p.stream.envelopes[sequence%int64(len(p.stream.envelopes))]
		err := ch.PublishWithContext(ctx, e.Exchange, e.Key, false, false, amqp.Publishing{
			DeliveryMode: amqp.Persistent, Headers: amqp.Table(e.Headers),
			Priority: e.Priority, Expiration: e.Expiration, Body: body,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *consumer) connectLibrary(ctx context.Context, url string) (func() error, error) {
	ch, err := client.Library(ctx, url, c.config.Trust)
	if err != nil {
		return nil, err
	}
	if err := ch.Qos(c.config.Prefetch, 0, c.config.Global); err != nil {
		return nil, err
	}
	s, every := &c.subscriptions[0], c.config.AckEvery
	deliveries, err := ch.Consume(s.queue, "", every == 0, false, false, false, amqp.Table(c.config.ConsumerArgs))
	return func() error {
		for d := range deliveries {
			if err := c.take(s, len(d.Body), d.Body, d.Redelivered); err != nil {
				return err
			}
			if every > 0 && (c.got%every == 0 || c.complete()) {
				if err := d.Ack(every > 1); err != nil {
					return err
				}
			}
			if c.complete() {
				ch.Hangup()
				c.report()
				return nil
			}
			c.report()
		}
		return fmt.Errorf("%s: the consumer was closed or cancelled", s.queue)
	}, err
}
