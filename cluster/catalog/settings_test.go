package catalog

import (
	"testing"

	"github.com/roostmq/roost/cluster/catalog/field"
)

func TestEachOptionAsArgumentAndPolicy(t *testing.T) {
	for _, c := range []struct {
		key       string
		good, bad any
		noPolicy  bool
		effect    func(*Settings)
	}{
		{"message-ttl", 0, -1, false, func(s *Settings) { s.MessageTTL = 0 }},
		{"expires", 5, 0, false, func(s *Settings) { s.Expires = 5 }},
		{"max-length", 5, "5", false, func(s *Settings) { s.MaxLength = 5 }},
		{"max-length-bytes", 5, 1.5, false, func(s *Settings) { s.MaxBytes = 5 }},
		{"delivery-limit", 0, -2, false, func(s *Settings) { s.DeliveryLimit = 0 }},
		{"delivery-limit", -1, nil, false, func(*Settings) {}},
		{"max-unacked", 1, 0, false, func(s *Settings) { s.MaxUnacked = 1 }},
		{"consumer-max-unacked", 5, 0, false, func(s *Settings) { s.ConsumerMaxUnacked = 5 }},
		{"consumer-timeout", 0, int64(MaxMillis + 1), false, func(s *Settings) { s.ConsumerTimeout = 0 }},
		{"overflow", "reject-publish-dlx", "drop-tail", false, func(s *Settings) { s.Overflow = RejectPublishDLX }},
		{"dead-letter-exchange", "", 1, false, func(s *Settings) { s.DeadLetter = true }},
		{"dead-letter-strategy", "at-least-once", "once", false, func(s *Settings) { s.AtLeastOnce = true }},
		{"locality", "strict", true, false, func(s *Settings) { s.Locality = LocalityStrict }},
		{"locality-boost", 5, -1, false, func(s *Settings) { s.LocalityBoost = 5 }},
		{"queue-mode", "lazy", "eager", false, func(*Settings) {}},
		{"max-priority", 255, 256, true, func(s *Settings) { s.MaxPriority = 255 }},
		{"single-active-consumer", true, "true", true, func(s *Settings) { s.SingleActive = true }},
		{"queue-type", Quorum, "stream", true, func(*Settings) {}},
	} {
		f, expected := newFixture(t), DefaultSettings()
		c.effect(&expected)
		f.refused(queue("q", field.Table{"x-" + c.key: c.bad}), PreconditionFailed, "invalid arg 'x-"+c.key+"'")
		f.do(queue("q", field.Table{"x-" + c.key: c.good}))
		want(t, "argument "+c.key, *f.View().Queue("/", "q").Settings, expected)
		if !c.noPolicy {
			f.refused(policy("p", "", 0, field.Table{c.key: c.bad}), PreconditionFailed, "invalid key '"+c.key+"'")
			f.do(queue("plain", nil), policy("p", "", 0, field.Table{c.key: c.good}))
			want(t, "policy "+c.key, *f.View().Queue("/", "plain").Settings, expected)
		}
	}
	newFixture(t).refused(queue("q", field.Table{deadLetterKeyArgument: "k"}), PreconditionFailed, "it needs x-dead-letter-exchange")
}

func TestArgumentsAgainstPolicy(t *testing.T) {
	f := newFixture(t)
	f.do(policy("p", "", 0, field.Table{
		"message-ttl": 10, "max-length": 10, "delivery-limit": -1, "overflow": "reject-publish",
		"dead-letter-exchange": "policy", "dead-letter-routing-key": "key",
	}))
	for kind, overflow := range map[string]Overflow{Classic: DropHead, Quorum: RejectPublish} {
		f.do(queue(kind, field.Table{
			QueueTypeArgument: kind, "x-message-ttl": 5, "x-max-length": 20, "x-delivery-limit": 3,
			"x-overflow": "drop-head", "x-dead-letter-exchange": "argument",
		}))
		expected := DefaultSettings()
		expected.MessageTTL, expected.MaxLength, expected.DeliveryLimit, expected.Overflow = 5, 10, 3, overflow
		expected.DeadLetter, expected.DeadLetterExchange, expected.HasDeadLetterKey, expected.DeadLetterKey = true, "argument", true, "key"
		want(t, kind, *f.View().Queue("/", kind).Settings, expected)
	}
}

func TestOnePolicyApplies(t *testing.T) {
	f := newFixture(t)
	f.queues("jobs")
	for _, step := range []struct {
		command   Command
		policy    string
		maxLength int64
	}{
		{policy("low", "^j", 0, field.Table{"max-length": 1}), "low", 1},
		{policy("high", "obs", 5, field.Table{"expires": 9}), "high", Unset},
		{PutPolicy{Vhost: "/", Name: "exchanges", ApplyTo: ApplyToExchanges, Priority: 9}, "high", Unset},
		{PutPolicy{Vhost: "/", Name: "quorum", ApplyTo: ApplyToQuorumQueues, Priority: 9}, "high", Unset},
		{policy("high", "obs", -1, field.Table{"expires": 9}), "low", 1},
		{policy("low", "^j", 0, field.Table{"max-length": 2}), "low", 2},
		{policy("low", "^(?!jobs$)", 0, nil), "high", Unset},
		{DeletePolicy{"/", "high"}, "", Unset},
	} {
		old := f.View().Queue("/", "jobs")
		index := f.do(step.command).Index
		q := f.View().Queue("/", "jobs")
		if q.Policy != step.policy || q.Settings.MaxLength != step.maxLength || (q.Revision == index) != (*q.Settings != *old.Settings) {
			t.Errorf("after %+v: policy %q, %+v, revision %d", step.command, q.Policy, q.Settings, q.Revision)
		}
	}
}
