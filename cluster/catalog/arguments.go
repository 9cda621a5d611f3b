package catalog

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// MaxMillis is the longest TTL, expiry or timeout: ten years, as in RabbitMQ.
const MaxMillis = 10 * 365 * 24 * 60 * 60 * 1000

// A queueOption is a queue argument that Roost knows. Others are kept and ignored.
type queueOption struct {
	argument string
	policy   bool // whether a policy can set it, under its name without "x-"
	compared bool // whether a redeclare must repeat it
	set      setter
}

// A setter checks a value and merges it into s. Of a queue's two sources the
// weaker comes first, so a setter that overwrites lets the stronger win.
type setter func(s *Settings, value any) error

const (
	deadLetterExchangeArgument = "x-dead-letter-exchange"
	deadLetterKeyArgument      = "x-dead-letter-routing-key"
	overflowArgument           = "x-overflow"
)

var queueOptions = []queueOption{
	{argument: "x-message-ttl", policy: true, compared: true,
		set: lowest(0, MaxMillis, func(s *Settings) *int64 { return &s.MessageTTL })},
	{argument: "x-expires", policy: true, compared: true,
		set: lowest(1, MaxMillis, func(s *Settings) *int64 { return &s.Expires })},
	{argument: "x-max-length", policy: true, compared: true,
		set: lowest(0, math.MaxInt64, func(s *Settings) *int64 { return &s.MaxLength })},
	{argument: "x-max-length-bytes", policy: true, compared: true,
		set: lowest(0, math.MaxInt64, func(s *Settings) *int64 { return &s.MaxBytes })},
	{argument: "x-delivery-limit", policy: true, compared: true,
		set: lowest(Unset, math.MaxInt64, func(s *Settings) *int64 { return &s.DeliveryLimit })},
	{argument: "x-max-unacked", policy: true, compared: true,
		set: lowest(1, math.MaxInt64, func(s *Settings) *int64 { return &s.MaxUnacked })},
	{argument: "x-consumer-max-unacked", policy: true, compared: true,
		set: lowest(1, math.MaxInt64, func(s *Settings) *int64 { return &s.ConsumerMaxUnacked })},
	{argument: "x-consumer-timeout", policy: true,
		set: integer(0, MaxMillis, func(s *Settings, ms int64) {
			// 0 turns the timeout off, so any other value is the tighter one.
			if s.ConsumerTimeout <= 0 || (ms > 0 && ms < s.ConsumerTimeout) {
				s.ConsumerTimeout = ms
			}
		})},
	{argument: overflowArgument, policy: true, compared: true,
		set: choice(overflowNames, func(s *Settings, i uint8) { s.Overflow = Overflow(i) })},
	{argument: deadLetterExchangeArgument, policy: true, compared: true,
		set: named(func(s *Settings, name string) { s.DeadLetter, s.DeadLetterExchange = true, name })},
	{argument: deadLetterKeyArgument, policy: true, compared: true,
		set: named(func(s *Settings, key string) { s.HasDeadLetterKey, s.DeadLetterKey = true, key })},
	{argument: "x-dead-letter-strategy", policy: true, compared: true,
		set: choice([]string{"at-most-once", "at-least-once"}, func(s *Settings, i uint8) { s.AtLeastOnce = i == 1 })},
	{argument: "x-locality", policy: true, compared: true,
		set: choice(localityNames, func(s *Settings, i uint8) { s.Locality = Locality(i) })},
	{argument: "x-locality-boost", policy: true, compared: true,
		set: integer(0, math.MaxInt32, func(s *Settings, boost int64) { s.LocalityBoost = boost })},
	{argument: "x-max-priority", compared: true,
		set: integer(0, math.MaxUint8, func(s *Settings, n int64) { s.MaxPriority = uint8(n) })},
	{argument: "x-single-active-consumer", compared: true, set: setSingleActive},
	{argument: QueueTypeArgument, set: checkTypeArgument},

	// These tune RabbitMQ's storage and placement, and change nothing here.
	{argument: "x-queue-mode", policy: true, compared: true, set: choice([]string{"default", "lazy"}, ignore)},
	{argument: "x-queue-version", policy: true, set: integer(1, 2, ignore)},
	{argument: "x-queue-leader-locator", policy: true, set: named(ignore)},
	{argument: "x-queue-master-locator", policy: true, set: named(ignore)},
	{argument: "x-max-in-memory-length", policy: true, set: integer(0, math.MaxInt64, ignore)},
	{argument: "x-max-in-memory-bytes", policy: true, set: integer(0, math.MaxInt64, ignore)},
	{argument: "x-target-group-size", policy: true, set: integer(1, math.MaxInt64, ignore)},
	{argument: "x-quorum-initial-group-size", set: integer(1, math.MaxInt64, ignore)},
}

func (o *queueOption) policyKey() string { return strings.TrimPrefix(o.argument, "x-") }

// KnownQueueArgument reports whether name is a queue argument that Roost checks.
func KnownQueueArgument(name string) bool {
	return slices.ContainsFunc(queueOptions, func(o queueOption) bool { return o.argument == name })
}

func checkQueueArguments(subject resource, args field.Table) *Error {
	s := DefaultSettings()
	for _, option := range queueOptions {
		if value, ok := args[option.argument]; ok {
			if err := option.set(&s, value); err != nil {
				return invalidArgument(subject, option.argument, err)
			}
		}
	}
	if s.HasDeadLetterKey && !s.DeadLetter {
		return invalidArgument(subject, deadLetterKeyArgument, errors.New("it needs "+deadLetterExchangeArgument))
	}
	return nil
}

// resolveSettings merges a queue's arguments with its policy as RabbitMQ does:
// of two limits the lower holds, and otherwise the argument wins, except that a
// policy's overflow wins on a quorum queue.
func resolveSettings(q *Queue, policy field.Table) Settings {
	s := DefaultSettings()
	s.AutoDelete = q.AutoDelete
	for _, option := range queueOptions {
		// Both sources were checked when they were stored.
		value, inPolicy := policy[option.policyKey()]
		if inPolicy {
			_ = option.set(&s, value)
		}
		overruled := inPolicy && q.Type == Quorum && option.argument == overflowArgument
		if value, stated := q.Args.Get(option.argument); stated && !overruled {
			_ = option.set(&s, value)
		}
	}
	return s
}

func ignore[T any](*Settings, T) {}

func integer(least, most int64, store func(*Settings, int64)) setter {
	return func(s *Settings, value any) error {
		n, ok := field.Int(value)
		switch {
		case !ok:
			return fmt.Errorf("expected an integer, got %s", describe(value))
		case n < least:
			return fmt.Errorf("%d is below the minimum of %d", n, least)
		case n > most:
			return fmt.Errorf("%d is above the maximum of %d", n, most)
		}
		store(s, n)
		return nil
	}
}

func lowest(least, most int64, limit func(*Settings) *int64) setter {
	return integer(least, most, func(s *Settings, n int64) {
		if current := limit(s); *current == Unset || (n != Unset && n < *current) {
			*current = n
		}
	})
}

func choice(names []string, store func(*Settings, uint8)) setter {
	return func(s *Settings, value any) error {
		name, _ := value.(string)
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("expected one of %s, got %s", strings.Join(names, ", "), describe(value))
		}
		store(s, uint8(i))
		return nil
	}
}

func named(store func(*Settings, string)) setter {
	return func(s *Settings, value any) error {
		name, err := asName(value)
		if err == nil {
			store(s, name)
		}
		return err
	}
}

func asName(value any) (string, error) {
	name, ok := value.(string)
	if !ok {
		return "", fmt.Errorf("expected a string, got %s", describe(value))
	}
	if len(name) > MaxNameBytes {
		return "", fmt.Errorf("it is %d bytes long; the limit is %d", len(name), MaxNameBytes)
	}
	return name, nil
}

func setSingleActive(s *Settings, value any) error {
	var ok bool
	if s.SingleActive, ok = value.(bool); !ok {
		return fmt.Errorf("expected a boolean, got %s", describe(value))
	}
	return nil
}

func checkTypeArgument(_ *Settings, value any) error {
	kind, err := asName(value)
	if err != nil {
		return err
	}
	return checkQueueType(kind)
}
