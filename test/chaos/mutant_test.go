//go:build linux

package chaos

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roostmq/roost/test/chaos/history"
)

var mutantsFlag = flag.Bool("mutants", false, "build brokers with a safeguard removed, and see each caught")

// edit replaces some text, which must occur once, in a source file.
type edit struct{ file, old, new string }

// build makes a broker from edited source, and leaves the source as it is.
func build(t *testing.T, edits ...edit) (binary string) {
	t.Helper()
	dir, replaced := t.TempDir(), map[string]string{}
	for _, e := range edits {
		path, err := filepath.Abs(filepath.Join("../..", e.file))
		source, readErr := os.ReadFile(path)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		if n := strings.Count(string(source), e.old); n != 1 {
			t.Fatalf("%s has %q %d times, and not once", e.file, e.old, n)
		}
		replaced[path] = filepath.Join(t.TempDir(), "edited.go")
		if err := os.WriteFile(replaced[path], []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	binary, overlay := filepath.Join(dir, "roost"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(map[string]any{"Replace": replaced})
	if err := errors.Join(err, os.WriteFile(overlay, mapping, 0o600)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-overlay", overlay, "-o", binary, "github.com/roostmq/roost/cmd/roost").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func TestCatchesMutants(t *testing.T) {
	if !*mutantsFlag {
		t.Skip("give -mutants, or run make chaos-mutants")
	}
	for _, m := range []struct {
		name   string
		edits  []edit
		faults int
		kind   string
		want   history.Rule
	}{
		{
			"no duplicate check", []edit{
				{"queue/session.go", "from == nil || seq != from.Seq+1", "from == nil"},
				{"dispatch/leader/peer.go", "h.Seq > l.state.Progress(p.session).Seq", "true"},
			},
			10, "partial", history.Unmarked,
		},
		{
			"a dead node is not fenced", []edit{{"cluster/fence.go", "case n.majorityPresumesDead(node.ID):", "case false:"}},
			1, "long-partition", stalled,
		},
		{
			"a fenced node's messages do not return", []edit{{"dispatch/leader/recover.go", "if !held.Empty() {", "if false {"}},
			10, "kill", history.Stuck,
		},
	} {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			binary := build(t, m.edits...)
			catch(t, m.want, func(t *testing.T, seed uint64) []history.Violation {
				r := newRound(t, seed, setup{founders: 3, binary: binary})
				r.patience = 15 * time.Second
				r.play(m.faults, m.kind)
				return r.finish()
			})
		})
	}
}
