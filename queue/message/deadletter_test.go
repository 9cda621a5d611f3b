package message

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/roostmq/roost/cluster/catalog/field"
)

func withHeaders(headers field.Table) []byte {
	return (&Properties{Flags: FlagHeaders, Headers: headers.Encode()}).Append(nil)
}

// kill dead-letters m in place, by way of its stored form.
func kill(t *testing.T, m *Message, d Death) (headers field.Table, keys, cycle []string) {
	t.Helper()
	dead, keys, cycle, err := DeadLetter(m, d)
	if err != nil {
		t.Fatal(err)
	}
	var p Properties
	if _, err := Parse(Append(nil, &dead), m); err != nil || p.Parse(m.Properties) != nil || p.Has(FlagExpiration) {
		t.Fatalf("dead letter has properties %q, %v", dead.Properties, err)
	}
	headers, _ = p.Headers.Decode()
	return headers, keys, cycle
}

func TestFirstDeath(t *testing.T) {
	p := Properties{Flags: FlagExpiration, Expiration: []byte("50")}
	p.SetHeader("own", "kept")
	p.SetHeader("CC", []any{"cc"})
	p.SetHeader("BCC", []any{"bcc"})
	m := Message{Exchange: []byte("x"), Key: []byte("k"), Properties: p.Append(nil), Body: []byte("body")}
	headers, keys, _ := kill(t, &m, Death{Queue: "q", Reason: ReasonExpired, At: time.Unix(99, 0), Exchange: "dlx"})
	want := field.Table{
		"own": "kept", "CC": []any{"cc"},
		"x-death": []any{field.Table{
			"count": int64(1), "queue": "q", "reason": "expired", "time": field.Timestamp(99),
			"exchange": "x", "routing-keys": []any{"k", "cc"}, "original-expiration": "50",
		}},
		"x-first-death-queue": "q", "x-first-death-reason": "expired", "x-first-death-exchange": "x",
		"x-last-death-queue": "q", "x-last-death-reason": "expired", "x-last-death-exchange": "x",
	}
	if !reflect.DeepEqual(headers, want) {
		t.Errorf("headers are %v", headers)
	}
	if got := fmt.Sprintf("%s %s %s %s", m.Exchange, m.Key, m.Body, keys); got != "dlx k body [k cc bcc]" {
		t.Errorf("got %s", got)
	}

	headers, keys, _ = kill(t, &m, Death{Queue: "r", Reason: ReasonRejected, Key: "new", HasKey: true})
	if string(m.Key) != "new" || !slices.Equal(keys, []string{"new"}) || headers["CC"] != nil {
		t.Errorf("with a dead-letter key: key %s, keys %q, CC %v", m.Key, keys, headers["CC"])
	}
	if headers["x-first-death-queue"] != "q" || headers["x-last-death-queue"] != "r" || headers["x-last-death-exchange"] != "dlx" {
		t.Errorf("after a second death: %v", headers)
	}
}

func history(headers field.Table) (entries []string) {
	for _, item := range headers["x-death"].([]any) {
		entry := item.(field.Table)
		entries = append(entries, fmt.Sprint(entry["queue"], " ", entry["reason"], " ", entry["count"]))
	}
	return entries
}

func TestHistoryAndCycles(t *testing.T) {
	m := Message{Properties: []byte{0, 0}}
	for _, step := range []struct{ queue, reason, history, cycle string }{
		{"a", ReasonExpired, "[a expired 1]", "[a]"},
		{"b", ReasonMaxLength, "[b maxlen 1 a expired 1]", "[b a]"},
		{"c", ReasonRejected, "[c rejected 1 b maxlen 1 a expired 1]", "[]"},
		{"a", ReasonExpired, "[a expired 2 c rejected 1 b maxlen 1]", "[a]"},
		{"c", ReasonRejected, "[c rejected 2 a expired 2 b maxlen 1]", "[]"},
		{"c", ReasonExpired, "[c expired 1 c rejected 2 a expired 2 b maxlen 1]", "[c]"},
	} {
		headers, _, cycle := kill(t, &m, Death{Queue: step.queue, Reason: step.reason})
		if got := history(headers); fmt.Sprint(got) != step.history || fmt.Sprint(cycle) != step.cycle {
			t.Fatalf("%+v: history %v, cycle %v", step, got, cycle)
		}
	}
}

// A worker that retries by publishing a delivery again must not lose it to the cycle rule.
func TestPublishingStartsANewHistory(t *testing.T) {
	m := Message{Properties: []byte{0, 0}}
	kill(t, &m, Death{Queue: "delay-1", Reason: ReasonExpired})
	m.DeadLettered = false
	headers, _, cycle := kill(t, &m, Death{Queue: "delay-2", Reason: ReasonExpired})
	if got := fmt.Sprint(history(headers), cycle, headers["x-first-death-queue"]); got != "[delay-2 expired 1] [delay-2]delay-2" {
		t.Errorf("got %s", got)
	}
}
