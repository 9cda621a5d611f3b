package chaos

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roostmq/roost/test/chaos/history"
	"github.com/roostmq/roost/test/chaos/workload"
	"github.com/roostmq/roost/test/rig"
)

var (
	seedFlag  = flag.Uint64("seed", 1, "the first round's seed; 0 picks one")
	firstSeed = sync.OnceValue(func() uint64 { return cmp.Or(*seedFlag, 1+rand.Uint64N(1e9)) })
)

func TestMain(m *testing.M) {
	// Rounds mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	m.Run()
}

// stalled is the rule that a trial adds to the checker's: a cluster that could serve does so.
const stalled history.Rule = "stalled"

// trial is what every kind of round has: clients, their history and a verdict.
type trial struct {
	t        *testing.T
	seed     uint64
	dir      string // For logs.
	patience time.Duration
	log      history.Log
	clients  *workload.Workload
	// broken says why the cluster will never recover, or returns nil.
	broken     func() error
	violations []history.Violation
}

func newTrial(t *testing.T, seed uint64) *trial {
	dir, err := os.MkdirTemp("", fmt.Sprintf("roost-chaos-%d-", seed))
	if err != nil {
		t.Fatal(err)
	}
	tr := &trial{t: t, seed: seed, dir: dir, patience: 45 * time.Second}
	t.Cleanup(func() {
		if !t.Failed() {
			tr.must(os.RemoveAll(dir))
			return
		}
		t.Logf("the seed was %d; the history and logs are in %s", seed, dir)
		file, err := os.Create(filepath.Join(dir, "history.jsonl"))
		tr.must(err)
		tr.must(errors.Join(tr.log.Save(file), file.Close()))
	})
	return tr
}

func (tr *trial) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *trial) startClients(addrs map[string]string) {
	var err error
	tr.clients, err = workload.Start(&tr.log, tr.seed, addrs)
	tr.must(err)
	tr.t.Cleanup(tr.clients.Close)
}

func (tr *trial) note(format string, args ...any) {
	tr.log.Add(history.Event{Kind: history.Fault, Text: fmt.Sprintf(format, args...)})
}

// await polls until a condition returns nil. If it never does, the trial has stalled, and waits for nothing more.
func (tr *trial) await(what string, condition func() error) {
	for deadline := time.Now().Add(tr.patience); !tr.hasStalled(); time.Sleep(50 * time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if broken := tr.broken(); broken != nil || time.Now().After(deadline) {
			tr.stall(fmt.Errorf("%s: %w", what, errors.Join(err, broken)))
		}
	}
}

func (tr *trial) stall(err error) {
	tr.violations = append(tr.violations, history.Violation{Rule: stalled, At: time.Now(), Text: err.Error()})
}

func (tr *trial) hasStalled() bool { return len(tr.violations) > 0 }

// verdict drains the queues, counting them through a node's HTTP API, and checks the history.
func (tr *trial) verdict(via *rig.Node) []history.Violation {
	if !tr.hasStalled() {
		err := tr.clients.Finish(tr.patience, func(queue string) (int, error) {
			var q struct {
				Messages *int
				Pending  int `json:"dead_letters_pending"`
			}
			if err := via.API("GET", "/queues/%2F/"+queue, nil, &q); err != nil || q.Messages == nil {
				return 0, cmp.Or(err, errors.New("the queue has no leader"))
			}
			return *q.Messages + q.Pending, nil
		})
		if err != nil {
			tr.stall(err)
		}
	}
	drained := !tr.hasStalled()
	for _, v := range history.Check(workload.Queues, tr.log.Events()) {
		// What is still in its queue, or on its way, only looks lost.
		if drained || v.Rule != history.Lost && v.Rule != history.Unconfirmed {
			tr.violations = append(tr.violations, v)
		}
	}
	return tr.violations
}

// pass fails the test for any violation, and shows the first few of each rule among the faults.
func (tr *trial) pass(violations []history.Violation) {
	tr.t.Helper()
	events, kinds := tr.log.Events(), map[history.Kind]int{}
	var faults strings.Builder
	for _, e := range events {
		if kinds[e.Kind]++; e.Kind == history.Fault || e.Kind == history.Calm {
			fmt.Fprintf(&faults, "\n%s %s", e.At.Format("15:04:05.000"), cmp.Or(e.Text, "(recovered)"))
		}
	}
	tr.t.Logf("%d confirms, %d deliveries, %d declares", kinds[history.Confirm], kinds[history.Deliver], kinds[history.Declared])
	rules := map[history.Rule]int{}
	for _, v := range violations {
		if rules[v.Rule]++; rules[v.Rule] <= 3 {
			tr.t.Error(v)
		}
	}
	if len(violations) > 0 {
		tr.t.Logf("violations: %v; faults:%s", rules, &faults)
	}
}
