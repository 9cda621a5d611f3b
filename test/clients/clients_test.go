//go:build clients

package clients

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

// python is Debian's own, which has its packages and may not be the first on the path.
const python = "/usr/bin/python3"

const scenarioTimeout = 2 * time.Minute

func TestMain(m *testing.M) { Main(m) }

// command prepares a program that ends with the test. What it says on stderr goes to the test's log.
func command(t *testing.T, program []string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), scenarioTimeout)
	t.Cleanup(cancel)
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	cmd := exec.CommandContext(ctx, program[0], slices.Concat(program[1:], args)...)
	cmd.Env = append(os.Environ(),
		"AMQP_URLS="+URL(t, 0)+","+URL(t, 1)+","+URL(t, 2), "NAME="+Name(t),
		"NODE_PATH="+filepath.Join(cache, "roost-clients", "node_modules"), "PYTHONDONTWRITEBYTECODE=1")
	cmd.Stderr, cmd.WaitDelay = t.Output(), 5*time.Second
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// passes runs a scenario. It must say that it passed, since a program can also exit quietly half way.
func passes(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	Equal(t, "output", output(t, cmd), "passed\n")
}

func scenarios(t *testing.T, program ...string) {
	names := strings.Fields(output(t, command(t, program)))
	if len(names) == 0 {
		t.Fatal("the program lists no scenario")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { passes(t, command(t, program, name)) })
	}
}

func TestPika(t *testing.T) {
	t.Parallel()
	scenarios(t, python, "testdata/pika_scenarios.py")
}

func TestPHPAmqplib(t *testing.T) {
	t.Parallel()
	scenarios(t, "php", "testdata/scenarios.php")
}

func TestAmqplib(t *testing.T) {
	t.Parallel()
	scenarios(t, "node", "testdata/scenarios.js")
}

func TestCelery(t *testing.T) {
	t.Parallel()
	scenarios(t, python, "testdata/celery_scenarios.py")
}

// java compiles a class, and returns the command that runs it.
func java(t *testing.T, class string) []string {
	dir := t.TempDir()
	path := dir + ":/usr/share/java/amqp-client.jar:/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-nop.jar"
	output(t, command(t, []string{"javac", "-cp", path, "-sourcepath", "testdata", "-d", dir, "testdata/" + class + ".java"}))
	return []string{"java", "-XX:TieredStopAtLevel=1", "-cp", path, class}
}

func TestJava(t *testing.T) {
	t.Parallel()
	scenarios(t, java(t, "Scenarios")...)
}

func TestJavaRecoversOnAnotherNode(t *testing.T) {
	t.Parallel()
	cluster := Own(t, rig.Options{})
	cmd := command(t, java(t, "Recovery"))
	out, err := cmd.StdoutPipe()
	OK(t, err)
	OK(t, cmd.Start())
	var said []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		said = append(said, lines.Text())
		for _, node := range cluster.Nodes {
			if lines.Text() == "kill "+node.AMQPAddr {
				node.Kill()
			}
		}
	}
	OK(t, cmd.Wait())
	if len(said) != 2 || said[1] != "passed" {
		t.Fatalf("the program said %q", said)
	}
}
