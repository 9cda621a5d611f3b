package wire

import (
	"encoding/binary"
	"errors"

	"github.com/roostmq/roost/cluster/catalog/field"
)

var (
	errTruncated = errors.New("arguments are truncated")
	errTrailing  = errors.New("bytes follow the last argument")
)

// codec moves arguments between a method and bytes, in either direction, so
// that each method states its layout once. Writing never changes the method.
type codec struct {
	buf     []byte // What is left to read, or what has been written.
	reading bool
	err     error // The first failure to read. Later reads give zero values.
}

func (c *codec) take(n uint64) []byte {
	if n > uint64(len(c.buf)) {
		c.fail(errTruncated)
		return nil
	}
	b := c.buf[:n:n]
	c.buf = c.buf[n:]
	return b
}

func (c *codec) fail(err error) {
	if c.err == nil {
		c.err, c.buf = err, nil
	}
}

func (c *codec) number(width uint64) (n uint64) {
	for _, b := range c.take(width) {
		n = n<<8 | uint64(b)
	}
	return n
}

// first is number(1), which the compiler can inline.
func (c *codec) first() (b byte) {
	if len(c.buf) == 0 {
		c.fail(errTruncated)
		return 0
	}
	b, c.buf = c.buf[0], c.buf[1:]
	return b
}

func (c *codec) octet(v *uint8) {
	if c.reading {
		*v = c.first()
	} else {
		c.buf = append(c.buf, *v)
	}
}

func (c *codec) short(v *uint16) {
	if c.reading {
		*v = uint16(c.number(2))
	} else {
		c.buf = binary.BigEndian.AppendUint16(c.buf, *v)
	}
}

func (c *codec) long(v *uint32) {
	if c.reading {
		*v = uint32(c.number(4))
	} else {
		c.buf = binary.BigEndian.AppendUint32(c.buf, *v)
	}
}

func (c *codec) longLong(v *uint64) {
	if c.reading {
		*v = c.number(8)
	} else {
		c.buf = binary.BigEndian.AppendUint64(c.buf, *v)
	}
}

// bits packs adjacent flags into one octet, the first in the lowest bit.
func (c *codec) bits(flags ...*bool) {
	if c.reading {
		packed := c.first()
		for i, flag := range flags {
			*flag = packed>>i&1 != 0
		}
		return
	}
	var packed byte
	for i, flag := range flags {
		if *flag {
			packed |= 1 << i
		}
	}
	c.buf = append(c.buf, packed)
}

func (c *codec) shortBytes(v *[]byte) {
	if c.reading {
		*v = c.take(uint64(c.first()))
	} else {
		c.buf = appendShort(c.buf, *v)
	}
}

func (c *codec) shortString(v *string) {
	if c.reading {
		*v = string(c.take(uint64(c.first())))
	} else {
		c.buf = appendShort(c.buf, *v)
	}
}

// appendShort cuts s to the 255 bytes of a short string. A reply text that
// quotes a client's names can be longer. Clients decode it as UTF-8, so the cut
// falls between characters.
func appendShort[T string | []byte](dst []byte, s T) []byte {
	if len(s) > 255 {
		end := 255
		for end > 252 && s[end]&0xC0 == 0x80 {
			end--
		}
		s = s[:end]
	}
	return append(append(dst, byte(len(s))), s...)
}

func (c *codec) longString(v *string) {
	if c.reading {
		*v = string(c.take(c.number(4)))
	} else {
		c.buf = append(binary.BigEndian.AppendUint32(c.buf, uint32(len(*v))), *v...)
	}
}

// table reads an empty table as nil.
func (c *codec) table(v *field.Table) {
	if !c.reading {
		raw := v.Encode()
		c.buf = append(binary.BigEndian.AppendUint32(c.buf, uint32(len(raw))), raw...)
		return
	}
	if raw := field.Raw(c.take(c.number(4))); len(raw) > 0 {
		var err error
		if *v, err = raw.Decode(); err != nil {
			c.fail(err)
		}
	}
}

// Reserved arguments are written as zero and ignored when read.

func (c *codec) reservedShort()       { c.short(new(uint16)) }
func (c *codec) reservedBit()         { c.octet(new(uint8)) }
func (c *codec) reservedShortString() { c.shortString(new(string)) }
func (c *codec) reservedLongString()  { c.longString(new(string)) }
