package stored

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

var writeFlag = flag.String("write", "", "the archive that TestWrite makes")

func TestWrite(t *testing.T) {
	if *writeFlag == "" {
		t.Skip("give -write")
	}
	n := rig.New(t, rig.Options{Nodes: 1}).Nodes[0]
	must(t, n.API("POST", "/definitions", definitions, nil))
	ch := open(t, n)
	send(t, ch, "", "orders", amqp.Publishing{Body: []byte("acked")})
	send(t, ch, "", "orders", amqp.Publishing{Body: []byte("requeued")})
	send(t, ch, "", "orders", amqp.Publishing{Body: []byte("rejected")})
	send(t, ch, "events", "order.new", detailed)
	send(t, ch, "", "orders", amqp.Publishing{Body: large})
	acked, requeued, rejected := get(t, ch, "orders"), get(t, ch, "orders"), get(t, ch, "orders")
	must(t, errors.Join(acked.Ack(false), requeued.Nack(false, true), rejected.Reject(false)))
	awaitDepth(t, ch, "dead", 1)
	send(t, ch, "", "ranked", amqp.Publishing{Body: []byte("low"), Priority: 1})
	send(t, ch, "", "ranked", amqp.Publishing{Body: []byte("high"), Priority: 5})
	send(t, ch, "", "capped", amqp.Publishing{Body: []byte("first")})
	must(t, ch.Close())

	// The restart checkpoints all that. What follows stays in the log.
	must(t, errors.Join(n.Stop(), n.Start()))
	ch = open(t, n)
	send(t, ch, "", "ranked", amqp.Publishing{Body: []byte("middle"), Priority: 3})
	send(t, ch, "", "orders", amqp.Publishing{Body: []byte("last")})
	send(t, ch, "", "timed", amqp.Publishing{Body: []byte("expired")})
	n.Kill()

	reserves, err := filepath.Glob(filepath.Join(n.DataDir, "store", "reserve-*"))
	must(t, err)
	for _, path := range reserves {
		must(t, os.Remove(path))
	}
	var archive bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&archive, gzip.BestCompression)
	must(t, err)
	files := tar.NewWriter(zipped)
	must(t, errors.Join(files.AddFS(os.DirFS(n.DataDir)), files.Close(), zipped.Close()))
	must(t, os.WriteFile(*writeFlag, archive.Bytes(), 0o644))
}
