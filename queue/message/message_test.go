package message

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/roostmq/roost/cluster/catalog/field"
)

var everyProperty = Properties{
	Flags:       ^undefinedFlags,
	ContentType: []byte("a"), ContentEncoding: []byte("b"), Headers: field.Raw("\x01hV"), DeliveryMode: 2, Priority: 9,
	CorrelationID: []byte("c"), ReplyTo: []byte("d"), Expiration: []byte("5"), MessageID: []byte("e"), Timestamp: 258,
	Type: []byte("f"), UserID: []byte("g"), AppID: []byte("h"), ClusterID: []byte("i"),
}

const everyPropertyBytes = "\xff\xfc\x01a\x01b\x00\x00\x00\x03\x01hV\x02\x09\x01c\x01d\x015\x01e" +
	"\x00\x00\x00\x00\x00\x00\x01\x02\x01f\x01g\x01h\x01i"

func same(a, b *Message) bool {
	return bytes.Equal(a.Exchange, b.Exchange) && bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Body, b.Body) &&
		bytes.Equal(a.Properties, b.Properties) && a.DeadLettered == b.DeadLettered
}

func TestStoredFormIsStable(t *testing.T) {
	m := Message{Exchange: []byte("x"), Key: []byte("key"), Properties: []byte{0, 0}, Body: []byte("hi"), DeadLettered: true}
	stored := Append(nil, &m)
	if string(stored) != "\x0b\x01x\x03key\x05\x00\x00hi" {
		t.Fatalf("stored as %q", stored)
	}
	for n := range stored {
		_, parseErr := Parse(stored[:n], &m)
		if _, skipErr := Skip(stored[:n], 1); parseErr == nil || skipErr == nil {
			t.Errorf("%d bytes: Parse %v, Skip %v", n, parseErr, skipErr)
		}
	}
}

func TestMessagesOfEverySize(t *testing.T) {
	var stored []byte
	var messages []Message
	for _, n := range []int{0, 1, 30, 31, 63, 64, 127, 128, 255, 8191, 8192, 16384} {
		b := bytes.Repeat([]byte{byte(n)}, n)
		m := Message{Exchange: b, Key: b, Properties: b, Body: b, DeadLettered: n%2 == 1}
		before := len(stored)
		if stored = Append(stored, &m); len(stored)-before != m.Size() {
			t.Errorf("Size is %d, and Append added %d", m.Size(), len(stored)-before)
		}
		messages = append(messages, m)
	}
	for i := range messages {
		var got Message
		rest, err := Skip(stored, i)
		if err == nil {
			_, err = Parse(rest, &got)
		}
		if err != nil || !same(&got, &messages[i]) {
			t.Errorf("message %d differs (%v)", i, err)
		}
	}
}

func TestProperties(t *testing.T) {
	var p Properties
	if err := p.Parse([]byte(everyPropertyBytes)); err != nil || !reflect.DeepEqual(p, everyProperty) {
		t.Fatalf("got %+v, %v", p, err)
	}
	if got := p.Append(nil); string(got) != everyPropertyBytes {
		t.Fatalf("encoded as %q", got)
	}
	if err := p.Parse([]byte{0, 0}); err != nil || !reflect.DeepEqual(p, Properties{}) {
		t.Fatalf("a second Parse left %+v, %v", p, err)
	}
	bad := []string{everyPropertyBytes + "x", "\x00\x01", "\x00\x02", "\x20\x00\x00\x00\x00\x03\x01h?"}
	for n := range len(everyPropertyBytes) {
		bad = append(bad, everyPropertyBytes[:n])
	}
	for _, b := range bad {
		if p.Parse([]byte(b)) == nil {
			t.Errorf("%q was accepted", b)
		}
	}
}

func TestTTL(t *testing.T) {
	if ms, err := new(Properties).TTL(); ms != -1 || err != nil {
		t.Errorf("no expiration gives %d, %v", ms, err)
	}
	for text, want := range map[string]int64{
		"0": 0, "60000": 60000, "315360000000": MaxTTL,
		"": -1, "-1": -1, "soon": -1, "1.5": -1, " 1": -1, "315360000001": -1, "99999999999999999999": -1,
	} {
		p := Properties{Flags: FlagExpiration, Expiration: []byte(text)}
		if ms, err := p.TTL(); ms != want || (err != nil) != (want < 0) {
			t.Errorf("%q gives %d, %v", text, ms, err)
		}
	}
}

func TestEditingHeadersKeepsTheOthers(t *testing.T) {
	const z, a = "\x01zL\x00\x00\x00\x00\x00\x00\x00\x01", "\x01at\x07"
	input := []byte(z + "\x01nV" + a + "\x01nV")
	original := bytes.Clone(input)
	p := Properties{Headers: input}
	if p.SetHeader("n", int8(1)); string(p.Headers) != z+a+"\x01nb\x01" || !p.Has(FlagHeaders) {
		t.Errorf("after SetHeader: %q", p.Headers)
	}
	p.Headers = input
	if p.DeleteHeader("n"); string(p.Headers) != z+a {
		t.Errorf("after DeleteHeader: %q", p.Headers)
	}
	if !bytes.Equal(input, original) {
		t.Error("the input was changed")
	}
}

func TestExtraKeys(t *testing.T) {
	p := Properties{Headers: field.Table{"BCC": []any{"b"}, "CC": []any{"c", int8(1), "d"}}.Encode()}
	if keys, err := p.ExtraKeys(); err != nil || !slices.Equal(keys, []string{"c", "d", "b"}) {
		t.Errorf("got %q, %v", keys, err)
	}
	p.SetHeader("BCC", "b")
	if _, err := p.ExtraKeys(); err == nil {
		t.Error("a BCC that is not an array was accepted")
	}
}

func TestUsualPathAllocatesNothing(t *testing.T) {
	in := Message{Key: []byte("k"), Properties: []byte(everyPropertyBytes), Body: []byte("body")}
	buf := make([]byte, 0, 256)
	if n := testing.AllocsPerRun(10, func() {
		var m Message
		var p Properties
		if _, err := Parse(Append(buf, &in), &m); err != nil || p.Parse(m.Properties) != nil {
			t.Fail()
		}
		p.DeleteHeader(HeaderBCC)
		keys, _ := p.ExtraKeys()
		if ms, _ := p.TTL(); ms != 5 || keys != nil {
			t.Fail()
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzStored(f *testing.F) {
	f.Add(Append(nil, &Message{Exchange: []byte("x"), Properties: []byte(everyPropertyBytes), Body: []byte("b")}))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, b []byte) {
		var m, again Message
		rest, err := Parse(b, &m)
		if err != nil {
			return
		}
		if skipped, err := Skip(b, 1); err != nil || len(skipped) != len(rest) {
			t.Fatalf("Skip left %d bytes (%v), and Parse %d", len(skipped), err, len(rest))
		}
		stored := Append(nil, &m)
		if _, err := Parse(stored, &again); err != nil || !same(&m, &again) || len(stored) != m.Size() {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}

func FuzzProperties(f *testing.F) {
	f.Add([]byte(everyPropertyBytes))
	f.Add([]byte{0, 0})
	f.Add(withHeaders(field.Table{"CC": []any{"c"}, "x-death": []any{nil, field.Table{"queue": "q", "reason": "expired"}}}))
	f.Fuzz(func(t *testing.T, b []byte) {
		var p Properties
		if p.Parse(b) != nil {
			return
		}
		if again := p.Append(nil); !bytes.Equal(again, b) {
			t.Fatalf("came back as %q", again)
		}
		_, keysErr := p.ExtraKeys()
		dead, _, _, err := DeadLetter(&Message{Properties: b, DeadLettered: true}, Death{Queue: "q", Reason: ReasonExpired})
		if keysErr == nil && (err != nil || p.Parse(dead.Properties) != nil) {
			t.Fatalf("dead letter has properties %q, %v", dead.Properties, err)
		}
	})
}
