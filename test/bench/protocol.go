package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/roostmq/roost/test/load/client"
	"github.com/roostmq/roost/test/load/generator"
)

const (
	// churners is how many clients repeat an operation at once: two for each node.
	churners    = 6
	smallBuffer = 4096
	replyTo     = "amq.rabbitmq.reply-to"
)

func protocolCases() []*benchCase {
	faster := func(figure string, times float64) []goal { return []goal{{figure, timesBetter, times}} }
	return []*benchCase{
		{name: "topic-10000", shape: threeNodes, goals: faster("msgs_per_s", 5), run: topicRouting},
		{name: "fanout-50", shape: threeNodes, goals: faster("msgs_per_s", 5), run: fanout},
		{name: "get", shape: threeNodes, goals: faster("msgs_per_s", 5), run: basicGet},
		{name: "connection-churn", shape: threeNodes, goals: faster("cycles_per_s", 2), run: connectionChurn},
		{name: "exclusive-churn", shape: threeNodes, goals: faster("cycles_per_s", 2), run: exclusiveChurn},
		{name: "rpc", shape: threeNodes, goals: faster("cycles_per_s", 2), run: rpc},
	}
}

// topicRouting uses a different key for each binding, so that one cached route does not serve.
func topicRouting(ctx context.Context, t *trial) (figures, error) {
	config := t.load()
	config.Bindings, config.Size, config.Confirm, config.Lead = t.scaled(10000), 256, 2000, 10000
	return generator.Measure(ctx, config)
}

// fanout counts deliveries: 50 for each publish.
func fanout(ctx context.Context, t *trial) (figures, error) {
	config := t.load()
	config.Fanout, config.Size, config.Settle = max(2, t.scaled(50)), 256, true
	config.Confirm, config.Lead, config.Prefetch, config.AckEvery = 200, 400, 400, 50
	return generator.Measure(ctx, config)
}

func basicGet(ctx context.Context, t *trial) (figures, error) {
	config := t.load()
	config.Get, config.Size, config.AckEvery, config.Confirm, config.Lead = true, 256, 1, 1000, 2000
	return generator.Measure(ctx, config)
}

// cycles has several clients repeat an operation, and measures the rate of all.
// prepare returns the operation of a client on the given node.
func (t *trial) cycles(ctx context.Context, prepare func(url string) (func() error, error)) (figures, error) {
	var operations []func() error
	for i := range churners {
		operation, err := prepare(t.urls()[i%len(t.members)])
		if err != nil {
			return nil, err
		}
		operations = append(operations, operation)
	}
	var done atomic.Int64
	var over atomic.Bool
	clients, ctx := errgroup.WithContext(ctx)
	for _, operation := range operations {
		clients.Go(func() error {
			for !over.Load() {
				if err := operation(); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})
	}
	err := pause(ctx, t.warmup)
	before, began := done.Load(), time.Now()
	if err == nil {
		err = pause(ctx, t.length)
	}
	rate := float64(done.Load()-before) / time.Since(began).Seconds()
	over.Store(true)
	if failure := clients.Wait(); failure != nil {
		return nil, failure
	}
	return figures{"cycles_per_s": rate}, err
}

// connectionChurn logs in, opens a channel and closes politely.
func connectionChurn(ctx context.Context, t *trial) (figures, error) {
	return t.cycles(ctx, func(url string) (func() error, error) {
		return func() error {
			conn, err := client.Dial(ctx, url, nil, smallBuffer)
			if err != nil {
				return err
			}
			return conn.Close()
		}, nil
	})
}

// exclusiveChurn declares a server-named exclusive queue and deletes it.
func exclusiveChurn(ctx context.Context, t *trial) (figures, error) {
	var last atomic.Value
	measured, err := t.cycles(ctx, func(url string) (func() error, error) {
		conn, err := client.Dial(ctx, url, nil, smallBuffer)
		return func() error {
			name, err := churnQueue(conn)
			last.Store(name)
			return err
		}, err
	})
	if err != nil {
		return nil, err
	}
	ch, err := t.channel(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer ch.Hangup()
	// Its owner is still connected, so a queue that was left would answer 405.
	_, err = depth(ch, fmt.Sprint(last.Load()))
	if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.NotFound {
		return nil, fmt.Errorf("a deleted queue should answer 404, got %v", err)
	}
	return measured, nil
}

func churnQueue(conn *client.Raw) (name string, err error) {
	const exclusive = uint8(1 << 2)
	reply, err := conn.Call(1, client.QueueDeclare, uint16(0), "", exclusive, client.Table{})
	if err != nil {
		return "", err
	}
	name = string(reply[1 : 1+int(reply[0])])
	_, err = conn.Call(1, client.QueueDelete, uint16(0), name, uint8(0))
	return name, err
}

// rpc has callers on every node wait for each answer of a server on one. Requests
// go through a replicated queue, and answers by direct reply-to.
func rpc(ctx context.Context, t *trial) (figures, error) {
	config := t.load()
	if err := config.Declare(ctx); err != nil {
		return nil, err
	}
	server, err := t.channel(ctx, 0)
	if err != nil {
		return nil, err
	}
	requests, err := server.Consume(config.Queue(0), "", false, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	var serving errgroup.Group
	serving.Go(func() error { return serve(ctx, server, requests) })
	measured, err := t.cycles(ctx, func(url string) (func() error, error) { return caller(ctx, url, config.Queue(0)) })
	server.Hangup()
	if err := errors.Join(err, serving.Wait()); err != nil {
		return nil, err
	}
	return measured, config.Delete(ctx)
}

func serve(ctx context.Context, ch *client.Channel, requests <-chan amqp.Delivery) error {
	for request := range requests {
		// The ack goes first: after the last answer, the connection may close at any time.
		if err := request.Ack(false); err != nil {
			return err
		}
		answer := amqp.Publishing{CorrelationId: request.CorrelationId, Body: request.Body}
		if err := ch.PublishWithContext(ctx, "", request.ReplyTo, false, false, answer); err != nil {
			return err
		}
	}
	return nil
}

func caller(ctx context.Context, url, queue string) (call func() error, err error) {
	ch, err := client.Library(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	answers, err := ch.Consume(replyTo, "", true, false, false, false, nil)
	request, calls := amqp.Publishing{ReplyTo: replyTo, DeliveryMode: amqp.Persistent, Body: make([]byte, 256)}, 0
	return func() error {
		calls++
		request.CorrelationId = strconv.Itoa(calls)
		if err := ch.PublishWithContext(ctx, "", queue, false, false, request); err != nil {
			return err
		}
		if answer := <-answers; answer.CorrelationId != request.CorrelationId || len(answer.Body) != len(request.Body) {
			return fmt.Errorf("call %d got the answer %q, of %d bytes", calls, answer.CorrelationId, len(answer.Body))
		}
		return nil
	}, err
}
