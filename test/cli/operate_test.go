package cli

import (
	"os"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

func TestQueuesAndPolicies(t *testing.T) {
	t.Parallel()
	_, sh := lone(t)
	for _, name := range []string{"jobs", "a/b c%", ".."} {
		sh.ok("queues", "declare", name, "x-max-length=100")
		sh.shows(`Arguments +x-max-length=100`, "queues", "show", name)
	}
	sh.feeding("1\n2\n").ok("publish", "jobs", "--lines")
	sh.shows(`^VHOST +NAME.*\n/ +jobs +running +n0 +2 +0 +0 `, "queues", "--sort", "ready")
	var queues []struct{ Name string }
	sh.json(&queues, "queues", "--match", "^J")
	equal(t, "matching queues", len(queues), 1)
	sh.shows(`3 queues.*\n2 ready, 0 unacked(?s).*n0 +running.*Every group has a leader`, "status")

	sh.ok("policies", "set", "cap", "^jobs$", "max-length=2", "overflow=reject-publish", "--priority", "3")
	sh.shows(`/ +cap +\^jobs\$ +all +3 +max-length=2 overflow="reject-publish"`, "policies")
	sh.comesToShow(`Policy +cap\nIn force .*max-length=2 `, "queues", "show", "jobs")
	sh.fails("unsupported key 'colour'", "policies", "set", "bad", ".", "colour=red")
	sh.ok("policies", "delete", "cap")
	sh.fails("no policy", "policies", "delete", "cap")

	sh.with("ROOST_YES=true").fails("add --yes", "queues", "purge", "jobs")
	sh.fails("empty", "queues", "delete", "jobs", "--yes", "--if-empty")
	sh.fails("must not be empty", "queues", "purge", "", "--yes")
	sh.ok("queues", "purge", "jobs", "--yes")
	sh.ok("queues", "delete", "jobs", "--yes", "--if-empty")
	sh.fails(`no queue "jobs" in vhost "/"`, "queues", "show", "jobs")

	sh.ok("queues", "declare", ">x")
	sh.shows(`^QUEUE {14}>x in vhost /\nState {14}\w`, "queues", "show", ">x")
}

func TestUsersVhostsAndLoggingIn(t *testing.T) {
	t.Parallel()
	_, sh := lone(t)
	sh.ok("vhosts", "add", "shop", "--description", "The shop")
	sh.fails("exists", "vhosts", "add", "shop")
	sh.shows(`shop .* The shop`, "vhosts")
	sh.fails("standard input", "users", "add", "ann")
	sh.feeding("first pw\n").ok("users", "add", "ann", "--tags", "management")
	sh.feeding("other\n").fails("exists", "users", "add", "ann")
	sh.fails(`no user "anne"`, "users", "tags", "anne", "administrator")
	sh.ok("users", "grant", "ann", "--vhost", "shop", "--configure", "^ann")
	sh.shows(`ann +shop +\^ann +\.\* +\.\*`, "users", "permissions", "ann")

	ann := sh.with("ROOST_USER=ann", "ROOST_VHOST=shop")
	ann.fails("set ROOST_PASSWORD", "queues")
	ann.with("ROOST_PASSWORD=wrong").fails(`as user "ann"`, "queues")
	ann.with("ROOST_PASSWORD=first pw").ok("queues", "declare", "ann-1")
	ann.ok("queues", "--password-file", tempFile(t, "\ufefffirst pw\r\n"))
	sh.with("ROOST_DEFAULT_USER=ann", "ROOST_DEFAULT_PASS=first pw").shows("ann-1", "queues")

	sh.feeding("second").ok("users", "password", "ann")
	ann = ann.with("ROOST_PASSWORD=second")
	ann.fails("as user", "status")
	ann.fails("--amqp-url", "publish", "ann-1", "x")
	sh.ok("users", "tags", "ann", "monitoring")
	sh.shows(`ann +monitoring\n`, "users")
	ann.ok("publish", "ann-1", "x")
	sh.ok("users", "revoke", "ann", "-p", "shop")
	ann.fails("roost users grant", "publish", "ann-1", "x")

	sh.ok("users", "delete", "ann", "-y")
	sh.fails("add --yes", "vhosts", "delete", "shop")
	sh.ok("vhosts", "delete", "shop", "-y")
	sh.fails(`no vhost "shop"`, "queues", "-p", "shop")
}

func TestOtherUsersTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile, shown = "x\x1b[2J\u009b\u202e", `x\\x1b\[2J\\u009b\\u202e`
	node, sh := lone(t)
	conn, err := amqp.DialConfig(node.URL(), amqp.Config{Properties: amqp.Table{"connection_name": hostile}})
	must(t, err)
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	ch, err := conn.Channel()
	must(t, err)
	_, err = ch.QueueDeclare(hostile, true, false, false, false, amqp.Table{hostile: hostile})
	must(t, err)
	sh.feeding(hostile+"\n"+hostile+"\xff\n"+hostile).ok("publish", hostile, "--lines", "-H", hostile+"="+hostile)
	must(t, ch.Qos(1, 0, false))
	deliveries, err := ch.Consume(hostile, hostile, false, false, false, false, nil)
	must(t, err)
	<-deliveries

	sh.comesToShow(shown+` +guest +n0 +yes +0 +1 +- +1 +prefetch_count`, "consumers", hostile)
	for _, args := range [][]string{{"queues"}, {"queues", "show", hostile}, {"consumers"}, {"connections"}, {"peek", hostile}, {"consume", hostile, "-n1"}} {
		sh.shows(shown, args...)
		sh.shows(`x\\u001b\[2J\\u009b\\u202e`, append(args, "--json")...)
	}
	sh.fails(shown, "publish", "--exchange", hostile, "key", "body")

	sh.ok("connections", "close", conn.LocalAddr().String()+" -> "+node.AMQPAddr)
	equal(t, "reply code", (<-closed).Code, amqp.ConnectionForced)
}

func TestHealth(t *testing.T) {
	t.Parallel()
	node, sh := lone(t)
	sh.shows("ready", "health")
	shell{t: t}.with("ROOST_HTTP_ADDR=" + strings.Replace(node.HTTPAddr, "127.0.0.1", "0.0.0.0", 1)).ok("health")
	must(t, node.Stop())
	sh.fails("no answer from .*roost serve", "health")

	waiting := rig.Idle(t, rig.Options{}).Nodes[0]
	must(t, waiting.Launch())
	eventually(t, "the HTTP listener", func() bool { return listening(waiting.HTTPAddr) })
	at(t, waiting).fails("error", "health")
}

func TestAURLThatEndsInAPIIsExplained(t *testing.T) {
	t.Parallel()
	node, sh := lone(t)
	sh.fails("try --url without it", "status", "--url", "http://"+node.HTTPAddr+"/api/")
}

func TestBadURLsAreNotEchoed(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"status", "--url"}, {"publish", "q", "x", "--amqp-url"}, {"migrate", "--all", "--from"}} {
		_, stderr, err := shell{t: t}.run(append(args, "amqp://ann:hunter2/%@host")...)
		if err == nil || strings.Contains(stderr, "hunter2") || !strings.Contains(stderr, args[len(args)-1]) {
			t.Errorf("%v: %v, %s", args, err, stderr)
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	sh := shell{t: t, env: []string{"PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash"}}
	sh.shows(`complete -C \S+ roost`, "completion")
	for line, want := range map[string]string{"roost clu": "cluster", "roost cluster mo": "move-leader", "roost serve --log-format j": "json"} {
		equal(t, line, sh.with("COMP_LINE="+line).ok(), want+"\n")
	}
}
