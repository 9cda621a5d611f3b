package field

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Table is a decoded field table. Its values are bool, int8, uint8, int16,
// uint16, int32, uint32, int64, float32, float64, Decimal, string, []byte,
// []any, Timestamp, Table or nil. Names are at most MaxName bytes long.
type Table map[string]any

// Decimal is Value divided by 10 to the power Scale.
type Decimal struct {
	Scale uint8
	Value int32
}

// Timestamp counts seconds since the Unix epoch.
type Timestamp uint64

// MaxName is the length in bytes of the longest field name.
const MaxName = 255

// Encode returns the table with its names sorted, so equal tables give equal
// bytes. An empty table gives nil.
func (t Table) Encode() Raw { return t.appendFields(nil) }

func (t Table) appendFields(dst []byte) []byte {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		dst = Append(dst, name, t[name])
	}
	return dst
}

// Append adds one field to an encoded table. A name longer than MaxName is cut.
// Besides the types of a Table, v may be an int, or a Raw or Value, whose bytes
// are copied as they are.
func Append(dst Raw, name string, v any) Raw {
	name = name[:min(len(name), MaxName)]
	dst = append(append(dst, byte(len(name))), name...)
	return appendValue(dst, v)
}

func appendValue(dst []byte, v any) []byte {
	be := binary.BigEndian
	switch v := v.(type) {
	case nil:
		return append(dst, 'V')
	case bool:
		if v {
			return append(dst, 't', 1)
		}
		return append(dst, 't', 0)
	case int8:
		return append(dst, 'b', byte(v))
	case uint8:
		return append(dst, 'B', v)
	case int16:
		return be.AppendUint16(append(dst, 's'), uint16(v))
	case uint16:
		return be.AppendUint16(append(dst, 'u'), v)
	case int32:
		return be.AppendUint32(append(dst, 'I'), uint32(v))
	case uint32:
		return be.AppendUint32(append(dst, 'i'), v)
	case int:
		return be.AppendUint64(append(dst, 'l'), uint64(v))
	case int64:
		return be.AppendUint64(append(dst, 'l'), uint64(v))
	case float32:
		return be.AppendUint32(append(dst, 'f'), math.Float32bits(v))
	case float64:
		return be.AppendUint64(append(dst, 'd'), math.Float64bits(v))
	case Decimal:
		return be.AppendUint32(append(dst, 'D', v.Scale), uint32(v.Value))
	case Timestamp:
		return be.AppendUint64(append(dst, 'T'), uint64(v))
	case string:
		return appendSized(dst, 'S', v)
	case []byte:
		return appendSized(dst, 'x', v)
	case Raw:
		return appendSized(dst, 'F', v)
	case Value:
		return append(dst, v...)
	case Table:
		return fillSize(v.appendFields(append(dst, 'F', 0, 0, 0, 0)), len(dst))
	case []any:
		start := len(dst)
		dst = append(dst, 'A', 0, 0, 0, 0)
		for _, item := range v {
			dst = appendValue(dst, item)
		}
		return fillSize(dst, start)
	}
	panic(fmt.Sprintf("field: %T has no AMQP type", v))
}

func appendSized[T ~string | ~[]byte](dst []byte, kind byte, v T) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, kind), uint32(len(v))), v...)
}

// fillSize writes the length of the value that runs from start to the end of b.
func fillSize(b []byte, start int) []byte {
	binary.BigEndian.PutUint32(b[start+1:], uint32(len(b)-start-sizedHeader))
	return b
}
