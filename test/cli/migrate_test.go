package cli

import (
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

// Any AMQP broker can be the source. Here it is another Roost.
func migration(t *testing.T) (source, target *rig.Node, from, to shell) {
	source, from = lone(t)
	target, to = lone(t)
	return source, target, from, to.with("ROOST_FROM=amqp://" + source.AMQPAddr)
}

func TestMigrateMovesEverythingInOrder(t *testing.T) {
	t.Parallel()
	_, _, from, to := migration(t)
	from.ok("queues", "declare", "q")
	from.feeding(numberedLines(0, 750)).ok("publish", "q", "-l")
	to.fails("import the definitions", "migrate", "q")
	to.ok("queues", "declare", "q")
	to.ok("queues", "declare", "new")
	to.fails("at the source: .*'new'", "migrate", "q", "new")
	to.with("ROOST_FROM_PASSWORD=wrong").fails("check --from", "migrate", "q")
	to.shows(`q +0 +750 `, "migrate", "--all", "--dry-run")
	to.shows(`NOTE\nq +0 +750 +-\n$`, "migrate", "q", "q", "--dry-run")
	to.shows(`new +0 +0 +not at the source\nq +750 +0 `, "migrate", "--all")
	equal(t, "bodies", to.ok("consume", "q", "-n", "750"), numberedLines(0, 750))
	from.comesToShow(`Ready +0\nUnacked +0\n`, "queues", "show", "q")
}

func TestMigrateNeedsOnlyTheManagementTagWithAnAMQPURL(t *testing.T) {
	t.Parallel()
	_, target, from, to := migration(t)
	from.ok("queues", "declare", "q")
	from.ok("publish", "q", "x")
	to.ok("queues", "declare", "q")
	to.feeding("pw").ok("users", "add", "ann", "--tags", "management")
	to.ok("users", "grant", "ann")
	ann := to.with("ROOST_USER=ann", "ROOST_PASSWORD=pw")
	ann.fails("--amqp-url", "migrate", "q")
	ann.shows(`q +1 +0 `, "migrate", "q", "--amqp-url", "amqp://"+target.AMQPAddr)
}

func TestMigrateLeavesWhatRoostRefuses(t *testing.T) {
	t.Parallel()
	for name, autoDelete := range map[string]struct{ source, target bool }{
		"plain": {}, "auto-delete": {true, true}, "auto-delete at the source only": {true, false},
	} {
		t.Run(name, func(t *testing.T) {
			source, target, from, to := migration(t)
			_, err := openChannel(t, source.URL()).QueueDeclare("q", true, autoDelete.source, false, false, nil)
			must(t, err)
			_, err = openChannel(t, target.URL()).QueueDeclare("q", true, autoDelete.target, false, false, amqp.Table{"x-max-length": 130, "x-overflow": "reject-publish"})
			must(t, err)
			from.feeding(numberedLines(0, 250)).ok("publish", "q", "-l")
			if report := to.fails("full.*still at the source", "migrate", "q", "--json"); !strings.Contains(report, `"moved": 130`) {
				t.Errorf("the report is %s", report)
			}
			equal(t, "moved", to.ok("consume", "q", "-n", "130"), numberedLines(0, 130))
			equal(t, "left", from.ok("consume", "q", "-n", "120"), numberedLines(130, 250))
		})
	}
}

func TestMigrateKeepsKeysAndProperties(t *testing.T) {
	t.Parallel()
	source, target, from, to := migration(t)
	from.ok("queues", "declare", "q")
	to.ok("queues", "declare", "q")
	to.ok("queues", "declare", "bystander")
	from.ok("users", "tags", "guest", "administrator", "impersonator")
	ch := openChannel(t, source.URL())
	must(t, ch.QueueBind("q", "#", "amq.topic", false, nil))
	from.ok("publish", "q", "first")
	must(t, ch.Publish("amq.topic", "order.paid", false, false, amqp.Publishing{
		Headers:     amqp.Table{"CC": []any{"bystander"}, "n": int16(7), "t": amqp.Table{"b": []byte{0xff}}},
		ContentType: "a", ContentEncoding: "b", DeliveryMode: 2, Priority: 3, CorrelationId: "c", ReplyTo: "d", Expiration: "3600000",
		MessageId: "e", Timestamp: time.Unix(1e9, 0), Type: "f", UserId: "ann", AppId: "g", Body: []byte{0, 0xff},
	}))
	from.comesToShow(`Ready +2\n`, "queues", "show", "q")
	var before, after []struct {
		Payload    string
		Key        string `json:"routing_key"`
		Properties map[string]any
	}
	from.json(&before, "peek", "q")

	to.fails("impersonator", "migrate", "q")
	to.ok("users", "tags", "guest", "administrator", "impersonator")
	from.comesToShow(`Ready +1\n`, "queues", "show", "q")
	to.ok("migrate", "q")
	to.json(&after, "peek", "q")
	for _, m := range after {
		headers, _ := m.Properties["headers"].(map[string]any)
		delete(headers, "x-delivery-count") // The source counted the first attempt.
	}
	if !reflect.DeepEqual(before, after) {
		t.Errorf("before: %v\nafter:  %v", before, after)
	}
	to.shows(`Ready +0\n`, "queues", "show", "bystander")

	to.ok("queues", "delete", "q", "-y")
	if err := target.API("GET", "/exchanges/%2F/roost.migrated.q", nil, nil); err == nil {
		t.Error("the exchange outlived its queue")
	}
}

func TestMigrateDoesNotAckAReturnedMessage(t *testing.T) {
	t.Parallel()
	source, target, from, to := migration(t)
	from.ok("queues", "declare", "q", "x-single-active-consumer=true")
	to.ok("queues", "declare", "q")
	// While this consumer is the active one, migrate gets nothing.
	holder := openChannel(t, source.URL())
	must(t, holder.Qos(1, 0, false))
	_, err := holder.Consume("q", "", false, false, false, false, nil)
	must(t, err)
	from.feeding(numberedLines(0, 5)).ok("publish", "q", "-l")
	migrate := launch(t, t.TempDir(), "migrate", "q", "--url", target.HTTPAddr, "--from", source.URL())
	from.comesToShow("roost-migrate", "consumers")
	to.ok("queues", "delete", "q", "-y")
	must(t, holder.Close())
	migrate.fails("no queue took the message")
	equal(t, "left", from.ok("consume", "q", "-n", "5"), numberedLines(0, 5))
}
