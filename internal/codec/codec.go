package codec

import (
	"encoding/binary"
	"errors"

	"github.com/roostmq/roost/internal/span"
)

// ErrMalformed reports input that ends early or claims more than it holds.
var ErrMalformed = errors.New("malformed encoding")

// Writer appends values to B.
type Writer struct{ B []byte }

// Byte appends one byte.
func (w *Writer) Byte(v byte) { w.B = append(w.B, v) }

// Uint appends an unsigned number.
func (w *Writer) Uint(v uint64) { w.B = binary.AppendUvarint(w.B, v) }

// Int appends a signed number.
func (w *Writer) Int(v int64) { w.B = binary.AppendVarint(w.B, v) }

// Count appends a length or position, which is never negative.
func (w *Writer) Count(v int) { w.Uint(uint64(v)) }

// Bool appends a flag.
func (w *Writer) Bool(v bool) {
	if v {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Bytes appends b after its length.
func (w *Writer) Bytes(b []byte) {
	w.Count(len(b))
	w.B = append(w.B, b...)
}

// Range appends a range of ids.
func (w *Writer) Range(r span.Range) {
	w.Uint(r.Start)
	w.Uint(r.End - r.Start)
}

// Ranges appends a list of ranges, each relative to the one before.
func (w *Writer) Ranges(list []span.Range) {
	w.Count(len(list))
	var last uint64
	for _, r := range list {
		w.Int(int64(r.Start - last))
		w.Uint(r.End - r.Start)
		last = r.End
	}
}

// Reader consumes B. After a fault every read gives zero, and Err says so.
type Reader struct {
	B   []byte
	bad bool
}

// Err reports whether any read failed.
func (r *Reader) Err() error {
	if r.bad {
		return ErrMalformed
	}
	return nil
}

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.B) > 0 }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.B, r.bad = nil, true }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.B) == 0 {
		r.Fail()
		return 0
	}
	v := r.B[0]
	r.B = r.B[1:]
	return v
}

// Uint reads an unsigned number.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.B)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.B = r.B[n:]
	return v
}

// Int reads a signed number.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Count reads a length or position.
func (r *Reader) Count() int { return int(r.Uint() & (1<<62 - 1)) }

// Items reads the length of a list whose items take at least a byte each.
func (r *Reader) Items() int {
	n := r.Count()
	if n > len(r.B) {
		r.Fail()
		return 0
	}
	return n
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Bytes reads a byte string, which aliases the input.
func (r *Reader) Bytes() []byte { return r.Next(r.Count()) }

// Next reads n bytes, which alias the input.
func (r *Reader) Next(n int) []byte {
	if n > len(r.B) {
		r.Fail()
		return nil
	}
	b := r.B[:n:n]
	r.B = r.B[n:]
	return b
}

// Range reads a range of ids.
func (r *Reader) Range() span.Range {
	start := r.Uint()
	return span.Range{Start: start, End: start + r.Uint()}
}

// Ranges reads a list of ranges and appends it to list.
func (r *Reader) Ranges(list []span.Range) []span.Range {
	var last uint64
	for range r.Items() {
		start := last + uint64(r.Int())
		last = start + r.Uint()
		list = append(list, span.Range{Start: start, End: last})
	}
	return list
}
