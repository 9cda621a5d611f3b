package broker

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func consumeRaw(w *Wire, queue string) {
	w.Write(Method(1, BasicConsume, Ticket, queue, "raw", byte(0), NoTable))
	w.Expect(1, BasicConsumeOk)
}

func nested(depth int) Long {
	var table []byte
	for range depth {
		table = Encode("n", byte('F'), Long(table))
	}
	return Long(table)
}

// headerWith encodes the content header of an empty message.
func headerWith(properties ...any) []byte {
	return Frame(HeaderFrame, 1, Encode(uint16(60), uint16(0), uint64(0), Encode(properties...)))
}

func TestBadFramesCloseOnlyTheirConnection(t *testing.T) {
	t.Parallel()
	publish := Publish(1, "", "nowhere")
	declare := func(args Long) []byte { return Method(1, QueueDeclare, Ticket, "", byte(4), args) }
	const hasHeaders, hasContentType = uint16(0x2000), uint16(0x8000)
	// Where the specification leaves a choice, a case lists each code that fits.
	malformed := []int{501, 502}
	for name, c := range map[string]struct {
		frames [][]byte
		codes  []int
	}{
		"header without publish":    {[][]byte{Header(1, 1)}, []int{505}},
		"body without publish":      {[][]byte{Body(1, "a")}, []int{505}},
		"method in place of header": {[][]byte{publish, publish}, []int{505}},
		"method in place of body":   {[][]byte{publish, Header(1, 1), publish}, []int{505}},
		"two headers":               {[][]byte{publish, Header(1, 1), Header(1, 1)}, []int{505}},
		"body longer than claimed":  {[][]byte{publish, Header(1, 1), Body(1, "ab")}, []int{501, 505}},
		"content on channel 0":      {[][]byte{Header(0, 1)}, []int{504, 505}},
		"heartbeat on a channel":    {[][]byte{Frame(HeartbeatFrame, 1, nil)}, []int{501, 503, 505}},
		"unknown frame type":        {[][]byte{Frame(9, 1, nil)}, []int{501}},
		"frame that claims 4 GiB":   {[][]byte{Encode(byte(BodyFrame), uint16(1), ^uint32(0))}, []int{501}},
		"unknown method":            {[][]byte{Method(1, 60<<16|999)}, []int{503, 540}},
		"unknown class":             {[][]byte{Method(1, 999<<16|10)}, []int{503, 540}},
		"a server's method":         {[][]byte{Method(1, BasicQosOk)}, []int{503, 540}},
		"channel opened twice":      {[][]byte{Method(1, ChannelOpen, "")}, []int{503, 504}},
		"connection opened twice":   {[][]byte{Method(0, ConnectionOpen, "/", "", byte(0))}, []int{503, 504}},
		"empty method":              {[][]byte{Frame(MethodFrame, 1, nil)}, malformed},
		"short method":              {[][]byte{Method(1, QueueDeclare, Ticket)}, malformed},
		"short header":              {[][]byte{publish, Frame(HeaderFrame, 1, []byte{0, 60})}, malformed},
		"missing property":          {[][]byte{publish, headerWith(hasContentType)}, malformed},
		"table longer than frame":   {[][]byte{Method(1, QueueDeclare, Ticket, "", byte(4), uint32(1<<31))}, malformed},
		"unknown field type":        {[][]byte{declare(Long(Encode("a", byte('?'))))}, malformed},
		"deeply nested arguments":   {[][]byte{declare(nested(1000))}, malformed},
		"deeply nested headers":     {[][]byte{publish, headerWith(hasHeaders, nested(1000))}, malformed},
		"immediate":                 {[][]byte{Method(1, BasicPublish, Ticket, "", "k", byte(2)), Header(1, 0)}, []int{540}},
	} {
		t.Run(name, func(t *testing.T) {
			bystander, w := Connect(t, 1), Connect(t, 1)
			w.Write(c.frames...)
			w.Fails(c.codes...)
			bystander.Sync(1)
		})
	}
}

func TestTooManyChannels(t *testing.T) {
	t.Parallel()
	w := Connect(t, 0)
	for channel := uint16(2); channel <= ChannelMax; channel++ {
		w.Open(channel)
	}
	w.Write(Method(ChannelMax+1, ChannelOpen, ""))
	w.Fails(530)
}

func TestOversizedBodyIsRefusedAtItsHeader(t *testing.T) {
	t.Parallel()
	for _, size := range []int{128<<20 + 1, 1 << 62, -1} {
		w := Connect(t, 0)
		w.Write(Publish(1, "", "nowhere"), Header(1, size))
		w.ChannelFails(1, 406)
		w.Open(2)
	}
}

func TestStalledHandshakesAreDropped(t *testing.T) {
	t.Parallel()
	silent, partial, greeted, loggedIn := Socket(t, 0), Socket(t, 0), Socket(t, 1), Socket(t, 2)
	partial.Write([]byte("AM"))
	greeted.Write([]byte(ProtocolHeader))
	loggedIn.Login(URI(t, 2).Password)
	Serves(t, 0)
	for _, w := range []*Wire{silent, partial, greeted, loggedIn} {
		w.Ends()
	}
}

func TestMethodsBeforeLoginAreRefused(t *testing.T) {
	t.Parallel()
	w := Socket(t, 0)
	w.Write([]byte(ProtocolHeader))
	w.Expect(0, ConnectionStart)
	w.Write(Method(0, ConnectionOpen, "/", "", byte(0)))
	w.Aborts()
}

func TestFrameMaxBelowTheMinimumIsRefused(t *testing.T) {
	t.Parallel()
	w := Socket(t, 0)
	w.Login(URI(t, 0).Password)
	w.Expect(0, ConnectionTune)
	w.Write(Method(0, ConnectionTuneOk, uint16(ChannelMax), uint32(4095), uint16(0)))
	w.Aborts()
}

func TestBodiesAreSplitForEachConsumer(t *testing.T) {
	t.Parallel()
	pub := Open(t, 0)
	x, body := pub.Exchange("fanout", nil), strings.Repeat("0123456789", 30_000)
	var consumers []*Wire
	for node, frameMax := range []int{4096, 8192, 131072} {
		w := Socket(t, node)
		w.FrameMax = frameMax
		w.Handshake(0)
		consumeRaw(w, pub.Bound(x, "", nil))
		consumers = append(consumers, w)
	}
	pub.Send(x, "", Text(body))
	for _, w := range consumers {
		w.Expect(1, BasicDeliver)
		_, got := w.Content(1)
		Equal(t, "body", got, body)
	}
}

func TestHeadersTooLargeForAConsumerKeepTheMessage(t *testing.T) {
	t.Parallel()
	pub := Open(t, 0)
	q := pub.Queue(amqp.Table{"x-delivery-limit": 0})
	pub.Send("", q, amqp.Publishing{Headers: amqp.Table{"large": strings.Repeat("x", 2*FrameMax)}, Body: []byte("a")})
	for name, request := range map[string][]byte{
		"consume":      Method(1, BasicConsume, Ticket, q, "raw", byte(8), NoTable),
		"auto-ack":     Method(1, BasicConsume, Ticket, q, "raw", byte(8|2), NoTable),
		"get":          Method(1, BasicGet, Ticket, q, false),
		"get auto-ack": Method(1, BasicGet, Ticket, q, true),
	} {
		t.Log(name)
		w := Connect(t, 1)
		w.Write(request)
		_, _, f := w.Read()
		id, _, text := ID(f.Int(4)), f.Int(2), f.Short()
		if id != ChannelClose && id != ConnectionClose || !strings.Contains(text, "frame") {
			t.Fatalf("got method %v with %q, want a close that blames the frame size", id, text)
		}
		w.Drop()
		pub.Ready(q, 1)
	}
	pub.Drain(q, "a")
}

func TestClientThatNeverReadsSlowsNoOneElse(t *testing.T) {
	t.Parallel()
	pub := Open(t, 0)
	stuck, moving := pub.Queue(nil), pub.Queue(nil)
	w := Connect(t, 1)
	consumeRaw(w, stuck)
	body := make([]byte, 256<<10)
	pub.Flood(stuck, 128, func(int) amqp.Publishing { return amqp.Publishing{Body: body} }) // More than sockets hold.
	c := Open(t, 1).AutoAck(moving, nil)
	pub.Flood(moving, 100, numbered)
	c.Expect(numbers(0, 100)...)
	w.Drop()
	pub.Ready(stuck, 128)
}

func TestClaimedBodiesCostNoMemory(t *testing.T) {
	t.Parallel()
	n := Own(t, rig.Options{Nodes: 1}).Nodes[0]
	for range 20 {
		w := Connect(t, 0)
		for channel := uint16(2); channel <= ChannelMax; channel++ {
			w.Open(channel)
			w.Write(Publish(channel, "", "nowhere"), Header(channel, 128<<20), Body(channel, "a"))
		}
		w.Sync(1)
	}
	Serves(t, 0) // The claims add up to 37 GiB, so they must not count against the node's budget either.
	memoryBelow(t, n, 200<<20)
}
