package generator

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/roostmq/roost/test/load/client"
)

// writeBytes is about how much a publisher sends in one write.
const writeBytes = 64 << 10

// stream is the publishers of one queue, or of one fanout exchange.
type stream struct {
	publishers []*publisher
	envelopes  []client.Envelope
	heads      [][]byte // The envelopes as frames.
}

// tally is what consumers took from one queue of one publisher's messages.
type tally struct {
	count    atomic.Int64
	checksum atomic.Uint64
}

// mix spreads a sequence number, so that a loss and a repeat do not cancel in a sum.
func mix(sequence int64) uint64 {
	x := uint64(sequence+1) * 0x9E3779B97F4A7C15
	return (x ^ x>>32) * x
}

type publisher struct {
	*Run
	stream   *stream
	id       int
	progress chan struct{} // Capacity one: signals merge.

	sent, confirmed atomic.Int64
	taken           []tally // One for each queue that the stream reaches.
	stopped         atomic.Bool
	began           time.Time

	early map[int64]bool // Confirms that came ahead of an earlier one.
}

func (p *publisher) wake() {
	select {
	case p.progress <- struct{}{}:
	default:
	}
}

// room is how many more messages may be sent now.
func (p *publisher) room(sent int64) int64 {
	c, n := &p.config, int64(math.MaxInt64)
	if c.Count > 0 {
		n = c.Count - sent
	}
	if c.Tx > 0 {
		n = min(n, c.Tx-sent%c.Tx)
	} else if c.Confirm > 0 {
		n = min(n, c.Confirm-(sent-p.confirmed.Load()))
	}
	if c.Mode == Both {
		for i := range p.taken {
			n = min(n, c.Lead-(sent-p.taken[i].count.Load()))
		}
	}
	return n
}

// await blocks until messages may be sent and says how many, or 0 at the end of the run.
func (p *publisher) await(ctx context.Context) int64 {
	sent, rate := p.sent.Load(), p.config.Rate
	if sent == 0 {
		p.began = time.Now()
	}
	// An open transaction is filled first, or its messages would count as lost.
	for !p.ending.Load() || p.config.Tx > 0 && sent > p.confirmed.Load() {
		if n := p.room(sent); n > 0 {
			if rate > 0 {
				time.Sleep(time.Until(p.began.Add(time.Duration(sent) * time.Second / time.Duration(rate))))
				n = min(n, max(1, int64(time.Since(p.began).Seconds()*float64(rate))-sent))
			}
			return n
		}
		select {
		case <-p.progress:
		case <-ctx.Done():
			return 0
		}
	}
	p.stopped.Store(true)
	return 0
}

// confirm records a confirm. One goroutine calls it.
func (p *publisher) confirm(tag int64, multiple bool) {
	floor := p.confirmed.Load()
	if multiple || tag == floor+1 {
		floor = max(floor, tag)
	} else {
		p.early[tag] = true
	}
	for p.early[floor+1] {
		floor++
		delete(p.early, floor)
	}
	p.confirmed.Store(floor)
	p.wake()
}

// connect returns the loop that publishes.
func (p *publisher) connect(ctx context.Context, url string) (func() error, error) {
	if p.config.Library {
		return p.connectLibrary(ctx, url)
	}
	conn, err := client.Dial(ctx, url, p.config.Trust, 8<<10)
	if err != nil {
		return nil, err
	}
	if p.config.Tx > 0 {
		_, err = conn.Call(1, client.TxSelect)
	} else {
		if p.config.Confirm > 0 {
			_, err = conn.Call(1, client.ConfirmSelect, uint8(0))
		}
		p.spawn(func() error { return p.readConfirms(conn) })
	}
	return func() error { return p.publish(ctx, conn) }, err
}

func (p *publisher) publish(ctx context.Context, conn *client.Raw) error {
	c, heads := &p.config, p.stream.heads
	var out, first []byte
	for n := p.await(ctx); n > 0; n = p.await(ctx) {
		if !c.ExpireAt.IsZero() {
			envelope, err := c.expiring(p.stream.envelopes[0])
			if err != nil {
				return err
			}
			heads = [][]byte{envelope.Frames(c.Size)}
		}
		stamp := Stamp{p.id, p.sent.Load(), time.Since(epoch)}
		head := int((stamp.Sequence + int64(p.id)) % int64(len(heads)))
		for out = out[:0]; n > 0 && len(out) < writeBytes; n-- {
			out, first = client.AppendBody(append(out, heads[head]...), p.noise.body(stamp.Sequence))
			stamp.write(first)
			stamp.Sequence++
			if head++; head == len(heads) {
				head = 0
			}
		}
		p.sent.Store(stamp.Sequence)
		if err := conn.Send(out); err != nil {
			return err
		}
		if c.Tx > 0 && (stamp.Sequence%c.Tx == 0 || stamp.Sequence == c.Count) {
			if _, err := conn.Call(1, client.TxCommit); err != nil {
				return err
			}
			p.confirmed.Store(stamp.Sequence)
		}
	}
	return nil
}

// readConfirms runs with confirms off too, to learn why the broker closes.
func (p *publisher) readConfirms(conn *client.Raw) error {
	for {
		kind, payload, err := conn.Next()
		if err != nil {
			return err
		}
		if kind == client.FrameMethod && be.Uint32(payload) == client.BasicAck {
			p.confirm(int64(be.Uint64(payload[4:])), payload[12]&1 == 1)
		}
	}
}
