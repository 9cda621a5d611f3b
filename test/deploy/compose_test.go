//go:build deploy

package deploy

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var envFile = regexp.MustCompile(`^ROOST_CLUSTER_SECRET=(\w{64})\nROOST_DEFAULT_USER=(\w+)\nROOST_DEFAULT_PASS=(\w{32})\n$`)

func TestCompose(t *testing.T) {
	dir := freshCopy(t)
	compose := func(args ...string) string {
		t.Helper()
		return run(t, dir, append([]string{"docker", "compose", "-f", "deploy/compose.yaml"}, args...)...)
	}
	if _, err := net.InterfaceByName("docker0"); err != nil {
		t.Fatal("this test needs the private engine of make test-compose")
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(try(dir, "docker", "compose", "-p", "roost", "logs", "--tail", "40"))
		}
		run(t, dir, "make", "down")
	})

	printed := run(t, dir, "make", "up")
	contains(t, printed, "amqp://127.0.0.1:5672/", "http://127.0.0.1:15674/", "deploy/.env")
	envPath := filepath.Join(dir, "deploy", ".env")
	env := envFile.FindStringSubmatch(read(t, envPath))
	if env == nil {
		t.Fatalf("deploy/.env is:\n%s", read(t, envPath))
	}
	secret, login := env[1], env[2]+":"+env[3]
	if strings.Contains(printed, secret) || strings.Contains(printed, env[3]) {
		t.Error("make up printed a secret")
	}
	if mode := run(t, dir, "stat", "-c", "%a", envPath); mode != "600\n" {
		t.Errorf("deploy/.env has the mode %s", mode)
	}
	run(t, dir, "git", "check-ignore", "deploy/.env")
	if got := run(t, dir, "docker", "inspect", "-f", "{{.Config.User}} {{.State.Health.Status}}", "roost-roost1-1"); got != "65532:65532 healthy\n" {
		t.Errorf("the container's user and health are %s", got)
	}
	contains(t, compose("exec", "-T", "roost2", "roost", "status"), "roost1", "roost2", "roost3")
	contains(t, compose("--profile", "monitoring", "config", "--services"), "prometheus", "grafana")
	for _, mount := range regexp.MustCompile(`- (\./[^:]+):`).FindAllStringSubmatch(read(t, dir, "deploy/compose.yaml"), -1) {
		if _, err := os.Stat(filepath.Join(dir, "deploy", mount[1])); err != nil {
			t.Error(err)
		}
	}
	for i := range 3 {
		if status := httpStatus(t, "127.0.0.1", fmt.Sprintf("http://%s@127.0.0.1:%d/metrics", login, 15672+i)); status != 200 {
			t.Errorf("the metrics of roost%d answer %d", i+1, status)
		}
	}

	node := func(n int) string { return fmt.Sprintf("amqp://%s@127.0.0.1:%d/", login, 5671+n) }
	fill(t, node(1), "killed")
	fill(t, node(1), "before-the-kill")
	compose("kill", "roost1")
	drain(t, node(2), "killed")
	fill(t, node(3), "after-the-kill")

	run(t, dir, "make", "down")
	if left := run(t, dir, "docker", "ps", "--all", "--quiet"); left != "" {
		t.Fatalf("make down left the containers %s", left)
	}
	ok(t, os.Rename(envPath, envPath+".lost"))
	refusal, err := try(dir, "make", "up")
	if err == nil {
		t.Fatal("make up gave the old data a new login")
	}
	contains(t, refusal, "deploy/.env is missing")
	ok(t, os.Rename(envPath+".lost", envPath))

	run(t, dir, "make", "up")
	drain(t, node(3), "before-the-kill")
	drain(t, node(1), "after-the-kill")
	if d, got, err := connect(t, node(1)).Get("killed", true); got || err != nil {
		t.Errorf("a get from the drained queue gave %q, %v", d.Body, err)
	}

	run(t, dir, "docker", "compose", "-p", "roost", "down", "--volumes")
	if left := run(t, dir, "docker", "volume", "ls", "--quiet"); left != "" {
		t.Errorf("the manual's way to delete the data left %s", left)
	}
}
