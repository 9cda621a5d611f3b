package catalog

import (
	"bytes"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// A message has a stored form: numbered fields in the Protocol Buffers wire
// format, with zero values left out. Its fields method is its schema, and
// serves both to write and to read.
//
// Field numbers are part of the disk format: add new ones, never change or
// reuse one. An unknown field is an error and is not skipped, because a replica
// that applied only part of a command would differ from the others in silence.
type message interface{ fields(c *codec) }

// A codec either appends every field it is shown to out, or stores one field
// from the wire in the variable that claims its number.
type codec struct {
	out []byte

	reading bool
	number  protowire.Number
	kind    protowire.Type
	varint  uint64
	bytes   []byte
	claimed bool
	depth   int // of commands within commands
	err     error
}

func appendMessage(b []byte, m message) []byte {
	c := codec{out: b}
	m.fields(&c)
	return c.out
}

func parseMessage(b []byte, m message) error { return parseAtDepth(b, m, 0) }

func parseAtDepth(b []byte, m message, depth int) error {
	c := codec{reading: true, depth: depth}
	for len(b) > 0 {
		var n int
		if c.number, c.kind, n = protowire.ConsumeTag(b); n >= 0 {
			b = b[n:]
			if c.kind == protowire.VarintType {
				c.varint, n = protowire.ConsumeVarint(b)
			} else {
				c.bytes, n = protowire.ConsumeBytes(b)
			}
		}
		if n < 0 {
			return fmt.Errorf("damaged %T: %w", m, protowire.ParseError(n))
		}
		b = b[n:]
		c.claimed = false
		if m.fields(&c); c.err != nil {
			return c.err
		}
		if !c.claimed {
			return fmt.Errorf("%T has no field %d: a newer version of Roost may have written it", m, c.number)
		}
	}
	return nil
}

// claims reports whether the field being read is the given one.
func (c *codec) claims(number protowire.Number, kind protowire.Type) bool {
	if c.number != number || c.kind != kind {
		return false
	}
	c.claimed = true
	return true
}

func (c *codec) putVarint(number protowire.Number, v uint64) {
	c.out = protowire.AppendVarint(protowire.AppendTag(c.out, number, protowire.VarintType), v)
}

func (c *codec) putBytes(number protowire.Number, b []byte) {
	c.out = protowire.AppendBytes(protowire.AppendTag(c.out, number, protowire.BytesType), b)
}

func unsigned[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *codec, number protowire.Number, v *T) {
	switch {
	case !c.reading && *v != 0:
		c.putVarint(number, uint64(*v))
	case c.claims(number, protowire.VarintType):
		if *v = T(c.varint); uint64(*v) != c.varint {
			c.err = fmt.Errorf("field %d: %d does not fit a %T", number, c.varint, *v)
		}
	}
}

func signed[T ~int | ~int64](c *codec, number protowire.Number, v *T) {
	switch {
	case !c.reading && *v != 0:
		c.putVarint(number, protowire.EncodeZigZag(int64(*v)))
	case c.claims(number, protowire.VarintType):
		*v = T(protowire.DecodeZigZag(c.varint))
	}
}

func flag(c *codec, number protowire.Number, v *bool) {
	switch {
	case !c.reading && *v:
		c.putVarint(number, 1)
	case c.claims(number, protowire.VarintType):
		*v = c.varint != 0
	}
}

// text carries any bytes, whether or not they are UTF-8.
func text[T ~string | ~[]byte](c *codec, number protowire.Number, v *T) {
	switch {
	case !c.reading && len(*v) > 0:
		c.putBytes(number, []byte(*v))
	case c.claims(number, protowire.BytesType):
		*v = T(string(c.bytes))
	}
}

func texts(c *codec, number protowire.Number, list *[]string) {
	if !c.reading {
		for _, item := range *list {
			c.putBytes(number, []byte(item))
		}
	} else if c.claims(number, protowire.BytesType) {
		*list = append(*list, string(c.bytes))
	}
}

func ids[T ~uint64](c *codec, number protowire.Number, list *[]T) {
	if !c.reading {
		for _, id := range *list {
			c.putVarint(number, uint64(id))
		}
	} else if c.claims(number, protowire.VarintType) {
		*list = append(*list, T(c.varint))
	}
}

// table carries a field table in its AMQP encoding.
func table(c *codec, number protowire.Number, t *field.Table) {
	switch {
	case !c.reading && len(*t) > 0:
		c.putBytes(number, t.Encode())
	case c.claims(number, protowire.BytesType):
		*t, c.err = field.Raw(c.bytes).Decode()
	}
}

func nested(c *codec, number protowire.Number, m message) {
	if !c.reading {
		if b := appendMessage(nil, m); len(b) > 0 {
			c.putBytes(number, b)
		}
	} else if c.claims(number, protowire.BytesType) {
		c.err = parseAtDepth(c.bytes, m, c.depth)
	}
}

// optional carries a message that may be absent, which is not the same as empty.
func optional[T any, P messageOf[T]](c *codec, number protowire.Number, m **T) {
	switch {
	case !c.reading && *m != nil:
		c.putBytes(number, appendMessage(nil, P(*m)))
	case c.claims(number, protowire.BytesType):
		*m = new(T)
		c.err = parseAtDepth(c.bytes, P(*m), c.depth)
	}
}

type messageOf[T any] interface {
	*T
	message
}

func sameRecord(a, b message) bool {
	return bytes.Equal(appendMessage(nil, a), appendMessage(nil, b))
}
