package wire

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// filled returns the method with a different, non-zero value in each argument.
func filled(id MethodID) Method {
	m := methods[id].create()
	v := reflect.ValueOf(m).Elem()
	for i := range v.NumField() {
		name := v.Type().Field(i).Name
		switch f := v.Field(i); f.Kind() {
		case reflect.Bool:
			f.SetBool(true)
		case reflect.String:
			f.SetString(name)
		case reflect.Slice:
			f.SetBytes([]byte(name))
		case reflect.Map:
			f.Set(reflect.ValueOf(field.Table{name: []any{int16(1), nil}}))
		default:
			f.SetUint(0x0102030405060708 + uint64(i))
		}
	}
	return m
}

func payloadOf(m Method) []byte {
	frame := AppendMethod(nil, 0, m)
	return frame[FramePrefix : len(frame)-1]
}

func TestEveryMethod(t *testing.T) {
	for id := range methods {
		want := filled(id)
		b := AppendMethod([]byte("before"), 513, want)[len("before"):]
		f, size, err := ParseFrame(b, MinFrameMax)
		if err != nil || size != len(b) || f.Type != FrameMethod || f.Channel != 513 || PeekID(f.Payload) != id {
			t.Fatalf("%s: frame %+v, size %d, %v", id, f, size, err)
		}
		if got, err := ParseMethod(f.Payload); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", id, got, err)
		}
		for n := range f.Payload {
			if _, err := ParseMethod(f.Payload[:n]); !errors.Is(err, ErrMalformed) {
				t.Errorf("%s cut to %d bytes: %v", id, n, err)
			}
		}
		if _, err := ParseMethod(append(f.Payload, 0)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s with a trailing byte: %v", id, err)
		}
	}
}

func TestUnknownIsNotMalformed(t *testing.T) {
	_, err := ParseMethod([]byte{0, 60, 3, 231})
	if !errors.Is(err, ErrUnknownMethod) || errors.Is(err, ErrMalformed) || err.Error() != "unknown method 60.999" {
		t.Errorf("unknown method: %v", err)
	}
	_, err = ParseMethod([]byte("\x00\x32\x00\x0a\x00\x00\x01q\x00\x00\x00\x00\x05\x01nU\x00\x00"))
	if !errors.Is(err, ErrMalformed) || !errors.Is(err, field.ErrUnknownType) || !strings.Contains(err.Error(), "queue.declare") {
		t.Errorf("bad table: %v", err)
	}
}

func TestLongReplyTextIsCutBetweenCharacters(t *testing.T) {
	m, err := ParseMethod(payloadOf(&ChannelClose{Code: NotFound, Text: strings.Repeat("é", 200), Cause: IDQueueBind}))
	if err != nil {
		t.Fatal(err)
	}
	if got := m.(*ChannelClose); len(got.Text) != 254 || !utf8.ValidString(got.Text) || got.Cause.Class() != 50 || got.Cause.Method() != 20 {
		t.Errorf("got %+v", got)
	}
}

func TestReplyCodes(t *testing.T) {
	if NotFound.String() != "NOT_FOUND" || ReplyCode(0).String() != "0" || NotFound.ClosesConnection() || !NotAllowed.ClosesConnection() {
		t.Error("reply codes are misnamed or misclassified")
	}
}

func TestFrames(t *testing.T) {
	b := AppendFrame(nil, FrameBody, 1, make([]byte, MinFrameMax-FrameOverhead))
	for n := range b {
		if _, size, err := ParseFrame(b[:n], MinFrameMax); err != nil || size <= n || size > len(b) {
			t.Fatalf("%d bytes: size %d, %v", n, size, err)
		}
	}
	for input, want := range map[string]error{
		string(b):                          nil,
		string(AppendHeartbeat(nil)):       nil,
		"\x03\x00\x01\x00\x00\x0f\xf9":     ErrFrameTooLarge,
		"\x03\x00\x01\xff\xff\xff\xff":     ErrFrameTooLarge,
		"\x04\x00\x01\x00\x00\x00\x00":     ErrFrameType,
		"\x08\x00\x00\x00\x00\x00\x00\x00": ErrFrameEnd,
	} {
		if _, _, err := ParseFrame([]byte(input), MinFrameMax); !errors.Is(err, want) {
			t.Errorf("%.10q: %v, want %v", input, err, want)
		}
	}
	if _, _, err := ParseHeader(make([]byte, 13)); !errors.Is(err, ErrHeader) {
		t.Errorf("short header: %v", err)
	}
	if _, _, err := ParseHeader(make([]byte, 14)); !errors.Is(err, ErrHeaderClass) {
		t.Errorf("header of class 0: %v", err)
	}
}

func TestContentIsSplitByFrameMax(t *testing.T) {
	for size, frames := range map[int]int{0: 0, 1: 1, 4088: 1, 4089: 2, 3 * 4088: 3} {
		body := bytes.Repeat([]byte("abcdefg"), size)[:size]
		b := AppendContent(nil, 1, []byte{0, 0}, body, MinFrameMax)
		f, n, _ := ParseFrame(b, MinFrameMax)
		if claimed, properties, err := ParseHeader(f.Payload); err != nil || claimed != uint64(size) || n != HeaderOverhead+len(properties) {
			t.Fatalf("header of %d bytes claims %d, %v", n, claimed, err)
		}
		var got []byte
		for b = b[n:]; len(b) > 0; b = b[n:] {
			var err error
			if f, n, err = ParseFrame(b, MinFrameMax); err != nil {
				t.Fatal(err)
			}
			got = append(got, f.Payload...)
			frames--
		}
		if frames != 0 || !bytes.Equal(got, body) {
			t.Errorf("a body of %d bytes came as %d, with %d frames missing", size, len(got), frames)
		}
	}
}

func TestMessagePathAllocatesNothing(t *testing.T) {
	publish, ack := payloadOf(filled(IDBasicPublish)), payloadOf(filled(IDBasicAck))
	nack, reject := payloadOf(filled(IDBasicNack)), payloadOf(filled(IDBasicReject))
	buf := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(10, func() {
		var p BasicPublish
		var a BasicAck
		var n BasicNack
		var r BasicReject
		if errors.Join(p.Parse(publish), a.Parse(ack), n.Parse(nack), r.Parse(reject)) != nil {
			t.Fail()
		}
		b := AppendContent(buf, 1, []byte{0, 0}, publish, MinFrameMax)
		b = (&BasicDeliver{ConsumerTag: "tag", Exchange: p.Exchange, Key: p.Key}).Append(b, 1)
		b = (&BasicGetOK{Exchange: p.Exchange}).Append(b, 1)
		b = (&BasicReturn{Code: NoRoute, Text: NoRoute.String()}).Append(b, 1)
		f, _, _ := ParseFrame(n.Append(a.Append(p.Append(b, 1), 1), 1), MinFrameMax)
		if _, _, err := ParseHeader(f.Payload); err != nil {
			t.Fail()
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(AppendHeartbeat(nil))
	f.Add(AppendContent(AppendMethod(nil, 1, filled(IDBasicPublish)), 1, []byte{0, 0}, []byte("body"), MinFrameMax))
	f.Add([]byte(ProtocolHeader))
	f.Fuzz(func(t *testing.T, b []byte) {
		for {
			frame, size, err := ParseFrame(b, MinFrameMax)
			if size > MinFrameMax {
				t.Fatalf("asks for %d bytes", size)
			}
			if err != nil || size > len(b) {
				return
			}
			if again := AppendFrame(nil, frame.Type, frame.Channel, frame.Payload); !bytes.Equal(again, b[:size]) {
				t.Fatalf("came back as %q", again)
			}
			if _, properties, err := ParseHeader(frame.Payload); err == nil && len(properties) < 2 {
				t.Fatal("a header without property flags was accepted")
			}
			b = b[size:]
		}
	})
}

func FuzzMethod(f *testing.F) {
	for id := range methods {
		f.Add(payloadOf(filled(id)))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		m, err := ParseMethod(b)
		if err != nil {
			if errors.Is(err, ErrMalformed) == errors.Is(err, ErrUnknownMethod) {
				t.Fatalf("unclassified error: %v", err)
			}
			return
		}
		canonical := payloadOf(m)
		if again, err := ParseMethod(canonical); err != nil || !bytes.Equal(payloadOf(again), canonical) {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}
