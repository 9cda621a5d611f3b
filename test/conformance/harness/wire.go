package harness

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"
)

// ProtocolHeader opens an AMQP 0-9-1 connection.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

// The limits that raw connections negotiate.
const (
	FrameMax   = 8192
	ChannelMax = 16
)

// Frame types.
const (
	MethodFrame    = 1
	HeaderFrame    = 2
	BodyFrame      = 3
	HeartbeatFrame = 8
)

// ID is a class number in the high half and a method number in the low half.
type ID uint32

func (id ID) String() string { return fmt.Sprintf("%d.%d", uint16(id>>16), uint16(id)) }

// The methods that the raw tests use.
const (
	ConnectionStart   ID = 10<<16 | 10
	ConnectionStartOk ID = 10<<16 | 11
	ConnectionTune    ID = 10<<16 | 30
	ConnectionTuneOk  ID = 10<<16 | 31
	ConnectionOpen    ID = 10<<16 | 40
	ConnectionOpenOk  ID = 10<<16 | 41
	ConnectionClose   ID = 10<<16 | 50
	ConnectionCloseOk ID = 10<<16 | 51
	ChannelOpen       ID = 20<<16 | 10
	ChannelOpenOk     ID = 20<<16 | 11
	ChannelFlow       ID = 20<<16 | 20
	ChannelFlowOk     ID = 20<<16 | 21
	ChannelClose      ID = 20<<16 | 40
	ChannelCloseOk    ID = 20<<16 | 41
	ExchangeDeclare   ID = 40<<16 | 10
	ExchangeDelete    ID = 40<<16 | 20
	ExchangeBind      ID = 40<<16 | 30
	ExchangeUnbind    ID = 40<<16 | 40
	QueueDeclare      ID = 50<<16 | 10
	QueueDeclareOk    ID = 50<<16 | 11
	QueueBind         ID = 50<<16 | 20
	QueueBindOk       ID = 50<<16 | 21
	QueuePurge        ID = 50<<16 | 30
	QueuePurgeOk      ID = 50<<16 | 31
	QueueDelete       ID = 50<<16 | 40
	QueueDeleteOk     ID = 50<<16 | 41
	BasicQos          ID = 60<<16 | 10
	BasicQosOk        ID = 60<<16 | 11
	BasicConsume      ID = 60<<16 | 20
	BasicConsumeOk    ID = 60<<16 | 21
	BasicCancel       ID = 60<<16 | 30
	BasicCancelOk     ID = 60<<16 | 31
	BasicPublish      ID = 60<<16 | 40
	BasicDeliver      ID = 60<<16 | 60
	BasicGet          ID = 60<<16 | 70
	BasicGetOk        ID = 60<<16 | 71
	BasicAck          ID = 60<<16 | 80
	ConfirmSelect     ID = 85<<16 | 10
)

// Long is a long string or an encoded field table.
type Long string

// Fields that many methods have.
const (
	Ticket  = uint16(0)
	NoTable = Long("")
)

// Encode joins fields: a string is a short string, and a number has the width of its type.
func Encode(fields ...any) (b []byte) {
	for _, field := range fields {
		var err error
		switch v := field.(type) {
		case string:
			b = append(append(b, byte(len(v))), v...)
		case Long:
			b = append(binary.BigEndian.AppendUint32(b, uint32(len(v))), v...)
		default:
			if b, err = binary.Append(b, binary.BigEndian, v); err != nil {
				panic(err)
			}
		}
	}
	return b
}

// Frame encodes a frame.
func Frame(kind byte, channel uint16, payload []byte) []byte {
	return Encode(kind, channel, Long(payload), byte(0xCE))
}

// Method encodes a method frame.
func Method(channel uint16, id ID, fields ...any) []byte {
	return Frame(MethodFrame, channel, Encode(id, Encode(fields...)))
}

// Publish encodes a basic.publish method frame.
func Publish(channel uint16, exchange, key string) []byte {
	return Method(channel, BasicPublish, Ticket, exchange, key, byte(0))
}

// Header encodes a content header frame without properties.
func Header(channel uint16, size int) []byte {
	return Frame(HeaderFrame, channel, Encode(uint16(60), uint16(0), uint64(size), uint16(0)))
}

// Body encodes a content body frame.
func Body(channel uint16, body string) []byte { return Frame(BodyFrame, channel, []byte(body)) }

// Message encodes the three frames of a publish.
func Message(channel uint16, exchange, key, body string) []byte {
	return slices.Concat(Publish(channel, exchange, key), Header(channel, len(body)), Body(channel, body))
}

// Fields is the unread part of a frame's payload.
type Fields struct {
	Rest []byte
	t    *testing.T
}

// Bytes reads n bytes.
func (f *Fields) Bytes(n int) (b []byte) {
	f.t.Helper()
	if n > len(f.Rest) {
		f.t.Fatalf("frame too short: want %d more bytes, got %d", n, len(f.Rest))
	}
	b, f.Rest = f.Rest[:n], f.Rest[n:]
	return b
}

// Int reads an integer of the given width in bytes.
func (f *Fields) Int(width int) (n int) {
	f.t.Helper()
	for _, b := range f.Bytes(width) {
		n = n<<8 | int(b)
	}
	return n
}

// Short reads a short string.
func (f *Fields) Short() string { return string(f.Bytes(f.Int(1))) }

// Wire is a raw connection.
type Wire struct {
	// Trickle makes Write send one byte at a time.
	Trickle bool
	// FrameMax is what Handshake asks for, and what Read enforces.
	FrameMax int

	t      *testing.T
	node   int
	socket net.Conn
	in     *bufio.Reader
}

// Socket connects to a node and sends nothing.
func Socket(t *testing.T, node int) *Wire {
	t.Helper()
	uri := URI(t, node)
	socket, err := net.DialTimeout("tcp", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), Patience)
	OK(t, err)
	t.Cleanup(func() { socket.Close() })
	OK(t, socket.SetDeadline(time.Now().Add(2*Patience)))
	return &Wire{FrameMax: FrameMax, t: t, node: node, socket: socket, in: bufio.NewReader(socket)}
}

// Connect connects to a node and opens channel 1, without heartbeats.
func Connect(t *testing.T, node int) *Wire {
	t.Helper()
	w := Socket(t, node)
	w.Handshake(0)
	return w
}

// Login runs the handshake as far as connection.start-ok.
func (w *Wire) Login(password string) {
	w.t.Helper()
	w.Write([]byte(ProtocolHeader))
	w.Expect(0, ConnectionStart)
	capabilities := Long(Encode("authentication_failure_close", byte('t'), true))
	w.Write(Method(0, ConnectionStartOk, Long(Encode("capabilities", byte('F'), capabilities)),
		"PLAIN", Long("\x00"+URI(w.t, w.node).Username+"\x00"+password), "en_US"))
}

// Handshake runs the whole handshake and opens channel 1.
func (w *Wire) Handshake(heartbeatSeconds uint16) {
	w.t.Helper()
	uri := URI(w.t, w.node)
	w.Login(uri.Password)
	w.Expect(0, ConnectionTune)
	w.Write(Method(0, ConnectionTuneOk, uint16(ChannelMax), uint32(w.FrameMax), heartbeatSeconds),
		Method(0, ConnectionOpen, uri.Vhost, "", byte(0)))
	w.Expect(0, ConnectionOpenOk)
	w.Open(1)
}

// Open opens a channel.
func (w *Wire) Open(channel uint16) {
	w.t.Helper()
	w.Write(Method(channel, ChannelOpen, ""))
	w.Expect(channel, ChannelOpenOk)
}

// Sync makes a round trip on a channel, and checks that nothing comes before the reply.
func (w *Wire) Sync(channel uint16) {
	w.t.Helper()
	w.Write(Method(channel, BasicQos, uint32(0), uint16(0), false))
	w.Expect(channel, BasicQosOk)
}

// Write sends bytes.
func (w *Wire) Write(parts ...[]byte) {
	w.t.Helper()
	all := slices.Concat(parts...)
	size := len(all)
	if w.Trickle {
		size = 1
	}
	for chunk := range slices.Chunk(all, size) {
		_, err := w.socket.Write(chunk)
		OK(w.t, err)
		if w.Trickle {
			time.Sleep(time.Millisecond) // Keeps the bytes in separate segments.
		}
	}
}

// Read returns the next frame, which must be well formed and within FrameMax.
func (w *Wire) Read() (kind, channel int, payload *Fields) {
	w.t.Helper()
	head := w.read(7)
	kind, channel = head.Int(1), head.Int(2)
	size := head.Int(4)
	if size+8 > w.FrameMax {
		w.t.Fatalf("frame of %d bytes exceeds frame-max %d", size+8, w.FrameMax)
	}
	payload = w.read(size)
	Equal(w.t, "frame-end", w.read(1).Int(1), 0xCE)
	return kind, channel, payload
}

func (w *Wire) read(n int) *Fields {
	w.t.Helper()
	b := make([]byte, n)
	_, err := io.ReadFull(w.in, b)
	OK(w.t, err)
	return &Fields{b, w.t}
}

func (w *Wire) next(wantKind int, wantChannel uint16) *Fields {
	w.t.Helper()
	for {
		kind, channel, payload := w.Read()
		if kind == HeartbeatFrame {
			continue
		}
		if kind != wantKind || channel != int(wantChannel) {
			w.t.Fatalf("got frame type %d on channel %d (%.200q), want type %d on channel %d", kind, channel, payload.Rest, wantKind, wantChannel)
		}
		return payload
	}
}

// Expect checks the next method, and returns its arguments.
func (w *Wire) Expect(channel uint16, want ID) *Fields {
	w.t.Helper()
	f := w.next(MethodFrame, channel)
	if got := ID(f.Int(4)); got != want {
		w.t.Fatalf("got method %v (%.200q), want %v", got, f.Rest, want)
	}
	return f
}

// Content reads a message: its encoded property flags and values, and its body.
func (w *Wire) Content(channel uint16) (properties []byte, body string) {
	w.t.Helper()
	header := w.next(HeaderFrame, channel)
	Equal(w.t, "content class and weight", header.Int(4), 60<<16)
	for size := header.Int(8); len(body) < size; {
		body += string(w.next(BodyFrame, channel).Rest)
	}
	return header.Rest, body
}

// Fails checks that the broker closes the connection with one of the given codes, and still serves others.
func (w *Wire) Fails(codes ...int) {
	w.t.Helper()
	f := w.Expect(0, ConnectionClose)
	got := f.Int(2)
	Reply(w.t, got, f.Short(), codes[max(0, slices.Index(codes, got))])
	w.finish()
}

// ChannelFails checks that the broker closes a channel with the given code, and returns the text.
func (w *Wire) ChannelFails(channel uint16, code int) string {
	w.t.Helper()
	f := w.Expect(channel, ChannelClose)
	got, text := f.Int(2), f.Short()
	Reply(w.t, got, text, code)
	w.Write(Method(channel, ChannelCloseOk))
	return text
}

// Aborts is Fails for any code from 500 up, and also accepts a hang-up without connection.close.
func (w *Wire) Aborts() {
	w.t.Helper()
	if _, err := w.in.Peek(1); err == nil {
		if code := w.Expect(0, ConnectionClose).Int(2); code < 500 {
			w.t.Fatalf("got reply %d, want a connection error", code)
		}
	}
	w.finish()
}

func (w *Wire) finish() {
	w.t.Helper()
	_, _ = w.socket.Write(Method(0, ConnectionCloseOk)) // The broker need not wait for this.
	w.Ends()
	Serves(w.t, w.node)
}

// Ends waits for the broker to close the socket, and returns what it sent until then.
func (w *Wire) Ends() []byte {
	w.t.Helper()
	rest, err := io.ReadAll(w.in)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		w.t.Fatal("the broker left the socket open")
	}
	return rest
}

// Drop closes the socket without the closing handshake.
func (w *Wire) Drop() { w.socket.Close() }
