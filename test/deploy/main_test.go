//go:build deploy

package deploy

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roostmq/roost/test/rig"
)

// root is the checkout, seen from this package.
const root = "../.."

func TestMain(m *testing.M) {
	if err := raiseLoopback(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// raiseLoopback also checks that the network namespace has no way out.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Name != "lo" && i.Name != "docker0" {
			return errors.New("these tests need a network namespace of their own: use make test-deploy or make test-compose")
		}
	}
	return exec.Command("ip", "link", "set", "lo", "up").Run()
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// try runs a command in dir, without the caller's settings for Roost, and returns all that it wrote.
func try(dir string, command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	for _, v := range os.Environ() {
		if !strings.HasPrefix(v, "ROOST") && !strings.HasPrefix(v, "COMPOSE_") {
			cmd.Env = append(cmd.Env, v)
		}
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, out)
	}
	return string(out), err
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	out, err := try(dir, command...)
	ok(t, err)
	return out
}

// daemon runs a command until the test ends, and shows its output if the test fails.
func daemon(t *testing.T, command ...string) {
	t.Helper()
	var out strings.Builder
	cmd := exec.Command("setpriv", append([]string{"--pdeathsig", "KILL"}, command...)...)
	cmd.Stdout, cmd.Stderr = &out, &out
	ok(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("--- %s\n%s", command[0], out.String()[max(0, out.Len()-4000):])
		}
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.2000s", want, text)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	ok(t, err)
	return string(text)
}

// freshCopy is a clone of the checkout, with its uncommitted changes and none of its ignored files.
func freshCopy(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, root, "git", "clone", "--quiet", "--no-checkout", ".", dir)
	run(t, root, "bash", "-c", `git ls-files -z -co --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$0"`, dir)
	run(t, dir, "git", "read-tree", "HEAD")
	return dir
}

// installed returns the path of something that ./install put in the cache.
func installed(t *testing.T, path string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	ok(t, err)
	return filepath.Join(cache, "roost-peers", path)
}
