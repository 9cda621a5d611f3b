package cli

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

func TestVersionAndUsage(t *testing.T) {
	p := launch(t, t.TempDir(), "version")
	if p.await(`^roost \d+\.\d+\.\d+\S* \(commit \S+,`); p.status() != 0 {
		t.Fail()
	}
	launch(t, t.TempDir()).await(`(?s)serve.*dev.*version`)
	launch(t, t.TempDir(), "serve", "--no-such-flag").fails("--no-such-flag")
	launch(t, t.TempDir(), "serve", "--join", reservePorts(t).Next()).fails("ROOST_CLUSTER_SECRET")
}

func TestLoneNodeKeepsItsDataAndName(t *testing.T) {
	t.Parallel()
	state, ports := t.TempDir(), reservePorts(t)
	node := &rig.Node{AMQPAddr: ports.Next(), HTTPAddr: ports.Next()}
	serve := func(more ...string) *process {
		p := launch(t, state, append([]string{"serve", "--amqp-addr", node.AMQPAddr, "--http-addr", node.HTTPAddr}, more...)...)
		eventually(t, "/readyz", func() bool { return node.Ready() == nil })
		return p
	}
	named := func(want string) {
		t.Helper()
		eventually(t, "the leader "+want, func() bool {
			at, err := node.Placement("/", "jobs")
			return err == nil && at.Leader == want && slices.Equal(at.Members, []string{want})
		})
	}
	host, err := os.Hostname()
	must(t, err)

	first := serve()
	put(t, node.URL(), "kept")
	named(host)
	launch(t, state, "serve", "--amqp-addr", node.AMQPAddr, "--http-addr", node.HTTPAddr).fails(filepath.Join(state, "roost", "data"))
	closed := openChannel(t, node.URL()).NotifyClose(make(chan *amqp.Error, 1))
	first.stop(syscall.SIGTERM)
	if reason := <-closed; reason == nil || reason.Code != amqp.ConnectionForced {
		t.Errorf("a client saw the stop as %v", reason)
	}

	// A node at its first start would add this port to its name.
	second := serve("--cluster-addr", ports.Next())
	named(host)
	take(t, node.URL(), "kept")
	second.stop(syscall.SIGINT)
}

func TestBusyPortIsRefusedByName(t *testing.T) {
	ports := reservePorts(t)
	busy, err := net.Listen("tcp", ports.Next())
	must(t, err)
	defer busy.Close()
	launch(t, t.TempDir(), "serve", "--amqp-addr", ports.Next(), "--http-addr", busy.Addr().String()).fails("--http-addr")
}

func TestDefaultUserReplacesGuestAndSecretsStayOutOfLogs(t *testing.T) {
	t.Parallel()
	const password, secret = "pass-9f3c1e", "secret-5b8d2a7c4e6f1093"
	node := rig.New(t, rig.Options{Nodes: 1, Env: []string{
		"ROOST_DEFAULT_USER=ann", "ROOST_DEFAULT_PASS=" + password, "ROOST_CLUSTER_SECRET=" + secret, "ROOST_LOG_LEVEL=debug",
	}}).Nodes[0]
	put(t, "amqp://ann:"+password+"@"+node.AMQPAddr+"/", "hello")
	if _, err := amqp.Dial(node.URL()); !errors.Is(err, amqp.ErrCredentials) {
		t.Errorf("guest's login: %v", err)
	}
	if status := get(t, "http://ann:"+password+"@"+node.HTTPAddr+"/api/queues/%2F/jobs"); status != http.StatusOK {
		t.Errorf("the API answered %d", status)
	}
	must(t, node.Stop())
	if log := node.Log(); strings.Contains(log, password) || strings.Contains(log, secret) {
		t.Error("the log holds a secret")
	}
}

func get(t *testing.T, url string) int {
	t.Helper()
	response, err := http.Get(url)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestProfilerHasItsOwnListener(t *testing.T) {
	t.Parallel()
	cluster := rig.Idle(t, rig.Options{Nodes: 1})
	node, addr := cluster.Nodes[0], cluster.Ports.Next()
	must(t, node.Start("--debug-addr", addr))
	for url, want := range map[string]int{
		addr + "/debug/pprof/heap":          http.StatusOK,
		addr + "/debug/pprof/cmdline":       http.StatusNotFound,
		node.HTTPAddr + "/debug/pprof/heap": http.StatusNotFound,
	} {
		if status := get(t, "http://"+url); status != want {
			t.Errorf("%s answered %d", url, status)
		}
	}
}

func TestNodeWithoutItsClusterIsNotReadyAndStops(t *testing.T) {
	t.Parallel()
	node := rig.Idle(t, rig.Options{}).Nodes[0]
	must(t, node.Launch())
	eventually(t, "the HTTP listener", func() bool { return listening(node.HTTPAddr) })
	if status := get(t, "http://"+node.HTTPAddr+"/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz answered %d", status)
	}
	must(t, node.Stop())
}

func TestEverythingWorksWithNoSettings(t *testing.T) {
	node := &rig.Node{AMQPAddr: "127.0.0.1:5672", HTTPAddr: "127.0.0.1:15672"}
	for _, addr := range []string{node.AMQPAddr, node.HTTPAddr} {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			t.Skipf("%s is taken", addr)
		}
		must(t, listener.Close())
	}
	serve := launch(t, t.TempDir(), "serve")
	serve.await(`for=amqp addr=127\.0\.0\.1:5672\n.*for=http addr=127\.0\.0\.1:15672\n`)
	eventually(t, "/readyz", func() bool { return node.Ready() == nil })
	sh := shell{t: t}
	sh.ok("health")
	sh.ok("queues", "declare", "jobs")
	sh.ok("publish", "jobs", "hello")
	equal(t, "the message", sh.ok("consume", "jobs", "-n1"), "hello\n")
	serve.stop(syscall.SIGTERM)
}

func TestCollectorsLimitFollowsTheMemoryLimit(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]int{
		"ROOST_MEMORY_LIMIT=1GB":                   850e6,
		"ROOST_MEMORY_LIMIT=1MiB":                  48 << 20,
		"ROOST_MEMORY_LIMIT=1GB GOMEMLIMIT=300MiB": 300 << 20,
	} {
		env := append([]string{"GOMEMLIMIT=", "ROOST_LOG_LEVEL=debug"}, strings.Fields(settings)...)
		if log := rig.New(t, rig.Options{Nodes: 1, Env: env}).Nodes[0].Log(); !strings.Contains(log, fmt.Sprintf("soft_limit=%d\n", want)) {
			t.Errorf("%s: the limit is not %d", settings, want)
		}
	}
}
