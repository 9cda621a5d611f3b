package operate

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

const (
	consumeTag      = "roost-consume"
	consumePrefetch = 64
)

// Consume prints messages, and acks each once it is written.
type Consume struct {
	Session
	remote.AMQP
	OneQueue
	Count *uint         `short:"n" placeholder:"N" help:"Stop after this many messages."`
	Idle  time.Duration `placeholder:"DURATION" help:"Stop when no message has come for this long, such as 1s."`
	Raw   bool          `help:"Write the bodies as they are, with nothing between them."`
}

func (c *Consume) Run(s *Session) error {
	switch {
	case c.Raw && s.JSON:
		return errors.New("--raw and --json: choose one")
	case c.Count != nil && *c.Count == 0:
		return errors.New("--count: want at least 1, not 0")
	case c.Idle < 0:
		return errors.New("--idle: must not be negative")
	case c.Queue == "" || len(c.Queue) > 255:
		return errors.New("a queue's name is 1 to 255 bytes long")
	}
	conn, err := s.api.Dial(c.AMQP, c.Vhost, "consume")
	if err != nil {
		return err
	}
	defer conn.Close()
	c.Vhost = conn.Config.Vhost // --amqp-url may have named it.
	ch, err := remote.OpenChannel(conn)
	if err != nil {
		return err
	}
	if err := ch.Explain(c.consume(ch)); err != nil {
		return c.orMissing(err)
	}
	return remote.Plain(ch.Close()) // Its answer follows the last ack.
}

func (c *Consume) consume(ch *remote.Channel) error {
	// With a count, no message beyond it is taken: that would mark it as redelivered.
	prefetch := consumePrefetch
	if c.Count != nil {
		prefetch = 1
	}
	if err := ch.Qos(prefetch, 0, false); err != nil {
		return err
	}
	ctx, stop := console.UntilInterrupt()
	defer stop()
	deliveries, err := ch.Consume(c.Queue, consumeTag, false, false, false, false, nil)
	if err != nil {
		return err
	}
	for taken, last := uint(1), false; !last; taken++ {
		var idle <-chan time.Time
		if c.Idle > 0 {
			idle = time.After(c.Idle)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-idle:
			return nil
		case d, ok := <-deliveries:
			if !ok {
				return errors.New("the broker cancelled the consumer: the queue may have been deleted")
			}
			if err := c.print(d); err != nil {
				return err
			}
			if last = c.Count != nil && taken == *c.Count; last {
				err = ch.Cancel(consumeTag, false)
			}
			if err := errors.Join(err, d.Ack(false)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Consume) print(d amqp.Delivery) (err error) {
	switch {
	case c.Raw:
		_, err = os.Stdout.Write(d.Body)
	case c.JSON:
		err = console.JSON(os.Stdout, describe(d), "")
	default:
		_, err = fmt.Println(console.Literal(string(d.Body)))
	}
	return err
}

// describe gives a delivery the form that messages have in the HTTP API.
func describe(d amqp.Delivery) map[string]any {
	properties := map[string]any{
		"content_type": d.ContentType, "content_encoding": d.ContentEncoding, "delivery_mode": d.DeliveryMode, "priority": d.Priority,
		"correlation_id": d.CorrelationId, "reply_to": d.ReplyTo, "expiration": d.Expiration, "message_id": d.MessageId,
		"type": d.Type, "user_id": d.UserId, "app_id": d.AppId,
	}
	maps.DeleteFunc(properties, func(_ string, v any) bool { return v == "" || v == uint8(0) })
	if !d.Timestamp.IsZero() {
		properties["timestamp"] = d.Timestamp.Unix()
	}
	if len(d.Headers) > 0 {
		properties["headers"] = d.Headers
	}
	payload, encoding := string(d.Body), "string"
	if !utf8.Valid(d.Body) {
		payload, encoding = base64.StdEncoding.EncodeToString(d.Body), "base64"
	}
	return map[string]any{
		"exchange": d.Exchange, "routing_key": d.RoutingKey, "redelivered": d.Redelivered,
		"properties": field.ToJSON(asField(amqp.Table(properties))),
		"payload":    payload, "payload_encoding": encoding, "payload_bytes": len(d.Body),
	}
}

// asField converts the client library's types to Roost's.
func asField(value any) any {
	switch v := value.(type) {
	case amqp.Table:
		table := field.Table{}
		for name, item := range v {
			table[name] = asField(item)
		}
		return table
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = asField(item)
		}
		return items
	case amqp.Decimal:
		return field.Decimal{Scale: v.Scale, Value: v.Value}
	case time.Time:
		return v.Unix()
	}
	return value
}
