package wire

import (
	"bufio"
	"bytes"
	"net"
	"reflect"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// answer plays a broker: it passes on each method that it reads, and sends the reply listed for it.
func answer(conn net.Conn, replies map[MethodID]Method, heard chan<- Method) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	_, _ = in.Discard(len(ProtocolHeader))
	_, _ = conn.Write(AppendMethod(nil, 0, &ConnectionStart{VersionMinor: 9, Mechanisms: "PLAIN", Locales: "en_US"}))
	for want := FrameOverhead; ; {
		b, err := in.Peek(want)
		if err != nil {
			return
		}
		f, size, _ := ParseFrame(b, MinFrameMax)
		if size > len(b) {
			want = size
			continue
		}
		m, err := ParseMethod(bytes.Clone(f.Payload))
		if f.Type == FrameMethod {
			heard <- m
		}
		if err == nil && replies[m.ID()] != nil {
			_, _ = conn.Write(AppendMethod(nil, f.Channel, replies[m.ID()]))
		}
		_, _ = in.Discard(size)
		want = FrameOverhead
	}
}

// A round trip through our own codec cannot show a wrong id or two swapped
// arguments. Talking to an independent implementation can.
func TestLayoutsAgreeWithAnotherClient(t *testing.T) {
	ours, theirs := net.Pipe()
	defer theirs.Close()
	heard := make(chan Method, 8)
	go answer(ours, map[MethodID]Method{
		IDConnectionStartOK: &ConnectionTune{ChannelMax: 2047, FrameMax: MinFrameMax}, IDConnectionOpen: &ConnectionOpenOK{},
		IDChannelOpen: &ChannelOpenOK{}, IDChannelFlow: &ChannelFlowOK{}, IDChannelClose: &ChannelCloseOK{},
		IDExchangeDeclare: &ExchangeDeclareOK{}, IDExchangeDelete: &ExchangeDeleteOK{},
		IDExchangeBind: &ExchangeBindOK{}, IDExchangeUnbind: &ExchangeUnbindOK{},
		IDQueueDeclare: &QueueDeclareOK{"q", 1, 2}, IDQueueBind: &QueueBindOK{}, IDQueueUnbind: &QueueUnbindOK{},
		IDQueuePurge: &QueuePurgeOK{}, IDQueueDelete: &QueueDeleteOK{},
		IDBasicQos: &BasicQosOK{}, IDBasicConsume: &BasicConsumeOK{"c"}, IDBasicCancel: &BasicCancelOK{"c"},
		IDBasicGet: &BasicGetEmpty{}, IDConfirmSelect: &ConfirmSelectOK{}, IDConnectionUpdateSecret: &ConnectionUpdateSecretOK{},
		IDTxSelect: &TxSelectOK{}, IDTxCommit: &TxCommitOK{}, IDTxRollback: &TxRollbackOK{},
	}, heard)
	sent := func(err error, want Method) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", want.ID(), err)
		}
		if got := <-heard; !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
	conn, err := amqp.Open(theirs, amqp.Config{Vhost: "v", Locale: "en_US", SASL: []amqp.Authentication{&amqp.PlainAuth{Username: "u", Password: "p"}}})
	if err != nil {
		t.Fatal(err)
	}
	if got := (<-heard).(*ConnectionStartOK); got.Mechanism != "PLAIN" || got.Response != "\x00u\x00p" || got.Locale != "en_US" {
		t.Errorf("got %+v", got)
	}
	sent(nil, &ConnectionTuneOK{ChannelMax: 2047, FrameMax: MinFrameMax})
	sent(nil, &ConnectionOpen{Vhost: "v"})
	sent(conn.UpdateSecret("s", "r"), &ConnectionUpdateSecret{Secret: "s", Reason: "r"})
	ch, err := conn.Channel()
	sent(err, &ChannelOpen{})

	args, table := amqp.Table{"n": int16(3)}, field.Table{"n": int16(3)}
	for _, flags := range [][3]bool{{true, false, false}, {false, true, false}, {false, false, true}} {
		a, b, c := flags[0], flags[1], flags[2]
		sent(ch.ExchangeDeclare("x", "topic", a, b, c, false, args),
			&ExchangeDeclare{Exchange: "x", Type: "topic", Durable: a, AutoDelete: b, Internal: c, Args: table})
		sent(ch.ExchangeDelete("x", a, false), &ExchangeDelete{Exchange: "x", IfUnused: a})
		q, err := ch.QueueDeclare("q", a, b, c, false, args)
		sent(err, &QueueDeclare{Queue: "q", Durable: a, AutoDelete: b, Exclusive: c, Args: table})
		if q != (amqp.Queue{Name: "q", Messages: 1, Consumers: 2}) {
			t.Errorf("declare-ok was read as %+v", q)
		}
		_, err = ch.QueueDelete("q", a, b, false)
		sent(err, &QueueDelete{Queue: "q", IfUnused: a, IfEmpty: b})
		_, err = ch.Consume("q", "c", a, b, c, false, args)
		sent(err, &BasicConsume{Queue: "q", ConsumerTag: "c", NoAck: a, Exclusive: b, NoLocal: c, Args: table})
		sent(ch.Cancel("c", false), &BasicCancel{ConsumerTag: "c"})
		sent(ch.Publish("x", "k", a, b, amqp.Publishing{}), &BasicPublish{Exchange: []byte("x"), Key: []byte("k"), Mandatory: a, Immediate: b})
		sent(ch.Nack(7, a, b), &BasicNack{DeliveryTag: 7, Multiple: a, Requeue: b})
	}
	sent(ch.ExchangeBind("d", "k", "s", false, nil), &ExchangeBind{Destination: "d", Source: "s", Key: "k"})
	sent(ch.ExchangeUnbind("d", "k", "s", false, nil), &ExchangeUnbind{Destination: "d", Source: "s", Key: "k"})
	sent(ch.QueueBind("q", "k", "x", false, args), &QueueBind{Queue: "q", Exchange: "x", Key: "k", Args: table})
	sent(ch.QueueUnbind("q", "k", "x", args), &QueueUnbind{Queue: "q", Exchange: "x", Key: "k", Args: table})
	_, err = ch.QueuePurge("q", false)
	sent(err, &QueuePurge{Queue: "q"})
	_, _, err = ch.Get("q", true)
	sent(err, &BasicGet{Queue: "q", NoAck: true})
	sent(ch.Qos(1, 0, true), &BasicQos{PrefetchCount: 1, Global: true})
	sent(ch.Ack(7, true), &BasicAck{DeliveryTag: 7, Multiple: true})
	sent(ch.Reject(7, true), &BasicReject{DeliveryTag: 7, Requeue: true})
	sent(ch.Flow(true), &ChannelFlow{Active: true})
	sent(ch.Tx(), &TxSelect{})
	sent(ch.TxCommit(), &TxCommit{})
	sent(ch.TxRollback(), &TxRollback{})
	sent(ch.Confirm(false), &ConfirmSelect{})
	sent(ch.Close(), &ChannelClose{Code: ReplySuccess})
}
