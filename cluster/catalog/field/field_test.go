package field

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
)

var everyType = Table{
	"t": true, "b": int8(-1), "B": uint8(255), "s": int16(-2), "u": uint16(65535), "I": int32(-3),
	"i": uint32(math.MaxUint32), "l": int64(math.MinInt64), "f": float32(1.5), "d": -2.25,
	"D": Decimal{2, -314}, "S": "text", "x": []byte{0, 255}, "T": Timestamp(1700000000), "V": nil,
	"A": []any{nil, "a", []any{}, Table{}}, "F": Table{"": Table{"deep": false}},
}

func TestEveryTypeSurvivesEncoding(t *testing.T) {
	raw := everyType.Encode()
	got, err := raw.Decode()
	if err != nil || !reflect.DeepEqual(got, everyType) {
		t.Fatalf("got %#v, %v", got, err)
	}
	for name, v := range raw.All() {
		if v[0] != name[0] {
			t.Errorf("field %s has type letter %c", name, v[0])
		}
		want, isInt := Int(everyType[string(name)])
		if n, ok := v.Int(); n != want || ok != isInt {
			t.Errorf("field %s as an integer: %d, %v", name, n, ok)
		}
	}
}

func TestKnownBytes(t *testing.T) {
	if got := (Table{"b": []any{int16(300)}, "a": "x"}).Encode(); string(got) != "\x01aS\x00\x00\x00\x01x\x01bA\x00\x00\x00\x03s\x01\x2c" {
		t.Errorf("encoded as %q", got)
	}
	if got := (Table{}).Encode(); got != nil {
		t.Errorf("an empty table is %q", got)
	}
	if got, _ := Raw("\x01nL\x00\x00\x00\x01\x00\x00\x00\x00").Get("n"); got != int64(1<<32) {
		t.Errorf("L is %#v", got)
	}
	twice := Raw("\x01nb\x01\x01nb\x02")
	table, _ := twice.Decode()
	if got, _ := twice.Get("n"); got != int8(1) || table["n"] != int8(1) {
		t.Errorf("of two fields, Get gives %v and Decode %v", got, table)
	}
}

func nested(depth int) Raw {
	var v any
	for range depth - 1 {
		v = []any{v}
	}
	return Table{"n": v}.Encode()
}

func TestMalformedTables(t *testing.T) {
	for raw, want := range map[string]error{
		"\x01nU\x00\x00":              ErrUnknownType,
		"\x01nA\x00\x00\x00\x01?":     ErrUnknownType,
		"\x01nS\xff\xff\xff\xff":      ErrTruncated,
		"\x01nF\x00\x00\x00\x02\x01a": ErrTruncated,
		string(nested(MaxDepth)):      nil,
		string(nested(MaxDepth + 1)):  ErrTooDeep,
	} {
		if _, err := Raw(raw).Decode(); !errors.Is(err, want) {
			t.Errorf("%.30q: %v, want %v", raw, err, want)
		}
	}
	for name, v := range everyType {
		raw := Table{name: v}.Encode()
		for n := 1; n < len(raw); n++ {
			if err := raw[:n].Validate(); !errors.Is(err, ErrTruncated) {
				t.Errorf("%d bytes of %s: %v", n, name, err)
			}
		}
	}
}

func TestSearchingAllocatesNothing(t *testing.T) {
	raw := everyType.Encode()
	if n := testing.AllocsPerRun(10, func() {
		if _, ok := raw.Get("absent"); ok || raw.Validate() != nil {
			t.Fail()
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b any
		want bool
	}{
		{int16(300), int64(300), true},
		{Table{"a": []any{uint8(1)}}, Table{"a": []any{int32(1)}}, true},
		{float32(1.5), 1.5, true},
		{math.NaN(), math.NaN(), true},
		{Table(nil), Table{}, true},
		{int8(-1), uint8(255), false},
		{int64(1), 1.0, false},
		{"a", []byte("a"), false},
		{Timestamp(1), int64(1), false},
		{nil, Table{}, false},
		{Table{"a": nil}, Table{"b": nil}, false},
	} {
		if Equal(c.a, c.b) != c.want || Equal(c.b, c.a) != c.want {
			t.Errorf("Equal(%#v, %#v) is not %v", c.a, c.b, c.want)
		}
	}
}

func fromText(t *testing.T, text string) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var v any
	if err := decoder.Decode(&v); err != nil {
		t.Fatal(err)
	}
	return FromJSON(v)
}

func TestJSON(t *testing.T) {
	const text = `{"a":[null,true,"s"],"big":9007199254740993,"f":0.5,"t":{}}`
	got, err := fromText(t, text)
	want := Table{"a": []any{nil, true, "s"}, "big": int64(9007199254740993), "f": 0.5, "t": Table{}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, %v", got, err)
	}
	if back, _ := json.Marshal(ToJSON(got)); string(back) != text {
		t.Errorf("back in JSON: %s", back)
	}
	odd, _ := json.Marshal(ToJSON([]any{[]byte{255}, math.Inf(1), Decimal{2, 314}, Timestamp(7)}))
	if string(odd) != `["Not UTF-8, base64 is: /w==","+Inf",3.14,7]` {
		t.Errorf("odd values: %s", odd)
	}
	for _, bad := range []string{
		"1e999",
		`{"` + strings.Repeat("n", MaxName+1) + `":1}`,
		strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1),
	} {
		if _, err := fromText(t, bad); err == nil {
			t.Errorf("%.20s was accepted", bad)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add([]byte(everyType.Encode()))
	f.Add([]byte(nested(MaxDepth + 1)))
	f.Add([]byte("\x01nS\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, b []byte) {
		for _, v := range Raw(b).All() { // Safe even on a table that is not valid.
			v.Decode()
		}
		table, err := Raw(b).Decode()
		if err != nil {
			return
		}
		for name, want := range table {
			if got, ok := Raw(b).Get(name); !ok || !Equal(got, want) {
				t.Fatalf("Get(%q) is %v, and Decode gave %v", name, got, want)
			}
		}
		raw := table.Encode()
		again, err := raw.Decode()
		if err != nil || !Equal(again, table) || !bytes.Equal(again.Encode(), raw) {
			t.Fatalf("%v came back as %v, %v", table, again, err)
		}
		if _, err := json.Marshal(ToJSON(table)); err != nil {
			t.Fatal(err)
		}
	})
}
