package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// report holds a run's results, and is the JSON file's form.
type report struct {
	Began   time.Time `json:"began"`
	Command []string  `json:"command"`
	Cores   int       `json:"cores"`
	Scale   float64   `json:"scale"`
	Cases   []*result `json:"cases"`

	path string
}

// result is one case's part of a report.
type result struct {
	*benchCase `json:"-"`
	Suite      string              `json:"suite"`
	Name       string              `json:"name"`
	Brokers    map[string]*outcome `json:"brokers"`
	Rows       []row               `json:"rows"`
}

// outcome is what one broker did in a case.
type outcome struct {
	Figures figures `json:"figures,omitempty"`
	Error   string  `json:"error,omitempty"`
	Seconds float64 `json:"seconds"`
}

// row is one line of the table. What was not measured is nil.
type row struct {
	Figure   string   `json:"figure"`
	Roost    *float64 `json:"roost"`
	RabbitMQ *float64 `json:"rabbitmq"`
	Ratio    *float64 `json:"ratio"`
	Goal     string   `json:"goal,omitempty"`
	Verdict  string   `json:"verdict,omitempty"`
}

const (
	met      = "met"
	missed   = "MISSED"
	failed   = "FAILED"
	unjudged = "not judged"
)

func newReport(o options, cases []*benchCase) (*report, error) {
	r := &report{Began: time.Now(), Command: os.Args[1:], Cores: runtime.NumCPU(), Scale: o.scale, path: o.jsonPath}
	baseline := report{Scale: o.scale}
	if o.baselinePath != "" {
		text, err := os.ReadFile(o.baselinePath)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &baseline); err != nil {
			return nil, fmt.Errorf("%s: %w", o.baselinePath, err)
		}
		if baseline.Scale != o.scale {
			return nil, fmt.Errorf("%s was measured at -scale %g", o.baselinePath, baseline.Scale)
		}
		if filepath.Clean(o.baselinePath) == filepath.Clean(o.jsonPath) {
			return nil, fmt.Errorf("this run would overwrite its baseline %s: give another -json", o.baselinePath)
		}
	}
	for _, c := range cases {
		next := &result{benchCase: c, Suite: c.suite, Name: c.name, Brokers: map[string]*outcome{}}
		for _, earlier := range baseline.Cases {
			if theirs := earlier.Brokers[rabbitMQ]; earlier.Name == c.name && theirs != nil && theirs.Error == "" {
				next.Brokers[rabbitMQ] = theirs
			}
		}
		r.Cases = append(r.Cases, next)
	}
	return r, os.MkdirAll(filepath.Dir(r.path), 0o755)
}

// record judges a case with one more outcome, and saves the report.
func (r *report) record(c *result, broker string, got *outcome) error {
	c.Brokers[broker], c.Rows = got, nil
	for _, g := range c.goals {
		c.Rows = append(c.Rows, judge(g, c.Brokers[roost], c.Brokers[rabbitMQ], r.Scale == 1))
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(r.path, append(text, '\n'), 0o644)
}

func (o *outcome) figure(name string) *float64 {
	if o != nil {
		if value, ok := o.Figures[name]; ok {
			return &value
		}
	}
	return nil
}

func (o *outcome) failed() bool { return o != nil && o.Error != "" }

func (o *outcome) String() string {
	if o.failed() {
		return failed + ": " + o.Error
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(o.Figures)) {
		pairs = append(pairs, name+"="+format(o.figure(name), ""))
	}
	return strings.Join(pairs, " ")
}

// ratio says how many times better ours is. Rates are better high, and
// other figures low; percentages are ratios already.
func ratio(figure string, ours, theirs *float64) *float64 {
	if ours == nil || theirs == nil || *ours <= 0 || *theirs <= 0 || strings.HasSuffix(figure, "_pct") {
		return nil
	}
	if strings.HasSuffix(figure, "_per_s") {
		return new(*ours / *theirs)
	}
	return new(*theirs / *ours)
}

func judge(g goal, ours, theirs *outcome, fullSize bool) row {
	r := row{Figure: g.figure, Goal: g.String(), Roost: ours.figure(g.figure), RabbitMQ: theirs.figure(g.figure)}
	r.Ratio = ratio(g.figure, r.Roost, r.RabbitMQ)
	switch {
	case ours.failed() || theirs.failed() || ours != nil && r.Roost == nil:
		r.Verdict = failed
	case g.kind == shown:
	case !fullSize || ours == nil || g.kind == timesBetter && theirs == nil:
		r.Verdict = unjudged
	case g.kind == timesBetter && r.Ratio != nil && *r.Ratio >= g.bound,
		g.kind == atMost && *r.Roost <= g.bound,
		g.kind == atLeast && *r.Roost >= g.bound:
		r.Verdict = met
	default:
		r.Verdict = missed
	}
	return r
}

// format keeps at least three significant digits of a value above 1.
func format(value *float64, unit string) string {
	if value == nil {
		return "-"
	}
	decimals := 2
	if size := math.Abs(*value); size >= 100 {
		decimals = 0
	} else if size >= 10 {
		decimals = 1
	}
	return strconv.FormatFloat(*value, 'f', decimals, 64) + unit
}

func (r *report) print(to io.Writer) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSUITE\tCASE\tFIGURE\tROOST\tRABBITMQ\tRATIO\tGOAL\tVERDICT")
	for _, c := range r.Cases {
		for _, line := range c.Rows {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", c.Suite, c.Name, line.Figure,
				format(line.Roost, ""), format(line.RabbitMQ, ""), format(line.Ratio, "x"), line.Goal, line.Verdict)
		}
	}
	fmt.Fprintf(table, "\nAll figures are in %s.\n", r.path)
	return table.Flush()
}

// verdict names the cases that failed or missed a goal.
func (r *report) verdict() error {
	var bad []string
	for _, c := range r.Cases {
		if slices.ContainsFunc(c.Rows, func(line row) bool { return line.Verdict == missed || line.Verdict == failed }) {
			bad = append(bad, c.Name)
		}
	}
	if len(bad) > 0 {
		return fmt.Errorf("failed or missed a goal: %s", strings.Join(bad, ", "))
	}
	return nil
}

func list(to io.Writer, cases []*benchCase) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SUITE\tCASE\tNODES\tRABBITMQ\tGOALS")
	for _, c := range cases {
		var goals []string
		for _, g := range c.goals {
			if g.kind != shown {
				goals = append(goals, g.figure+" "+g.String())
			}
		}
		peer := []string{always: "yes", ifLong: "with -long", never: "no"}[c.peer]
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n", c.suite, c.name, c.shape.nodes, peer, strings.Join(goals, ", "))
	}
	return table.Flush()
}
