package examples

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
)

const examples = "../../docs/examples/"

func TestMain(m *testing.M) { Main(m) }

// build compiles an example, and returns the program's path.
func build(t *testing.T, example string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), example)
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, examples+example).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

func command(ctx context.Context, t *testing.T, node int, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "AMQP_URL="+URL(t, node)), t.Output()
	return cmd
}

// prints runs a program to its end, and checks all of its output against lines of regular expressions.
func prints(t *testing.T, args []string, lines ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	out, err := command(ctx, t, 0, args...).Output()
	want := strings.Join(lines, "\n")
	if err != nil || !regexp.MustCompile("^"+want+"\n?$").Match(out) {
		t.Fatalf("exit: %v\ngot:\n%s\nwant:\n%s", err, out, want)
	}
}

// worker starts a program that runs until kill or the end of the test. expect checks its next lines.
func worker(t *testing.T, args []string) (expect func(lines ...string), kill func()) {
	t.Helper()
	ctx, kill := context.WithCancel(t.Context())
	cmd := command(ctx, t, 1, args...)
	out, err := cmd.StdoutPipe()
	OK(t, err)
	OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	printed := make(chan string, 100)
	go func() {
		defer close(printed)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			printed <- lines.Text()
		}
	}()
	return func(lines ...string) {
		t.Helper()
		for _, want := range lines {
			Equal(t, "the worker's next line", Await(t, want, printed), want)
		}
	}, kill
}

// testFairQueue must not run beside itself, since the programs share one queue.
func testFairQueue(t *testing.T, program ...string) {
	admin := Open(t, 0)
	t.Cleanup(func() {
		_, err := admin.QueueDelete("example.jobs", false, false, false)
		OK(t, err)
	})
	busy, killBusy := worker(t, program)
	busy("waiting for jobs")
	prints(t, append(program, "600"))
	busy("started 600")

	free, _ := worker(t, program)
	free("waiting for jobs")
	prints(t, append(program, "0.01", "junk", "0.02", "0.03"))
	free("started 0.01", "finished 0.01", "rejected junk", "started 0.02", "finished 0.02", "started 0.03", "finished 0.03")

	killBusy()
	free("started 600")
}

func TestFairQueueInGo(t *testing.T) {
	t.Parallel()
	testFairQueue(t, build(t, "fair-queue"))
}

func TestPriorities(t *testing.T) {
	t.Parallel()
	prints(t, []string{build(t, "priorities")},
		"job 1 goes to primary", "job 2 goes to primary", "job 3 goes to standby", "primary finishes job 1", "job 4 goes to primary")
}

func TestSharedPrefetch(t *testing.T) {
	t.Parallel()
	prints(t, []string{build(t, "shared-prefetch")}, `(finished (email|report|thumbnail) [1-4]\n){12}at most [1-3] ran at once`)
}

func TestWindow(t *testing.T) {
	t.Parallel()
	// Up to two more than the three taken have been sent.
	prints(t, []string{build(t, "window")},
		"took reading 1", "took reading 2", "took reading 3", "stopped with [3-5] in the queue",
		"took reading 4", "took reading 5", "took reading 6", "took reading 7", "took reading 8")
}

func TestRetry(t *testing.T) {
	t.Parallel()
	prints(t, []string{build(t, "retry")},
		"flaky: attempt 1 failed", "broken: attempt 1 failed",
		"flaky: attempt 2 succeeded", "broken: attempt 2 failed",
		"broken: attempt 3 failed, giving up")
}
