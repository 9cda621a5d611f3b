package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func TestServerIdentity(t *testing.T) {
	t.Parallel()
	properties := Dial(t, 0).Properties
	Equal(t, "product", properties["product"], "RabbitMQ")
	if version, _ := properties["version"].(string); !strings.HasPrefix(version, "4.") {
		t.Fatalf("version is %q, want 4.x", version)
	}
	if !strings.Contains(fmt.Sprint(properties), "Roost") {
		t.Fatalf("the server's properties do not name Roost: %v", properties)
	}
}

func TestTuneOffersRabbitMQDefaults(t *testing.T) {
	t.Parallel()
	w := Socket(t, 0)
	w.Login(URI(t, 0).Password)
	f := w.Expect(0, ConnectionTune)
	Equal(t, "channel-max, frame-max and heartbeat", []int{f.Int(2), f.Int(4), f.Int(2)}, []int{2047, 131072, 60})
}

func TestAMQPLAIN(t *testing.T) {
	t.Parallel()
	login := func(password string) *Wire {
		w := Socket(t, 1)
		w.Write([]byte(ProtocolHeader))
		w.Expect(0, ConnectionStart)
		capabilities := Long(Encode("authentication_failure_close", byte('t'), true))
		w.Write(Method(0, ConnectionStartOk, Long(Encode("capabilities", byte('F'), capabilities)), "AMQPLAIN",
			Long(Encode("LOGIN", byte('S'), Long(URI(t, 1).Username), "PASSWORD", byte('S'), Long(password))), "en_GB"))
		return w
	}
	login(URI(t, 1).Password).Expect(0, ConnectionTune)
	login("wrong").Fails(403)
}

func TestHeartbeatsKeepAnIdleConnection(t *testing.T) {
	t.Parallel()
	w := Socket(t, 0)
	w.Handshake(2)
	for end := time.Now().Add(6 * time.Second); time.Now().Before(end); time.Sleep(Quiet) {
		w.Write(Frame(HeartbeatFrame, 0, nil))
	}
	kind, _, _ := w.Read()
	Equal(t, "frame type", kind, HeartbeatFrame)
	w.Sync(1)
}

func TestUpdateSecret(t *testing.T) {
	t.Parallel()
	conn := Dial(t, 1)
	OK(t, conn.UpdateSecret("anything", "rotation"))
	conn.Open().Sync()
}

func TestAckJustBeforeConnectionCloseCounts(t *testing.T) {
	t.Parallel()
	admin := Open(t, 0)
	q := admin.Queue(nil)
	for node := range 12 {
		admin.Put(q, "a")
		w := Connect(t, node)
		consumeRaw(w, q)
		w.Expect(1, BasicDeliver)
		w.Content(1)
		w.Write(Method(1, BasicAck, uint64(1), false), Method(0, ConnectionClose, uint16(0), "", uint32(0)))
		w.Expect(0, ConnectionCloseOk)
		admin.Drain(q)
	}
	admin.StaysEmpty(q)
}

func TestPublishJustBeforeCloseCounts(t *testing.T) {
	t.Parallel()
	admin, pub, sub := Trio(t)
	q := admin.Queue(nil)
	pub.Post(q, numbers(0, 200)...)
	OK(t, pub.Conn.Close())
	sub.AutoAck(q, nil).Only(numbers(0, 200)...)
}

func TestConsumerTags(t *testing.T) {
	t.Parallel()
	q, w := queueOn(t, 0, nil), Connect(t, 1)
	tags := map[string]bool{}
	for range 2 {
		w.Write(Method(1, BasicConsume, Ticket, q, "", byte(0), NoTable))
		tags[w.Expect(1, BasicConsumeOk).Short()] = true
	}
	if len(tags) != 2 || tags[""] {
		t.Fatalf("want two generated tags, got %v", tags)
	}
	consumeRaw(w, q)
	w.Write(Method(1, BasicConsume, Ticket, q, "raw", byte(0), NoTable))
	w.Fails(530)
}

func TestStopTellsClients(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{Nodes: 1}).Nodes[0]
	ch := Open(t, 0)
	OK(t, n.Stop())
	ch.FailsConnection(320)
}

func TestDefaultUserReplacesGuest(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{Nodes: 1, Env: []string{"ROOST_DEFAULT_USER=keeper", "ROOST_DEFAULT_PASS=barn-owl"}}).Nodes[0]
	_, err := DialConfig(t, n.URL(), amqp.Config{})
	Equal(t, "guest refused", errors.Is(err, amqp.ErrCredentials), true)
	conn, err := DialConfig(t, "amqp://keeper:barn-owl@"+n.AMQPAddr+"/", amqp.Config{})
	OK(t, err)
	ch := conn.Open()
	q := ch.Queue(nil)
	ch.Put(q, "a")
	ch.Drain(q, "a")

	n.Kill()
	OK(t, filepath.WalkDir(filepath.Dir(n.DataDir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte("barn-owl")) {
			t.Errorf("%s holds the password", path)
		}
		return err
	}))
}
