package history

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var queues = map[string]Queue{
	"ordered": {Ordered: true},
	"work":    {DeadLetters: "dead"},
	"capped":  {MaxUnacked: 2},
	"each":    {ConsumerMaxUnacked: 1},
}

// parse reads events, a second apart, such as "deliver a 1 marked". A letter is a node, with one connection
// and one channel. A number is a message of the one stream, or a count; a verdict settles its latest delivery.
// "sent" is a publish and its confirm, and "took" a delivery and its ack.
func parse(queue, script string) (events []Event) {
	tags := map[Event]uint64{}
	add := func(e Event) {
		e.At = time.Unix(int64(len(events)), 0)
		key := Event{Node: e.Node, Queue: e.Queue, Message: e.Message}
		if e.Kind == Deliver {
			tags[key] = uint64(len(events))
		}
		e.Tag = tags[key]
		events = append(events, e)
	}
	for _, node := range []string{"a", "b"} {
		for _, q := range []string{queue, "dead"} {
			add(Event{Kind: Consume, Node: node, Channel: int(node[0]), Queue: q})
		}
	}
	for line := range strings.SplitSeq(script, ";") {
		words := strings.Fields(line)
		e := Event{Queue: queue}
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			limit, _ := strconv.Atoi(value)
			switch n, err := strconv.Atoi(word); {
			case err == nil:
				e.Message, e.Count = Message{1, n}, n
			case len(word) == 1:
				e.Node, e.Conn, e.Channel = word, int(word[0]), int(word[0])
			case word == "marked":
				e.Marked = true
			case word == "dead":
				e.Queue = word
			case name == "prefetch":
				e.Limits.Prefetch = limit
			case name == "shared":
				e.Limits.Shared = limit
			case name == "window":
				e.Limits.Window = limit
			default:
				e.Text = word
			}
		}
		kinds := map[string][]Kind{"sent": {Publish, Confirm}, "took": {Deliver, Ack}}[words[0]]
		if kinds == nil {
			kinds = []Kind{Kind(words[0])}
		}
		for _, e.Kind = range kinds {
			add(e)
		}
	}
	return events
}

func TestCheck(t *testing.T) {
	const three = "sent a 1; sent a 2; sent a 3; "
	for _, c := range []struct {
		name, queue, script string
		want                Rule // Empty for none.
	}{
		{"delivered once", "work", "sent a 1; took b 1; left 0", ""},
		{"confirmed and gone", "work", "sent a 1; left 0", Lost},
		{"no fault excuses a loss", "work", "sent a 1; disturb a; fail a", Lost},
		{"unconfirmed and gone", "work", "publish a 1; disturb a; fail a", ""},
		{"unconfirmed, delivered and gone", "work", "publish a 1; disturb a; deliver a 1; fail a", Lost},
		{"requeued and gone", "work", "sent a 1; deliver b 1; requeue b 1", Lost},
		{"dead-lettered", "work", "sent a 1; deliver b 1; reject b 1; took a 1 dead", ""},
		{"rejected and gone", "work", "sent a 1; deliver b 1; reject b 1", Lost},
		{"dead letter gone", "work", "sent a 1; deliver b 1; reject b 1; deliver a 1 dead; close a", Lost},
		{"still queued", "work", "sent a 1; left 1", Stuck},

		{"never published", "work", "took a 1", Invented},
		{"changed", "work", "sent a 1; took a 1 garbled", Invented},
		{"never rejected", "work", "sent a 1; took a 1; took a 1 dead", Invented},

		{"requeued", "work", "sent a 1; deliver a 1; requeue a 1; took b 1 marked", ""},
		{"channel closed", "work", "sent a 1; deliver a 1; close a; took b 1 marked", ""},
		{"marked at first", "work", "sent a 1; took b 1 marked", ""},
		{"requeued and unmarked", "work", "sent a 1; deliver a 1; requeue a 1; took b 1", Unmarked},
		{"no fault excuses a missing mark", "work", "sent a 1; disturb a; disturb b; took a 1; took b 1; fail a; fail b", Unmarked},
		{"mark forgotten", "work", "sent a 1; deliver a 1 marked; close a; took b 1", Unmarked},
		{"late from a frozen node", "work", "sent a 1; disturb a; took b 1 marked; deliver a 1; fail a", ""},
		{"ack lost with its node", "work", "sent a 1; took a 1; disturb a; fail a; took b 1 marked", ""},
		{"ack lost with another node", "work", "sent a 1; took b 1; disturb a; fail a; calm; took b 1 marked", Duplicate},
		{"taken from a live connection", "work", "sent a 1; deliver a 1; disturb a; took b 1 marked", Duplicate},
		{"repeated before the fault", "work", "sent a 1; took a 1; took b 1 marked; disturb a; fail a", Duplicate},

		{"competing consumers", "work", "sent a 1; sent a 2; took a 2; took a 1", ""},
		{"swapped", "ordered", "sent a 1; sent a 2; took a 2; took a 1", Reordered},
		{"swapped between consumers", "ordered", "sent a 1; sent a 2; took a 2; took b 1", Reordered},
		{"returned to its place", "ordered", "sent a 1; sent a 2; deliver a 1; deliver a 2; close a; took b 1 marked; took b 2 marked", ""},
		{"returned to the back", "ordered", "sent a 1; sent a 2; deliver a 1; close a; took b 2; took b 1 marked", Reordered},

		{"error on another node", "work", "disturb a; fail b", Error},
		{"error before the fault", "work", "fail a; disturb a", Error},
		{"error after healing", "work", "disturb a; calm; connect a; fail a", Error},
		{"error long after healing", "work", "disturb a; calm; fault; fault; fail a", Error},
		{"confirm missing", "work", "publish a 1; took b 1", Unconfirmed},
		{"confirmed while cut off", "work", "isolate a; sent a 1; rejoin; took b 1", Minority},
		{"confirmed across a cut", "work", "publish a 1; isolate a; confirm a 1; publish a 2; rejoin; confirm a 2; took b 1; took b 2", ""},

		{"within prefetch", "work", three + "consume a prefetch=1 shared=1; took a 1; took a 2; took a 3", ""},
		{"prefetch", "work", three + "consume a prefetch=1; deliver a 1; took a 2; ack a 1; took a 3", Exceeded},
		{"channel-wide prefetch", "work", "sent a 1; sent a 2 dead; consume a shared=1; deliver a 2 dead; took a 1; ack a 2 dead", Exceeded},
		{"window", "work", three + "consume a window=2; took a 1; took a 2; took a 3", Exceeded},
		{"window reopened", "work", three + "consume a window=2; took a 1; took a 2; window a 3; took a 3", ""},
		{"consumer's cap", "each", three + "deliver a 1; took a 2; ack a 1; took a 3", Exceeded},
		{"queue's cap", "capped", three + "deliver a 1; deliver b 2; took b 3; ack a 1; ack b 2", Exceeded},
		{"queue's cap after a fence", "capped", three + "deliver a 1; disturb a; deliver b 2; took b 3; ack b 2; fail a; took b 1 marked", ""},

		{"declared and deleted", "new", "declare a; declared a; probe b whole; delete a; deleted a; audit a absent; audit b absent", ""},
		{"declared and absent", "new", "declare a; declared a; probe b absent", HalfMade},
		{"deleted and present", "new", "delete a; deleted a; audit b whole", HalfMade},
		{"unanswered declare", "new", "declare a; audit a absent; audit b absent", ""},
		{"unanswered delete", "new", "declared a; delete a; audit a whole; audit b whole", ""},
		{"nodes disagree", "new", "declare a; audit a whole; audit b absent", HalfMade},
		{"unusable", "new", "declare a; audit a broken", HalfMade},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := Check(queues, parse(c.queue, c.script))
			if len(got) == 0 && c.want != "" || slices.ContainsFunc(got, func(v Violation) bool { return v.Rule != c.want }) {
				t.Errorf("%s\nwant %q, got %v", c.script, c.want, got)
			}
		})
	}
}
