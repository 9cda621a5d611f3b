package field

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// FromJSON converts what encoding/json decodes with UseNumber to a value of a
// Table. Integers become int64 and objects become Table.
func FromJSON(v any) (any, error) { return fromJSON(v, 1) }

func fromJSON(v any, depth int) (_ any, err error) {
	switch v := v.(type) {
	case nil, bool, string:
		return v, nil
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n, nil
		}
		f, err := v.Float64()
		if err != nil {
			return nil, fmt.Errorf("number %.40s is out of range", v)
		}
		return f, nil
	case []any:
		if depth > MaxDepth {
			return nil, ErrTooDeep
		}
		items := make([]any, len(v))
		for i, item := range v {
			if items[i], err = fromJSON(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		if depth > MaxDepth {
			return nil, ErrTooDeep
		}
		t := make(Table, len(v))
		for name, item := range v {
			if len(name) > MaxName {
				return nil, fmt.Errorf("field name %.40q is longer than %d bytes", name, MaxName)
			}
			if t[name], err = fromJSON(item, depth+1); err != nil {
				return nil, err
			}
		}
		return t, nil
	}
	return nil, fmt.Errorf("%T is not a JSON value", v)
}

// ToJSON converts a value of a Table to one that encoding/json can always
// encode. Bytes that are not UTF-8 are shown in base64, behind the label that
// RabbitMQ's HTTP API gives them. NaN and the infinities become strings.
func ToJSON(v any) any {
	if f, ok := float(v); ok {
		return floatToJSON(f)
	}
	switch v := v.(type) {
	case string:
		if !utf8.ValidString(v) {
			return "Not UTF-8, base64 is: " + base64.StdEncoding.EncodeToString([]byte(v))
		}
	case []byte:
		return ToJSON(string(v))
	case Timestamp:
		return uint64(v)
	case Decimal:
		return float64(v.Value) / math.Pow10(int(v.Scale))
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = ToJSON(item)
		}
		return items
	case Table:
		object := make(map[string]any, len(v))
		for name, item := range v {
			object[name] = ToJSON(item)
		}
		return object
	}
	return v
}

// floatToJSON gives a whole number a fraction. Otherwise it would be read back as
// an integer, and a headers binding would match other messages than before.
func floatToJSON(f float64) any {
	text := fmt.Sprint(f)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return text
	}
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}
