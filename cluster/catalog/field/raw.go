package field

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"math"
)

// Raw is an encoded table without its 4-byte length.
type Raw []byte

// Value is one encoded value, starting with its type letter. Only the methods
// of Raw and Value make one.
type Value []byte

// MaxDepth is how many tables and arrays may enclose a value, counting the
// outermost table.
const MaxDepth = 64

// Ways in which an encoded table can be malformed.
var (
	ErrTruncated   = errors.New("field table is truncated")
	ErrUnknownType = errors.New("field table holds a value of unknown type")
	ErrTooDeep     = errors.New("field table is nested more than 64 levels deep")
)

// sizedHeader is the type letter and length before a value of variable size.
const sizedHeader = 5

// Validate checks the whole table, nested values included. It allocates nothing.
func (r Raw) Validate() error { return validate(r, true, 1) }

// validate checks the fields of a table (named) or the items of an array.
func validate(b []byte, named bool, depth int) (err error) {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	for len(b) > 0 && err == nil {
		var v Value
		if named {
			_, v, b, err = cutField(b)
		} else {
			v, b, err = cutValue(b)
		}
		if err == nil && (v[0] == 'F' || v[0] == 'A') {
			err = validate(v[sizedHeader:], v[0] == 'F', depth+1)
		}
	}
	return err
}

func cutField(b []byte) (name []byte, v Value, rest []byte, err error) {
	end := 1 + int(b[0])
	if len(b) <= end {
		return nil, nil, nil, ErrTruncated
	}
	v, rest, err = cutValue(b[end:])
	return b[1:end:end], v, rest, err
}

func cutValue(b []byte) (v Value, rest []byte, err error) {
	var size uint64
	switch b[0] {
	case 'V':
		size = 1
	case 't', 'b', 'B':
		size = 2
	case 's', 'u':
		size = 3
	case 'I', 'i', 'f':
		size = 5
	case 'D':
		size = 6
	case 'l', 'L', 'd', 'T':
		size = 9
	case 'S', 'x', 'A', 'F':
		if len(b) < sizedHeader {
			return nil, nil, ErrTruncated
		}
		size = sizedHeader + uint64(binary.BigEndian.Uint32(b[1:]))
	default:
		return nil, nil, ErrUnknownType
	}
	if size > uint64(len(b)) {
		return nil, nil, ErrTruncated
	}
	return b[:size:size], b[size:], nil
}

// All yields the fields in their encoded order, aliasing r. It stops at the
// first malformed one.
func (r Raw) All() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		for b := []byte(r); len(b) > 0; {
			name, v, rest, err := cutField(b)
			if err != nil || !yield(name, v) {
				return
			}
			b = rest
		}
	}
}

// Find returns the first field called name, still encoded. It allocates nothing.
func (r Raw) Find(name string) (Value, bool) {
	for n, v := range r.All() {
		if string(n) == name {
			return v, true
		}
	}
	return nil, false
}

// Get decodes the first field called name. It allocates nothing when there is none.
func (r Raw) Get(name string) (any, bool) {
	v, ok := r.Find(name)
	return v.Decode(), ok
}

// Decode returns a table that shares no memory with r. Of fields with the same
// name, the first counts.
func (r Raw) Decode() (Table, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	return r.decode(1), nil
}

func (r Raw) decode(depth int) Table {
	t := Table{}
	for name, v := range r.All() {
		if _, seen := t[string(name)]; !seen {
			t[string(name)] = v.decode(depth)
		}
	}
	return t
}

func (v Value) content(kind byte) ([]byte, bool) {
	if len(v) < sizedHeader || v[0] != kind {
		return nil, false
	}
	return v[sizedHeader:], true
}

// Text returns the bytes of a long string, aliasing v.
func (v Value) Text() ([]byte, bool) { return v.content('S') }

// Table returns a nested table, aliasing v.
func (v Value) Table() (Raw, bool) { return v.content('F') }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == 'A' }

// Items yields the items of an array, and nothing for another type.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for b, _ := v.content('A'); len(b) > 0; {
			item, rest, err := cutValue(b)
			if err != nil || !yield(item) {
				return
			}
			b = rest
		}
	}
}

// Int returns an integer of any width, without allocating.
func (v Value) Int() (int64, bool) {
	if len(v) == 0 {
		return 0, false
	}
	be := binary.BigEndian
	switch b := v[1:]; v[0] {
	case 'b':
		return int64(int8(b[0])), true
	case 'B':
		return int64(b[0]), true
	case 's':
		return int64(int16(be.Uint16(b))), true
	case 'u':
		return int64(be.Uint16(b)), true
	case 'I':
		return int64(int32(be.Uint32(b))), true
	case 'i':
		return int64(be.Uint32(b)), true
	case 'l', 'L':
		return int64(be.Uint64(b)), true
	}
	return 0, false
}

// Decode returns the value as one of the types of a Table.
func (v Value) Decode() any { return v.decode(1) }

func (v Value) decode(depth int) any {
	if len(v) == 0 || depth > MaxDepth {
		return nil
	}
	be := binary.BigEndian
	switch b := v[1:]; v[0] {
	case 't':
		return b[0] != 0
	case 'b':
		return int8(b[0])
	case 'B':
		return b[0]
	case 's':
		return int16(be.Uint16(b))
	case 'u':
		return be.Uint16(b)
	case 'I':
		return int32(be.Uint32(b))
	case 'i':
		return be.Uint32(b)
	case 'l', 'L':
		return int64(be.Uint64(b))
	case 'f':
		return math.Float32frombits(be.Uint32(b))
	case 'd':
		return math.Float64frombits(be.Uint64(b))
	case 'D':
		return Decimal{Scale: b[0], Value: int32(be.Uint32(b[1:]))}
	case 'T':
		return Timestamp(be.Uint64(b))
	case 'S':
		return string(v[sizedHeader:])
	case 'x':
		return bytes.Clone([]byte(v[sizedHeader:]))
	case 'F':
		return Raw(v[sizedHeader:]).decode(depth + 1)
	case 'A':
		items := []any{}
		for item := range v.Items() {
			items = append(items, item.decode(depth+1))
		}
		return items
	}
	return nil
}
