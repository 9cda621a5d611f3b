package stored

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

// unpack gives a node that is not yet running the data of an archive.
func unpack(t *testing.T, archive string) *rig.Node {
	n := rig.Idle(t, rig.Options{Nodes: 1}).Nodes[0]
	must(t, os.Mkdir(n.DataDir, 0o700))
	if out, err := exec.Command("tar", "-xzf", archive, "-C", n.DataDir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return n
}

func archives(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/*.tar.gz")
	if must(t, err); len(paths) == 0 {
		t.Fatal("there is no archive")
	}
	return paths
}

func TestEveryStoredDirectoryOpensWhole(t *testing.T) {
	for _, archive := range archives(t) {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			n := unpack(t, archive)
			must(t, n.Start())
			checkMessages(t, open(t, n))
			checkDefinitions(t, n)
		})
	}
}

// take expects a queue to hold exactly these bodies, and leaves them unacknowledged.
func take(t *testing.T, ch *amqp.Channel, queue string, bodies ...string) (taken []amqp.Delivery) {
	t.Helper()
	awaitDepth(t, ch, queue, len(bodies))
	for _, want := range bodies {
		d := get(t, ch, queue)
		if taken = append(taken, d); !bytes.Equal(d.Body, []byte(want)) {
			t.Fatalf("%s gave %.40q, want %.40q", queue, d.Body, want)
		}
	}
	return taken
}

func checkMessages(t *testing.T, ch *amqp.Channel) {
	orders := take(t, ch, "orders", "requeued", "detailed", string(large), "last")
	if d := orders[0]; !d.Redelivered || d.Headers["x-delivery-count"] != int64(1) {
		t.Errorf("the requeued message has redelivered %t and headers %v", d.Redelivered, d.Headers)
	}
	d := orders[1]
	got := amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, DeliveryMode: d.DeliveryMode,
		CorrelationId: d.CorrelationId, MessageId: d.MessageId, Timestamp: d.Timestamp, Body: d.Body,
	}
	if !reflect.DeepEqual(got, detailed) || d.Exchange != "events" || d.RoutingKey != "order.new" {
		t.Errorf("got %+v", d)
	}
	take(t, ch, "ranked", "high", "middle", "low")
	// The second was still in its queue when the node was killed.
	for _, d := range take(t, ch, "dead", "rejected", "expired") {
		if reason := d.Headers["x-first-death-reason"]; reason != string(d.Body) {
			t.Errorf("the %s message died as %v", d.Body, reason)
		}
	}
	take(t, ch, "timed")
}

func checkDefinitions(t *testing.T, n *rig.Node) {
	ch := open(t, n)
	if confirmed(t, ch, "", "capped", amqp.Publishing{Body: []byte("second")}) {
		t.Error("the policy's length limit was not kept")
	}
	take(t, ch, "capped", "first")

	send(t, ch, "front", "order.new", amqp.Publishing{Headers: amqp.Table{"region": "south"}, Body: []byte("unrouted")})
	send(t, ch, "front", "order.new", amqp.Publishing{Headers: amqp.Table{"region": "north"}, Body: []byte("routed")})
	take(t, ch, "orders", "routed")

	var refusal *amqp.Error
	if _, err := ch.QueueDeclare("new", true, false, false, false, nil); !errors.As(err, &refusal) || refusal.Code != amqp.AccessRefused {
		t.Errorf("a declare without the permission gave %v", err)
	}
	var user struct{ Tags []string }
	var policy struct{ Pattern string }
	must(t, errors.Join(n.API("GET", "/users/ann", nil, &user), n.API("GET", "/policies/shop/cap", nil, &policy)))
	if !reflect.DeepEqual(user.Tags, []string{"monitoring"}) || policy.Pattern != "^capped$" {
		t.Errorf("got the tags %q and the pattern %q", user.Tags, policy.Pattern)
	}
}

func TestAnUnknownFormatIsRefusedByName(t *testing.T) {
	n := unpack(t, archives(t)[0])
	path := filepath.Join(n.DataDir, "store", "FORMAT")
	known, err := os.ReadFile(path)
	must(t, errors.Join(err, os.WriteFile(path, []byte("roost-raftlog 999\n"), 0o600)))

	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, n.Binary, "serve", "--node-name", n.Name, "--data-dir", n.DataDir,
		"--amqp-addr", n.AMQPAddr, "--http-addr", n.HTTPAddr).CombinedOutput()
	if err == nil || ctx.Err() != nil || !strings.Contains(string(out), `disk format "roost-raftlog 999"`) {
		t.Fatalf("got %v: %s", err, out)
	}

	// The refusal has harmed nothing.
	must(t, errors.Join(os.WriteFile(path, known, 0o600), n.Start()))
	checkMessages(t, open(t, n))
}
