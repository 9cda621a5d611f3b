package server

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, fs vfs.FS, name string) (*Server, *amqp.Channel) {
	t.Helper()
	s, err := Start(Config{Cluster: cluster.Config{Name: name, DataDir: "/data", FS: fs}, Listen: Addrs{AMQP: "127.0.0.1:0"}})
	must(t, err)
	t.Cleanup(func() { must(t, s.Stop()) })
	for deadline := time.Now().Add(time.Minute); s.Ready() != nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(s.Ready())
		}
	}
	conn, err := amqp.Dial("amqp://guest:guest@" + s.Addrs.AMQP)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	must(t, err)
	return s, ch
}

func TestNameAndConfirmedMessageSurviveAPowerCut(t *testing.T) {
	disk := vfs.NewCrashableMem()
	first, ch := start(t, disk, "given")
	_, err := ch.QueueDeclare("q", true, false, false, false, nil)
	must(t, err)
	must(t, ch.Confirm(false))
	confirm, err := ch.PublishWithDeferredConfirm("", "q", false, false, amqp.Publishing{Body: []byte("kept")})
	if err != nil || !confirm.Wait() {
		t.Fatalf("not confirmed: %v", err)
	}
	afterCut := disk.CrashClone(vfs.CrashCloneCfg{})
	must(t, first.Stop())

	second, ch := start(t, afterCut, "")
	if node := second.Node.View().Node(first.Node.ID()); node == nil || node.Name != "given" {
		t.Errorf("the node came back as %+v", node)
	}
	if d, _, err := ch.Get("q", true); err != nil || string(d.Body) != "kept" {
		t.Errorf("got %q, %v", d.Body, err)
	}
}

func TestFailedStartReleasesTheData(t *testing.T) {
	disk := vfs.NewMem()
	if _, err := Start(Config{Cluster: cluster.Config{DataDir: "/data", FS: disk}, Listen: Addrs{AMQPS: "127.0.0.1:0"}}); err == nil {
		t.Fatal("a TLS listener started with no certificate")
	}
	start(t, disk, "")
}
