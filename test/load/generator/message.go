package generator

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/roostmq/roost/test/load/client"
)

const (
	stampBytes   = 16
	sequenceBits = 48
	noiseBytes   = 1 << 20
)

var (
	be    = binary.BigEndian
	epoch = time.Now()
)

// Stamp is what the first 16 bytes of a body say.
type Stamp struct {
	Publisher int
	Sequence  int64
	sent      time.Duration // Since this process began.
}

// ReadStamp reads the start of a body of at least 16 bytes.
func ReadStamp(body []byte) Stamp {
	id := be.Uint64(body)
	return Stamp{int(id >> sequenceBits), int64(id & (1<<sequenceBits - 1)), time.Duration(be.Uint64(body[8:]))}
}

func (s Stamp) write(body []byte) {
	if len(body) >= stampBytes {
		be.PutUint64(body, uint64(s.Publisher)<<sequenceBits|uint64(s.Sequence))
		be.PutUint64(body[8:], uint64(s.sent))
	}
}

// noise gives bodies that differ and do not compress.
type noise []byte

func newNoise(bodySize int) noise {
	b := make(noise, bodySize+noiseBytes)
	_, _ = rand.Read(b) // It never fails.
	return b
}

func (n noise) body(sequence int64) []byte {
	return n[sequence*4099%noiseBytes:][:len(n)-noiseBytes]
}

// envelopes lists the envelopes that a stream's messages take in turn.
func (c *Config) envelopes(stream int) []client.Envelope {
	headers := client.Table{}
	for i := range c.Headers {
		if name := fmt.Sprintf("header-%d", i); i%2 == 0 {
			headers[name] = "a-value-of-usual-length"
		} else {
			headers[name] = int64(i)
		}
	}
	n := max(1, c.Bindings)
	if c.Priorities > 0 || c.TTL > 0 {
		n = max(n, 1021)
	}
	all := make([]client.Envelope, n)
	for i := range all {
		e := client.Envelope{Exchange: c.exchange(stream), Key: c.Queue(stream), Headers: headers}
		if c.Bindings > 0 {
			_, e.Key = topic(i % c.Bindings)
		}
		mixed := i * 389 % n // Neighbours get far-apart values.
		e.Priority = uint8(mixed % (c.Priorities + 1))
		if ms := c.TTL.Milliseconds(); ms > 0 {
			e.Expiration = strconv.FormatInt(ms+ms*int64(mixed)/int64(n), 10)
		}
		all[i] = e
	}
	return all
}

// expiring returns e with the time left until ExpireAt as its expiration.
func (c *Config) expiring(e client.Envelope) (client.Envelope, error) {
	left := time.Until(c.ExpireAt).Milliseconds()
	if left <= 0 {
		return e, fmt.Errorf("%s: publishing went on past the moment of expiry", e.Key)
	}
	e.Expiration = strconv.FormatInt(left, 10)
	return e, nil
}
