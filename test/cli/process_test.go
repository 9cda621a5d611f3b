package cli

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func reservePorts(t *testing.T) *rig.Ports {
	ports, err := rig.ReservePorts()
	must(t, err)
	t.Cleanup(func() { _ = ports.Close() })
	return ports
}

// process is a run of roost with exactly the arguments given, in a new working directory.
type process struct {
	*exec.Cmd
	t      *testing.T
	log    string
	exited chan struct{}
}

// launch starts roost with state as the user's state directory.
func launch(t *testing.T, state string, args ...string) *process {
	t.Helper()
	binary, err := rig.Binary()
	must(t, err)
	p := &process{Cmd: exec.Command(binary, args...), t: t, log: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	must(t, err)
	defer log.Close()
	p.Dir, p.Stdout, p.Stderr = t.TempDir(), log, log
	p.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ROOST") })
	p.Env = append(p.Env, "XDG_STATE_HOME="+state)
	must(t, p.Start())
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM)
		p.status()
		if t.Failed() {
			t.Logf("roost %s:\n%s", strings.Join(args, " "), p.output())
		}
	})
	return p
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// await returns the groups of the first match of pattern in the output.
func (p *process) await(pattern string) (match []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	eventually(p.t, pattern, func() bool {
		select {
		case <-p.exited:
			if match = re.FindStringSubmatch(p.output()); match == nil {
				p.t.Fatalf("roost exited without printing %s", pattern)
			}
		default:
			match = re.FindStringSubmatch(p.output())
		}
		return match != nil
	})
	return match
}

// status waits for the process to exit.
func (p *process) status() int {
	select {
	case <-p.exited:
	case <-time.After(rig.Patience):
		p.t.Error("roost did not exit")
		_ = p.Process.Kill()
		<-p.exited
	}
	return p.ProcessState.ExitCode()
}

func (p *process) stop(signal syscall.Signal) {
	p.t.Helper()
	must(p.t, p.Process.Signal(signal))
	if status := p.status(); status != 0 {
		p.t.Fatalf("exit status %d after %v", status, signal)
	}
}

func (p *process) fails(mentioning string) {
	p.t.Helper()
	if status := p.status(); status <= 0 || !strings.Contains(p.output(), mentioning) {
		p.t.Fatalf("exit status %d; want a failure that mentions %q", status, mentioning)
	}
}

func listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func guestURL(addr string) string { return fmt.Sprintf("amqp://guest:guest@%s/", addr) }

func openChannel(t *testing.T, url string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	must(t, err)
	return ch
}

// put publishes to the queue "jobs", and waits for the confirm.
func put(t *testing.T, url, body string) {
	t.Helper()
	ch := openChannel(t, url)
	_, err := ch.QueueDeclare("jobs", true, false, false, false, nil)
	must(t, err)
	must(t, ch.Confirm(false))
	confirm, err := ch.PublishWithDeferredConfirm("", "jobs", false, false, amqp.Publishing{Body: []byte(body)})
	must(t, err)
	if !confirm.Wait() {
		t.Fatal("the publish was not confirmed")
	}
}

// take expects body at the head of the queue "jobs".
func take(t *testing.T, url, body string) {
	t.Helper()
	ch := openChannel(t, url)
	d, _, err := ch.Get("jobs", false)
	if err != nil || string(d.Body) != body {
		t.Fatalf("got %q, %v; want %q", d.Body, err, body)
	}
	must(t, d.Ack(false))
	must(t, ch.Close())
}
