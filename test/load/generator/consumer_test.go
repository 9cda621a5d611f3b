package generator

import (
	"strings"
	"testing"
)

// deliver passes sequence numbers to a run's first consumer, and audits the
// result as if the publisher had sent the first four.
func deliver(config Config, sequences ...int64) error {
	r := newRun(config)
	c, body := r.consumers[0], make([]byte, config.Size)
	for _, sequence := range sequences {
		Stamp{Sequence: sequence}.write(body)
		if err := c.take(&c.subscriptions[0], len(body), body, true); err != nil {
			return err
		}
	}
	r.publishers[0].sent.Store(4)
	return r.publishers[0].audit()
}

func TestChecksCatchFaults(t *testing.T) {
	plain := func(*Config) {}
	shared := func(c *Config) { c.Consumers = 2 }
	priorities := func(c *Config) { c.Priorities = 9 }
	empty := func(c *Config) { c.Size = 0 }
	repeats := func(c *Config) { c.Repeats = true }
	for _, test := range []struct {
		name      string
		change    func(*Config)
		sequences []int64
		want      string
	}{
		{"in order", plain, []int64{0, 1, 2, 3}, ""},
		{"first lost", plain, []int64{1, 2, 3}, "got message 1, want 0"},
		{"gap", plain, []int64{0, 2, 3}, "got message 2, want 1"},
		{"repeat", plain, []int64{0, 1, 1}, "got message 1, want 2"},
		{"last lost", plain, []int64{0, 1, 2}, "3 were consumed"},
		{"marked repeat allowed", repeats, []int64{0, 1, 1, 2, 3}, ""},
		{"gap though repeats are allowed", repeats, []int64{0, 2}, "got message 2, want 1"},
		{"shared queue reordered", shared, []int64{0, 2, 1, 3}, "got message 1, want 3"},
		{"shared queue with a gap", shared, []int64{0, 2, 3}, "3 were consumed"},
		{"priorities reorder", priorities, []int64{3, 0, 2, 1}, ""},
		{"loss hidden by repeats", priorities, []int64{0, 0, 3, 3}, "as many repeated"},
		{"empty bodies", empty, []int64{0, 0, 0, 0}, ""},
		{"an empty body too many", empty, []int64{0, 0, 0, 0, 0}, "5 were consumed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			config := Defaults()
			test.change(&config)
			err := deliver(config, test.sequences...)
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestConfirmsOutOfOrder(t *testing.T) {
	p := newRun(Defaults()).publishers[0]
	for _, step := range []struct {
		tag      int64
		multiple bool
		want     int64
	}{{2, false, 0}, {1, false, 2}, {6, false, 2}, {5, true, 6}} {
		if p.confirm(step.tag, step.multiple); p.confirmed.Load() != step.want {
			t.Fatalf("after confirm %d: %d confirmed, want %d", step.tag, p.confirmed.Load(), step.want)
		}
	}
}
