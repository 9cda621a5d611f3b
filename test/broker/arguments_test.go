package broker

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestBadQueueArguments(t *testing.T) {
	t.Parallel()
	conn := Dial(t, 1)
	for name, values := range map[string][]any{
		"x-consumer-max-unacked":    {-1, "many"},
		"x-max-unacked":             {-1, "many"},
		"x-locality":                {"nearby", 1},
		"x-locality-boost":          {"big"},
		"x-consumer-timeout":        {-1, "soon"},
		"x-delivery-limit":          {"few"},
		"x-max-length":              {-1, "long"},
		"x-max-length-bytes":        {-1, "long"},
		"x-max-priority":            {-1, 256, "high"},
		"x-overflow":                {"spill", 1},
		"x-dead-letter-exchange":    {1},
		"x-dead-letter-routing-key": {"without an exchange"},
		"x-single-active-consumer":  {"maybe"},
	} {
		for _, value := range values {
			t.Log(name, value)
			_, err := conn.Open().QueueDeclare(Name(t), true, false, false, false, amqp.Table{name: value})
			Refused(t, err, 406, name)
		}
	}
}

func TestBadConsumerArguments(t *testing.T) {
	t.Parallel()
	q, conn := queueOn(t, 0, nil), Dial(t, 1)
	for name, values := range map[string][]any{
		"x-priority":         {"high"},
		"x-prefetch":         {"manual", true},
		"x-window":           {-1, "wide"},
		"x-window-timeout":   {-1, "soon"},
		"x-consumer-timeout": {-1, "soon"},
	} {
		for _, value := range values {
			t.Log(name, value)
			args := amqp.Table{"x-window": 1}
			args[name] = value
			_, err := conn.Open().Consume(q, "", false, false, false, false, args)
			Refused(t, err, 406, name)
		}
	}
	conn.Open().Consumers(q, 0)
}

func TestUnknownTypesAreRefusedByName(t *testing.T) {
	t.Parallel()
	_, err := Open(t, 0).QueueDeclare(Name(t), true, false, false, false, amqp.Table{"x-queue-type": "stream"})
	Refused(t, err, 406, "stream")
	err = Open(t, 1).ExchangeDeclare(Name(t), "x-delayed-message", true, false, false, false, nil)
	Refused(t, err, 406, "x-delayed-message")
}

func TestRedeclareWithAnotherIntegerWidth(t *testing.T) {
	t.Parallel()
	q := queueOn(t, 0, amqp.Table{"x-message-ttl": int16(300)})
	Open(t, 1).Declare(q, amqp.Table{"x-message-ttl": int64(300)})
}

func TestUndefinedQueueTypeMeansNone(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	q := ch.Declare(ch.Queue(amqp.Table{"x-queue-type": "undefined"}), nil)
	ch.Put(q, "m")
	ch.Drain(q, "m")
}
