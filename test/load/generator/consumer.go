package generator

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/test/load/client"
)

// subscription is one consumer's view of one queue.
type subscription struct {
	queue  string
	stream *stream
	branch int     // Which of the stream's queues this is.
	next   []int64 // For each publisher, the sequence number after the last one seen.
}

// consumer is one channel. Its consumer tags are indexes into subscriptions.
type consumer struct {
	*Run
	node          int
	subscriptions []subscription
	rejects       bool // It turns every message into a dead letter, and counts none.

	got      int64
	touched  []*publisher // Those with more room since the last report.
	reported atomic.Int64

	mu         sync.Mutex
	latencies  []time.Duration
	lastReport time.Time
	longestGap time.Duration
}

// take checks and counts a delivery. start is the beginning of its body.
func (c *consumer) take(s *subscription, size int, start []byte, redelivered bool) error {
	if size != c.config.Size {
		return fmt.Errorf("%s: got a body of %d bytes, want %d", s.queue, size, c.config.Size)
	}
	var stamp Stamp
	if size >= stampBytes {
		if stamp = ReadStamp(start); stamp.Publisher >= len(s.next) {
			return fmt.Errorf("%s: got a message of unknown publisher %d", s.queue, stamp.Publisher)
		}
	}
	if want := s.next[stamp.Publisher]; stamp.Sequence != want && c.config.ordered() {
		if stamp.Sequence < want && redelivered && c.config.Repeats {
			return nil
		}
		joinsLate := c.config.Mode == Drain && want == 0
		if stamp.Sequence < want || c.config.gapless() && !joinsLate {
			return fmt.Errorf("%s: got message %d, want %d", s.queue, stamp.Sequence, want)
		}
	}
	s.next[stamp.Publisher] = stamp.Sequence + 1
	p := s.stream.publishers[stamp.Publisher]
	if !c.config.gapless() {
		p.taken[s.branch].checksum.Add(mix(stamp.Sequence))
	}
	p.taken[s.branch].count.Add(1)
	if n := len(c.touched); n == 0 || c.touched[n-1] != p {
		c.touched = append(c.touched, p)
	}
	if (c.got%64 == 0 || c.config.Rate > 0) && c.config.Mode == Both && size >= stampBytes {
		c.mu.Lock()
		c.latencies = append(c.latencies, time.Since(epoch)-stamp.sent)
		c.mu.Unlock()
	}
	c.got++
	return nil
}

// report makes what take counted visible, and wakes the publishers it made room for.
func (c *consumer) report() {
	if len(c.touched) == 0 {
		return
	}
	for _, p := range c.touched {
		p.wake()
	}
	c.touched = c.touched[:0]
	c.mu.Lock()
	now := time.Now()
	if !c.lastReport.IsZero() {
		c.longestGap = max(c.longestGap, now.Sub(c.lastReport))
	}
	c.lastReport = now
	c.mu.Unlock()
	c.reported.Store(c.got)
}

// complete says that a run of a fixed count has nothing more for this consumer.
func (c *consumer) complete() bool {
	return c.config.Count > 0 && c.got == c.config.Count*int64(c.config.Publishers*len(c.subscriptions))
}

// connect subscribes, and returns the loop that consumes.
func (c *consumer) connect(ctx context.Context, url string) (func() error, error) {
	if c.config.Library && !c.rejects {
		return c.connectLibrary(ctx, url)
	}
	// Thousands of connections must not cost the generator gigabytes.
	conn, err := client.Dial(ctx, url, c.config.Trust, min(2*client.FrameMax, max(8<<10, (32<<20)/len(c.consumers))))
	if err == nil && !c.config.Get {
		err = c.subscribe(conn)
	}
	return func() error { return c.consume(conn) }, err
}

// ackEvery is after how many deliveries the consumer settles; 0 is auto-ack.
func (c *consumer) ackEvery() int64 {
	if c.rejects {
		return 1
	}
	return c.config.AckEvery
}

func (c *consumer) subscribe(conn *client.Raw) error {
	noAck := client.Bit(c.ackEvery() == 0) << 1
	if noAck == 0 {
		if _, err := conn.Call(1, client.BasicQos, uint32(0), uint16(c.config.Prefetch), client.Bit(c.config.Global)); err != nil {
			return err
		}
	}
	for i, s := range c.subscriptions {
		if _, err := conn.Call(1, client.BasicConsume, uint16(0), s.queue, strconv.Itoa(i), noAck, c.config.ConsumerArgs); err != nil {
			return err
		}
	}
	return nil
}

func (c *consumer) consume(conn *client.Raw) error {
	const tagAt = 11 // Of an ack or a reject, in its frame.
	every := c.ackEvery()
	settle := client.Method(1, client.BasicAck, uint64(0), client.Bit(every > 1))
	if c.rejects {
		settle = client.Method(1, client.BasicReject, uint64(0), uint8(0))
	}
	var get []byte
	if c.config.Get {
		get = client.Method(1, client.BasicGet, uint16(0), c.subscriptions[0].queue, client.Bit(every == 0))
	}
	out := append([]byte(nil), get...)
	for deliveries := int64(1); ; {
		if conn.Idle() || len(out) > 4096 || deliveries%1024 == 0 {
			if len(out) > 0 {
				if err := conn.Send(out); err != nil {
					return err
				}
				out = out[:0]
			}
			c.report()
		}
		tag, err := c.receive(conn)
		if err != nil {
			return err
		}
		if tag != 0 {
			if every > 0 && (deliveries%every == 0 || c.complete()) {
				be.PutUint64(settle[tagAt:], tag)
				out = append(out, settle...)
			}
			deliveries++
		}
		if c.complete() {
			// Close first, so that the run ends with the last ack at the broker.
			defer c.report()
			return errors.Join(conn.Send(out), conn.Close())
		}
		out = append(out, get...)
	}
}

// receive reads one delivery and returns its tag, or 0 for an empty basic.get.
func (c *consumer) receive(conn *client.Raw) (tag uint64, err error) {
	method, err := expect(conn, client.FrameMethod)
	if err != nil {
		return 0, err
	}
	index := 0
	switch id := be.Uint32(method); id {
	case client.BasicDeliver:
		for _, digit := range method[5 : 5+method[4]] {
			index = index*10 + int(digit-'0')
		}
		method = method[5+method[4]:]
	case client.BasicGetOk:
		method = method[4:]
	case client.BasicGetEmpty:
		return 0, nil
	default:
		return 0, fmt.Errorf("got method %d.%d, want a delivery", id>>16, id&0xFFFF)
	}
	tag, redelivered := be.Uint64(method), method[8]&1 == 1
	header, err := expect(conn, client.FrameHeader)
	if err != nil {
		return 0, err
	}
	size := int(be.Uint64(header[4:]))
	var start [stampBytes]byte
	for read := 0; read < size; {
		part, err := expect(conn, client.FrameBody)
		if err != nil {
			return 0, err
		}
		if read < stampBytes {
			copy(start[read:], part)
		}
		read += len(part)
	}
	if c.rejects {
		return tag, nil
	}
	return tag, c.take(&c.subscriptions[index], size, start[:], redelivered)
}

func expect(conn *client.Raw, want byte) ([]byte, error) {
	kind, payload, err := conn.Next()
	if err == nil && kind != want {
		err = fmt.Errorf("got a frame of kind %d, want %d", kind, want)
	}
	return payload, err
}
