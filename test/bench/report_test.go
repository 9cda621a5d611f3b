package main

import (
	"path/filepath"
	"testing"
)

func TestJudge(t *testing.T) {
	gave := func(figure string, value float64) *outcome { return &outcome{Figures: figures{figure: value}} }
	rate, delay := goal{"msgs_per_s", timesBetter, 5}, goal{"p99_us", timesBetter, 4}
	ceiling, floor := goal{"idle_mib", atMost, 96}, goal{"local_pct", atLeast, 95}
	for name, test := range map[string]struct {
		goal         goal
		ours, theirs *outcome
		want         string
	}{
		"fast enough":       {rate, gave("msgs_per_s", 50), gave("msgs_per_s", 10), met},
		"too slow":          {rate, gave("msgs_per_s", 49), gave("msgs_per_s", 10), missed},
		"nothing moved":     {rate, gave("msgs_per_s", 0), gave("msgs_per_s", 10), missed},
		"lower delay":       {delay, gave("p99_us", 10), gave("p99_us", 40), met},
		"higher delay":      {delay, gave("p99_us", 40), gave("p99_us", 10), missed},
		"no peer":           {rate, gave("msgs_per_s", 50), nil, unjudged},
		"the peer failed":   {rate, gave("msgs_per_s", 50), &outcome{Error: "lost"}, failed},
		"under the ceiling": {ceiling, gave("idle_mib", 96), nil, met},
		"over the ceiling":  {ceiling, gave("idle_mib", 97), nil, missed},
		"under the floor":   {floor, gave("local_pct", 94), nil, missed},
		"figure missing":    {ceiling, gave("other", 1), nil, failed},
		"peer alone":        {ceiling, nil, gave("idle_mib", 200), unjudged},
	} {
		if got := judge(test.goal, test.ours, test.theirs, true).Verdict; got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
	if got := judge(ceiling, gave("idle_mib", 1), nil, false).Verdict; got != unjudged {
		t.Errorf("a scaled run: got %q, want %q", got, unjudged)
	}
}

func TestEveryCaseHasItsOwnName(t *testing.T) {
	all, err := choose([]string{"all"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range all {
		if chosen, err := choose([]string{c.name}); err != nil || len(chosen) != 1 {
			t.Errorf("%s selects %d cases (%v)", c.name, len(chosen), err)
		}
	}
	if _, err := choose([]string{"core", "no-such-case"}); err == nil {
		t.Error("an unknown name was accepted")
	}
}

func TestBaselineDecidesTheVerdict(t *testing.T) {
	cases, err := choose([]string{"small"})
	if err != nil {
		t.Fatal(err)
	}
	measure := func(o options, broker string, rate float64) *report {
		r, err := newReport(o, cases)
		if err == nil {
			err = r.record(r.Cases[0], broker, &outcome{Figures: figures{"msgs_per_s": rate}})
		}
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	baseline := filepath.Join(t.TempDir(), "baseline.json")
	measure(options{scale: 1, jsonPath: baseline}, rabbitMQ, 10)
	later := options{scale: 1, jsonPath: baseline + ".next", baselinePath: baseline}
	if err := measure(later, roost, 1e6).verdict(); err != nil {
		t.Errorf("a goal that was met: %v", err)
	}
	if measure(later, roost, 11).verdict() == nil {
		t.Error("a missed goal passed")
	}
}
