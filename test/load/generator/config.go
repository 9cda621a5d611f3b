package generator

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roostmq/roost/test/load/client"
)

// Mode says which ends of the queues a run works.
type Mode string

// The modes.
const (
	Both  Mode = "both"
	Fill  Mode = "publish"
	Drain Mode = "consume"
)

// Config describes a load. Bind gives the meaning of most fields.
type Config struct {
	URLs  []string
	PIDs  []int
	Trust *tls.Config

	Name, Type string
	Mode       Mode
	Keep       bool
	QueueArgs  client.Table

	Queues, Publishers, Consumers int
	Away, Spread, OneChannel      bool
	Bindings, Fanout              int
	DeadLetter, Library           bool

	Size, Headers, Priorities int
	TTL                       time.Duration
	ExpireAt                  time.Time // If set, every message expires at this moment.

	Confirm, Tx, Lead, Rate, Count int64

	Prefetch     int
	AckEvery     int64
	Global, Get  bool
	ConsumerArgs client.Table
	Repeats      bool // Pass over a repeated message that is marked redelivered.
	Settle       bool // End by draining the queues, even if order alone shows no loss.

	Warmup, Length time.Duration
}

// Defaults is one queue with small messages and wide windows.
func Defaults() Config {
	return Config{
		URLs: []string{"amqp://guest:guest@127.0.0.1:5672/"}, Name: "load", Mode: Both,
		Queues: 1, Publishers: 1, Consumers: 1, Size: stampBytes,
		Confirm: 10000, Prefetch: 10000, AckEvery: 1000, Lead: 50000,
		QueueArgs: client.Table{}, ConsumerArgs: client.Table{},
		Warmup: time.Second, Length: 5 * time.Second,
	}
}

// Bind defines a flag for each setting, with its present value as the default.
func (c *Config) Bind(f *flag.FlagSet) {
	f.Func("urls", "the nodes, comma-separated; queue i is declared on node i (default "+c.URLs[0]+")", func(s string) error {
		c.URLs = strings.Split(s, ",")
		return nil
	})
	f.Func("pids", "the broker's process ids, comma-separated, for CPU and memory", func(s string) (err error) {
		c.PIDs, err = ParsePIDs(s)
		return err
	})
	f.Func("ca", "PEM `file` of the authority to trust for amqps URLs", c.trustFile)
	f.StringVar(&c.Name, "name", c.Name, "queue name prefix")
	f.StringVar(&c.Type, "type", c.Type, "x-queue-type")
	f.StringVar((*string)(&c.Mode), "mode", string(c.Mode), "both (on fresh queues, deleted afterwards), publish (fill) or consume (drain)")
	f.BoolVar(&c.Keep, "keep", c.Keep, "leave the queues in place after -mode both")
	f.Func("queue-arg", "a queue argument, as `name=value`; may be repeated", setter(c.QueueArgs))
	f.Func("consumer-arg", "a consumer argument, as `name=value`; may be repeated", setter(c.ConsumerArgs))
	f.IntVar(&c.Queues, "queues", c.Queues, "queues, each with its own publishers and consumers")
	f.IntVar(&c.Publishers, "publishers", c.Publishers, "publishing connections per queue")
	f.IntVar(&c.Consumers, "consumers", c.Consumers, "consuming connections per queue")
	f.BoolVar(&c.Away, "away", c.Away, "publish and consume on nodes other than the declaring one")
	f.BoolVar(&c.Spread, "spread", c.Spread, "deal each queue's clients out over all nodes")
	f.BoolVar(&c.OneChannel, "one-channel", c.OneChannel, "consume all queues on one channel")
	f.IntVar(&c.Bindings, "bindings", c.Bindings, "route through a topic exchange with this many bindings, using each in turn")
	f.IntVar(&c.Fanout, "fanout", c.Fanout, "route through a fanout exchange to this many queues; every copy counts")
	f.BoolVar(&c.DeadLetter, "dead-letter", c.DeadLetter, "reject each message, and consume it from a dead-letter queue")
	f.BoolVar(&c.Library, "library", c.Library, "publish and consume with amqp091-go")
	f.IntVar(&c.Size, "size", c.Size, "body bytes; bodies under 16 are counted, but carry no stamp")
	f.IntVar(&c.Headers, "headers", c.Headers, "headers per message")
	f.IntVar(&c.Priorities, "priorities", c.Priorities, "mix priorities from 0 to this; sets x-max-priority unless -type is quorum")
	f.DurationVar(&c.TTL, "ttl", c.TTL, "mix expirations from this to twice this")
	f.Int64Var(&c.Confirm, "confirm", c.Confirm, "unconfirmed publishes allowed per publisher; 0 turns confirms off")
	f.Int64Var(&c.Tx, "tx", c.Tx, "publish in transactions of this many messages, in place of confirms")
	f.Int64Var(&c.Lead, "lead", c.Lead, "how far a publisher may run ahead of the consumers")
	f.Int64Var(&c.Rate, "rate", c.Rate, "publishes a second per publisher; 0 is as fast as possible")
	f.Int64Var(&c.Count, "count", c.Count, "stop after this many messages per publisher, in place of -time")
	f.IntVar(&c.Prefetch, "prefetch", c.Prefetch, "consumer prefetch")
	f.Int64Var(&c.AckEvery, "ack", c.AckEvery, "ack every Nth delivery; 0 is auto-ack")
	f.BoolVar(&c.Global, "global", c.Global, "apply -prefetch to the whole channel")
	f.BoolVar(&c.Get, "get", c.Get, "fetch with basic.get, one message at a time")
	f.DurationVar(&c.Warmup, "warmup", c.Warmup, "unmeasured time before -time")
	f.DurationVar(&c.Length, "time", c.Length, "measured time")
}

// ParsePIDs reads comma-separated process ids.
func ParsePIDs(list string) (pids []int, err error) {
	for text := range strings.SplitSeq(list, ",") {
		pid, err := strconv.Atoi(text)
		if err != nil || pid <= 0 {
			return nil, fmt.Errorf("%q is not a process id", text)
		}
		pids = append(pids, pid)
	}
	return pids, nil
}

func (c *Config) trustFile(path string) error {
	certificates, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	c.Trust = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !c.Trust.RootCAs.AppendCertsFromPEM(certificates) {
		return errors.New("it holds no certificate")
	}
	return nil
}

func setter(table client.Table) func(string) error {
	return func(pair string) error {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return errors.New("want name=value")
		}
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			table[name] = n
		} else if value == "true" || value == "false" {
			table[name] = value == "true"
		} else {
			table[name] = value
		}
		return nil
	}
}

// Validate refuses settings that could not run, or could not be checked.
func (c *Config) Validate() error {
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{!slices.Contains([]Mode{Both, Fill, Drain}, c.Mode), "-mode must be both, publish or consume"},
		{min(c.Queues, c.Publishers, c.Consumers) < 1 || c.Lead < 1, "-queues, -publishers, -consumers and -lead must be at least 1"},
		{min(c.Size, c.Headers, c.Priorities, c.Prefetch, c.Bindings, c.Fanout) < 0, "sizes and limits cannot be negative"},
		{min(c.Confirm, c.Tx, c.Rate, c.Count, c.AckEvery) < 0, "counts and rates cannot be negative"},
		{max(c.Prefetch, c.Publishers) > math.MaxUint16, "-prefetch and -publishers must be at most 65535"},
		{c.Priorities > math.MaxUint8, "-priorities must be at most 255"},
		{c.Size < stampBytes && c.Publishers > 1, "bodies under 16 bytes allow one publisher per queue"},
		{c.Mode == Fill && c.Confirm == 0 && c.Tx == 0, "-mode publish needs confirms or transactions"},
		{c.Prefetch > 0 && c.AckEvery > int64(c.Prefetch), "-ack cannot be more than -prefetch"},
		{c.Tx > c.Lead, "-tx cannot be more than -lead"},
		{c.Bindings > 0 && c.Fanout > 0, "choose -bindings or -fanout"},
		{c.OneChannel && (c.Consumers > 1 || c.Get || c.Mode != Both), "-one-channel needs -mode both, one consumer and no -get"},
		{c.Library && (c.Get || c.Tx > 0 || c.OneChannel), "-library cannot be used with -get, -tx or -one-channel"},
	} {
		if rule.broken {
			return errors.New(rule.text)
		}
	}
	return nil
}

// ordered says that each consumer must see each publisher's messages in order.
func (c *Config) ordered() bool { return c.Size >= stampBytes && c.Priorities == 0 && !c.DeadLetter }

// gapless says that order alone shows that nothing was lost.
func (c *Config) gapless() bool { return c.ordered() && c.Consumers == 1 }

// copies is how many queues each message reaches.
func (c *Config) copies() int { return max(1, c.Fanout) }

// node returns the node of a queue's nth client, shift nodes on if clients keep away.
func (c *Config) node(queue, nth, shift int) int {
	if c.Away {
		queue += shift
	}
	if c.Spread {
		queue += nth
	}
	return queue % len(c.URLs)
}
