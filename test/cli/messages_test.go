package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
)

func numberedLines(from, to int) string {
	var b strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintln(&b, n)
	}
	return b.String()
}

type message struct {
	Payload     string
	Redelivered bool
	Properties  struct {
		Priority    int
		Expiration  string
		ContentType string `json:"content_type"`
		Headers     struct{ Tenant string }
	}
}

func TestPublishPeekAndConsume(t *testing.T) {
	t.Parallel()
	_, sh := lone(t)
	sh.ok("queues", "declare", "q")
	sh.feeding(numberedLines(0, 1500)).shows("1,500 messages", "publish", "q", "--lines")
	sh.shows(`ready .* 0\n.*ready .* 1\n$`, "peek", "q", "-n", "2")
	equal(t, "the first three", sh.ok("consume", "q", "-n", "3"), numberedLines(0, 3))
	var peeked []message
	sh.json(&peeked, "peek", "q", "-n", "2000")
	equal(t, "messages left", len(peeked), 1497)
	equal(t, "the next message", peeked[0], message{Payload: "3"})
	equal(t, "the rest", sh.ok("consume", "q", "-n", "1497"), numberedLines(3, 1500))
	equal(t, "an empty queue", sh.ok("consume", "q", "--idle", "10ms"), "")

	const binary = "\x00\xff\r\n\x1b"
	for range 2 {
		sh.feeding(binary).ok("publish", "q")
	}
	equal(t, "raw", sh.ok("consume", "q", "-n1", "--raw"), binary)
	equal(t, "quoted", sh.ok("consume", "q", "-n1"), `"\x00\xff\r\n\x1b"`+"\n")

	for _, body := range []string{"a\xffb", "", "-", "-5"} {
		sh.ok("publish", "q", "--", body)
		equal(t, "an argument's bytes", sh.ok("consume", "q", "-n1", "--raw"), body)
	}

	sh.ok("publish", "q", "{}", "-H", "tenant=a,b", "--content-type", "application/json", "--priority", "4", "--ttl", "1h")
	var consumed message
	sh.json(&peeked, "peek", "q")
	sh.json(&consumed, "consume", "q", "-n1")
	equal(t, "properties", fmt.Sprint(consumed), "{{} false {4 3600000 application/json {a,b}}}")
	equal(t, "peek and consume", peeked[0], consumed)
}

func TestPublishFailsUnlessAQueueTakesTheMessage(t *testing.T) {
	t.Parallel()
	_, sh := lone(t)
	sh.fails(`no queue "q"`, "publish", "q", "x")
	sh.fails("to no queue", "publish", "-e", "amq.direct", "q", "x")
	sh.fails("no exchange 'none'", "publish", "-e", "none", "q", "x")
	sh.fails("255 bytes", "publish", strings.Repeat("q", 257), "x")
	sh.fails(`no queue "q"`, "consume", "q")
	sh.ok("queues", "declare", "q", "x-max-length=2", "x-overflow=reject-publish")
	sh.feeding(numberedLines(0, 5)).fails("after 2 confirmed messages: .*full", "publish", "q", "-l")
}

func TestMistakenFlagsLoseNoMessage(t *testing.T) {
	t.Parallel()
	node, sh := lone(t)
	sh.ok("queues", "declare", "q")
	sh.feeding("guest\n").ok("publish", "q", "kept", "--password-file", "-")
	sh.feeding("guest\n1\n2\n").fails("both the password and the messages", "publish", "q", "--lines", "--password-file", "-")
	sh.fails("--count", "consume", "q", "--count", "0", "--idle", "100ms")
	sh.fails("--idle", "consume", "q", "--idle=-1s")
	sh.ok("vhosts", "add", "shop")
	sh.fails(`no queue "q" in vhost "shop"`, "consume", "q", "--amqp-url", "amqp://"+node.AMQPAddr+"/shop")
	sh.comesToShow(`Ready +1\n`, "queues", "show", "q")
}

func TestConsumeAcksOnlyWhatItWrote(t *testing.T) {
	t.Parallel()
	_, sh := lone(t)
	sh.ok("queues", "declare", "q")
	sh.ok("publish", "q", "kept")
	reader, writer, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	defer writer.Close()
	broken := sh.command("consume", "q")
	if broken.Stdout = writer; broken.Run() == nil {
		t.Fatal("writing to a closed pipe succeeded")
	}

	follower := sh.command("consume", "q")
	out, err := follower.StdoutPipe()
	must(t, err)
	must(t, follower.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	equal(t, "the body", line, "kept\n")
	must(t, follower.Process.Signal(os.Interrupt))
	must(t, follower.Wait())
	sh.comesToShow(`Ready +0\nUnacked +0\n`, "queues", "show", "q")
}
