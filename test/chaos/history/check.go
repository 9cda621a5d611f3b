package history

import (
	"fmt"
	"slices"
	"time"
)

// Rule names a kind of violation.
type Rule string

// The rules. docs/reliability.md explains each.
const (
	Lost        Rule = "lost"
	Stuck       Rule = "stuck"
	Invented    Rule = "invented"
	Reordered   Rule = "reordered"
	Unmarked    Rule = "unmarked duplicate"
	Duplicate   Rule = "duplicate"
	Error       Rule = "error"
	Minority    Rule = "minority"
	Unconfirmed Rule = "lost confirm"
	Exceeded    Rule = "limit exceeded"
	HalfMade    Rule = "half-made queue"
)

// Violation is a broken rule.
type Violation struct {
	Rule Rule
	At   time.Time
	Text string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s %s: %s", v.At.Format("15:04:05.000"), v.Rule, v.Text)
}

// Queue is what the checker must know of a queue.
type Queue struct {
	// Ordered says that it has a single active consumer, which requeues only under a prefetch of one.
	// Between competing consumers no order is promised.
	Ordered bool
	// MaxUnacked limits the whole queue, and ConsumerMaxUnacked each consumer. Zero is no limit.
	MaxUnacked, ConsumerMaxUnacked int
	// DeadLetters is the queue that gets what is rejected.
	DeadLetters string
}

// Check returns the violations in the history of a run that ended by healing and draining every queue.
func Check(queues map[string]Queue, events []Event) []Violation {
	c := &checker{queues: queues, events: events, faults: readFaults(events)}
	c.checkClients()
	c.checkMessages()
	c.checkLimits()
	c.checkQueues()
	slices.SortStableFunc(c.violations, func(a, b Violation) int { return a.At.Compare(b.At) })
	return c.violations
}

type checker struct {
	queues map[string]Queue
	events []Event
	faults
	violations []Violation
}

func (c *checker) report(rule Rule, e Event, format string, args ...any) {
	c.violations = append(c.violations, Violation{rule, e.At, fmt.Sprintf(format, args...)})
}

// checkClients finds errors and missing confirms on the majority's side, and confirms on the minority's.
func (c *checker) checkClients() {
	unconfirmed := map[Message]Event{}
	for _, e := range c.events {
		switch e.Kind {
		case Fail:
			if !c.disturbed.during(e.Node, later(c.opened[e.Conn], e.At.Add(-noticeTime)), e.At) {
				c.report(Error, e, "connection %d to %s, which stayed with the majority: %s", e.Conn, e.Node, e.Text)
			}
		case Publish:
			unconfirmed[e.Message] = e
		case Confirm:
			if sent, ok := unconfirmed[e.Message]; ok && c.isolated.throughout(e.Node, sent.At, e.At) {
				c.report(Minority, e, "%s took and confirmed %v while it was cut off", e.Node, e.Message)
			}
			delete(unconfirmed, e.Message)
		}
	}
	for _, e := range unconfirmed {
		if !c.failed[e.Conn] {
			c.report(Unconfirmed, e, "%v was never confirmed, though connection %d to %s did not fail", e.Message, e.Conn, e.Node)
		}
	}
}

// checkQueues compares what nodes showed of a queue with the declares and deletes that had been answered.
func (c *checker) checkQueues() {
	last, audited := map[string]Kind{}, map[string]Event{}
	for _, e := range c.events {
		switch e.Kind {
		case Declare, Declared, Delete, Deleted:
			last[e.Queue] = e.Kind
		case Probe, Audit:
			other, compared := audited[e.Queue]
			switch {
			case e.Text != Whole && e.Text != Absent:
				c.report(HalfMade, e, "%s on %s: %s", e.Queue, e.Node, e.Text)
			case last[e.Queue] == Declared && e.Text != Whole, last[e.Queue] == Deleted && e.Text != Absent:
				c.report(HalfMade, e, "%s was %s, but is %s on %s", e.Queue, last[e.Queue], e.Text, e.Node)
			case compared && other.Text != e.Text:
				c.report(HalfMade, e, "%s is %s on %s, but %s on %s", e.Queue, other.Text, other.Node, e.Text, e.Node)
			case e.Kind == Audit:
				audited[e.Queue] = e
			}
		}
	}
}
