package message

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// Reasons for which a message dies, as x-death spells them.
const (
	ReasonRejected      = "rejected"
	ReasonExpired       = "expired"
	ReasonMaxLength     = "maxlen"
	ReasonDeliveryLimit = "delivery_limit"
)

const headerDeaths = "x-death"

// Death says where and why a message died, and where its dead letter goes.
type Death struct {
	Queue, Reason string
	At            time.Time
	Exchange      string
	Key           string // Replaces the message's routing keys, if HasKey.
	HasKey        bool
}

// DeadLetter returns the message that d turns m into; it aliases m's key and body.
//
// keys are all the routing keys to route it by: dead.Key first, then any from
// CC and BCC. cycle names the queues that it must not enter, which are those it
// has died in since it was last rejected.
//
// As in RabbitMQ 4, the history starts when the message is published: an x-death
// header that the publisher sent is replaced.
func DeadLetter(m *Message, d Death) (dead Message, keys []string, cycle []string, err error) {
	var p Properties
	if err := p.Parse(m.Properties); err != nil {
		return Message{}, nil, nil, err
	}
	if keys, err = p.appendKeys([]string{string(m.Key)}, HeaderCC); err != nil {
		return Message{}, nil, nil, err
	}
	history, cycle := record(m, &p, d, keys)
	if keys, err = p.appendKeys(keys, HeaderBCC); err != nil {
		return Message{}, nil, nil, err
	}

	dead = Message{Exchange: []byte(d.Exchange), Key: m.Key, Body: m.Body, DeadLettered: true}
	if d.HasKey {
		dead.Key, keys = []byte(d.Key), []string{d.Key}
		p.DeleteHeader(HeaderCC)
	}
	p.DeleteHeader(HeaderBCC)
	p.Flags &^= FlagExpiration // It would expire again in the next queue.
	p.SetHeader(headerDeaths, history)
	if !m.DeadLettered {
		p.SetHeader("x-first-death-exchange", string(m.Exchange))
		p.SetHeader("x-first-death-queue", d.Queue)
		p.SetHeader("x-first-death-reason", d.Reason)
	}
	p.SetHeader("x-last-death-exchange", string(m.Exchange))
	p.SetHeader("x-last-death-queue", d.Queue)
	p.SetHeader("x-last-death-reason", d.Reason)
	dead.Properties = p.Append(make([]byte, 0, len(m.Properties)+len(p.Headers)+4))
	return dead, keys, cycle, nil
}

// record returns the x-death entries with d counted: one for each queue and
// reason, the latest first. It also returns the queues that would close a cycle.
func record(m *Message, p *Properties, d Death, shownKeys []string) (history []any, cycle []string) {
	history = []any{nil}
	rejected := d.Reason == ReasonRejected
	if !rejected {
		cycle = []string{d.Queue}
	}
	var earlier field.Value
	if m.DeadLettered {
		earlier, _ = p.Headers.Find(headerDeaths)
	}
	for item := range earlier.Items() {
		entry, _ := item.Table()
		queue, reason := text(entry, "queue"), text(entry, "reason")
		if queue == d.Queue && reason == d.Reason {
			v, _ := entry.Find("count")
			count, _ := v.Int()
			history[0] = field.Append(without(entry, "count"), "count", count+1)
			continue
		}
		history = append(history, item)
		rejected = rejected || reason == ReasonRejected
		if !rejected && queue != d.Queue {
			cycle = append(cycle, queue)
		}
	}
	if history[0] == nil {
		history[0] = newEntry(m, p, d, shownKeys)
	}
	return history, cycle
}

func newEntry(m *Message, p *Properties, d Death, shownKeys []string) field.Raw {
	keys := make([]any, len(shownKeys))
	for i, key := range shownKeys {
		keys[i] = key
	}
	entry := field.Append(make(field.Raw, 0, 192), "count", int64(1))
	entry = field.Append(entry, "reason", d.Reason)
	entry = field.Append(entry, "queue", d.Queue)
	entry = field.Append(entry, "time", field.Timestamp(d.At.Unix()))
	entry = field.Append(entry, "exchange", string(m.Exchange))
	entry = field.Append(entry, "routing-keys", keys)
	if p.Has(FlagExpiration) {
		entry = field.Append(entry, "original-expiration", string(p.Expiration))
	}
	return entry
}

func text(table field.Raw, name string) string {
	v, _ := table.Find(name)
	s, _ := v.Text()
	return string(s)
}
