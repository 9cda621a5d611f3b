package field

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
)

// Int returns v if it is an integer of any width.
func Int(v any) (int64, bool) {
	switch v := v.(type) {
	case int8:
		return int64(v), true
	case uint8:
		return int64(v), true
	case int16:
		return int64(v), true
	case uint16:
		return int64(v), true
	case int32:
		return int64(v), true
	case uint32:
		return int64(v), true
	case int64:
		return v, true
	case int:
		return int64(v), true
	}
	return 0, false
}

func float(v any) (float64, bool) {
	if f, ok := v.(float32); ok {
		return float64(f), true
	}
	f, ok := v.(float64)
	return f, ok
}

// Equal compares two values of a Table deeply. The width of a number does not
// matter, because clients differ in the one they pick. Every value equals
// itself, NaN included, so that a repeated declaration always matches.
func Equal(a, b any) bool {
	if x, ok := Int(a); ok {
		y, ok := Int(b)
		return ok && x == y
	}
	if x, ok := float(a); ok {
		y, ok := float(b)
		return ok && cmp.Compare(x, y) == 0
	}
	switch a := a.(type) {
	case nil, bool, string, Decimal, Timestamp:
		return a == b
	case []byte:
		b, ok := b.([]byte)
		return ok && bytes.Equal(a, b)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case Table:
		b, ok := b.(Table)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	return false
}
